"""Python's arguments as the structs of nbits.h.

Making those structs costs more than a small product does. So each thread keeps them for the types,
shapes and attributes that it has met lately, and a call only fills in the addresses.
"""

import functools
import operator
import threading
from collections.abc import Mapping, Sequence
from ctypes import POINTER, c_int64, pointer
from typing import Any, TypeAlias, TypedDict

import numpy as np

from . import _library
from ._arrays import DTYPES, TYPE_NUMBERS, Array, Operand, Stored, as_stored, byte_count, bytes_of
from ._library import ensure, library


class _RequiredMatMulAttributes(TypedDict):
    K: int
    N: int
    block_size: int


class MatMulAttributes(_RequiredMatMulAttributes, total=False):
    bits: int
    accuracy_level: int
    weight_prepacked: int


class GatherAttributes(TypedDict, total=False):
    bits: int
    block_size: int
    gather_axis: int
    quantize_axis: int


MATMUL = "MatMulNBits"
GATHER = "GatherBlockQuantized"
ATTRIBUTE_NAMES = {
    MATMUL: MatMulAttributes.__annotations__.keys(),
    GATHER: GatherAttributes.__annotations__.keys(),
}

# This is an operand's type and shape.
Layout: TypeAlias = tuple[np.dtype[Any], tuple[int, ...]]
# This stands for an operand of which nothing is known yet.
UNKNOWN: Layout = (np.dtype(np.void), ())


def layouts_of(arrays: Sequence[Stored | None]) -> list[Layout | None]:
    return [None if array is None else (array.dtype, array.shape) for array in arrays]


def arrays_of(*operands: Operand) -> list[Stored | None]:
    return [None if operand is None else as_stored(operand) for operand in operands]


def describe(layout: Layout) -> _library.Tensor:
    """Returns a tensor that has no data yet."""
    if layout is UNKNOWN:
        return _library.Tensor(_library.UNKNOWN, _library.UNKNOWN)
    dtype, shape = layout
    if dtype not in TYPE_NUMBERS:
        raise TypeError(f"found an array of {dtype}, expected one of integers or real numbers")
    dims = (c_int64 * len(shape))(*shape)
    size = byte_count(dtype, shape)
    return _library.Tensor(TYPE_NUMBERS[dtype], len(shape), dims, None, size)


def _attribute(name: str, value: Any) -> _library.Attribute:
    if not hasattr(value, "__index__") or not -(2**63) <= operator.index(value) < 2**63:
        raise TypeError(f"{name} is {value!r}, expected a 64-bit integer")
    return _library.Attribute(name.encode(), operator.index(value))


class UncheckedNode:
    """An nbits_node of any operator."""

    def __init__(self, op: str, layouts: Sequence[Layout | None], /, **attributes: Any) -> None:
        self.tensors = [describe(layout) if layout else None for layout in layouts]
        self.struct = _library.Node(
            op.encode(),
            (_library.Attribute * len(attributes))(
                *(_attribute(*item) for item in attributes.items())
            ),
            len(attributes),
            (POINTER(_library.Tensor) * len(layouts))(
                *(pointer(t) if t else POINTER(_library.Tensor)() for t in self.tensors)
            ),
            len(layouts),
        )

    def point_at(self, arrays: Sequence[Stored | None]) -> None:
        """The arrays are by slot, and must outlive the use of the node."""
        for tensor, array in zip(self.tensors, arrays, strict=False):
            if tensor is not None and array is not None:
                tensor.data = bytes_of(array).ctypes.data


class Node(UncheckedNode):
    """A valid node of one of the two operators, with the type and shape of its output."""

    def __init__(self, op: str, layouts: Sequence[Layout | None], /, **attributes: Any) -> None:
        # The validator ignores unknown attributes as ONNX does, but here one is a misspelling.
        for name in attributes:
            if name not in ATTRIBUTE_NAMES[op]:
                known = ", ".join(ATTRIBUTE_NAMES[op])
                raise TypeError(f"found the attribute {name}, expected one of {known}")
        super().__init__(op, layouts, **attributes)
        output = _library.Shape()
        ensure(library.nbits_check(self.struct, output))
        self.type = output.type
        self.shape = tuple(output.dims[: max(output.rank, 0)])

    def new_output(self) -> Array:
        return np.empty(self.shape, DTYPES[self.type])


class _RecentNodes(threading.local):
    def __init__(self) -> None:
        self.get = functools.lru_cache(maxsize=256, typed=True)(Node)


_recent = _RecentNodes()


def node_for(op: str, attributes: Mapping[str, Any], layouts: Sequence[Layout | None]) -> Node:
    """Returns a valid node, which serves the calling thread alone."""
    return _recent.get(op, tuple(layouts), **attributes)


def bind(
    op: str, attributes: Mapping[str, Any], *operands: Operand
) -> tuple[Node, list[Stored | None]]:
    """Returns a valid node that points at the operands, and arrays that must outlive its use."""
    arrays = arrays_of(*operands)
    node = node_for(op, attributes, layouts_of(arrays))
    node.point_at(arrays)
    return node, arrays
