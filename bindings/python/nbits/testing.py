"""Judges an output that your kernel gave on your own data, by the rules of `nbits check`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from . import _library
from ._arrays import Array, Operand, as_array
from ._library import ensure, library
from ._node import GATHER, MATMUL, GatherAttributes, MatMulAttributes, Node, bind, describe

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "Judged",
    "Profile",
    "assert_gather_block_quantized",
    "assert_matmul_nbits",
    "matmul_nbits_tolerance",
]

# These are in the order of nbits_profile.
Profile: TypeAlias = Literal["strict", "relaxed"]


class Judged(NamedTuple):
    """How many elements an output has, and how many have a tolerance too wide to show anything."""

    elements: int
    not_judged: int


def _number(profile: Profile) -> int:
    if profile not in get_args(Profile):
        raise ValueError(f"profile is {profile!r}, expected one of {get_args(Profile)}")
    return get_args(Profile).index(profile)


def _compare(node: Node, output: Operand, profile: Profile) -> Judged:
    __tracebackhide__ = True
    array = as_array(output)
    tensor = describe((array.dtype, array.shape))
    tensor.data = array.ctypes.data
    counts = _library.Comparison()
    ensure(library.nbits_compare(node.struct, _number(profile), tensor, counts))
    return Judged(counts.elements, counts.not_judged)


def assert_matmul_nbits(
    Y: Operand,
    A: Operand,
    B: Operand,
    scales: Operand,
    zero_points: Operand = None,
    g_idx: Operand = None,
    bias: Operand = None,
    *,
    profile: Profile = "strict",
    **attributes: Unpack[MatMulAttributes],
) -> Judged:
    """Raises AssertionError unless every element of Y is within its tolerance.

    It raises nbits.Error if the data is such that no element can be judged.
    """
    __tracebackhide__ = True
    node, _arrays = bind(MATMUL, attributes, A, B, scales, zero_points, g_idx, bias)
    return _compare(node, Y, profile)


def assert_gather_block_quantized(
    output: Operand,
    data: Operand,
    indices: Operand,
    scales: Operand,
    zero_points: Operand = None,
    *,
    profile: Profile = "strict",
    **attributes: Unpack[GatherAttributes],
) -> Judged:
    """Raises AssertionError unless the output is right, which under `strict` means bit for bit."""
    __tracebackhide__ = True
    node, _arrays = bind(GATHER, attributes, data, indices, scales, zero_points)
    return _compare(node, output, profile)


def matmul_nbits_tolerance(
    A: Operand,
    B: Operand,
    scales: Operand,
    zero_points: Operand = None,
    g_idx: Operand = None,
    bias: Operand = None,
    *,
    profile: Profile = "strict",
    **attributes: Unpack[MatMulAttributes],
) -> Array:
    """Returns how far from the reference a correct kernel may be, for each element of Y.

    The values are float64. Infinity means that the element is not judged.
    """
    node, _arrays = bind(MATMUL, attributes, A, B, scales, zero_points, g_idx, bias)
    out = np.empty(node.shape, np.float64)
    ensure(library.nbits_tolerance(node.struct, _number(profile), out.ctypes.data, out.size))
    return out
