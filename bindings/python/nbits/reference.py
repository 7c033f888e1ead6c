"""Both operators as their formulas, in double and rounded once. They are slow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._arrays import Array, Operand
from ._library import ensure, library
from ._node import GATHER, MATMUL, GatherAttributes, MatMulAttributes, Node, bind

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["gather_block_quantized", "matmul_nbits"]


def _run(node: Node) -> Array:
    output = node.new_output()
    ensure(library.nbits_run_reference(node.struct, output.ctypes.data, output.nbytes))
    return output


def matmul_nbits(
    A: Operand,
    B: Operand,
    scales: Operand,
    zero_points: Operand = None,
    g_idx: Operand = None,
    bias: Operand = None,
    **attributes: Unpack[MatMulAttributes],
) -> Array:
    """Returns A x W + bias, where W is B dequantized. The accuracy level has no effect."""
    node, _arrays = bind(MATMUL, attributes, A, B, scales, zero_points, g_idx, bias)
    return _run(node)


def gather_block_quantized(
    data: Operand,
    indices: Operand,
    scales: Operand,
    zero_points: Operand = None,
    **attributes: Unpack[GatherAttributes],
) -> Array:
    """Returns the slices of the table `data` that the indices select, dequantized."""
    node, _arrays = bind(GATHER, attributes, data, indices, scales, zero_points)
    return _run(node)
