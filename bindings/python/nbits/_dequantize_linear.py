"""The DequantizeLinear form, in which standard operators spell the product of MatMulNBits."""

import ctypes
from typing import Any

import numpy as np

from . import _library
from ._arrays import DTYPES, Array, Operand
from ._library import ensure, library
from ._node import UncheckedNode, arrays_of, layouts_of


def _copy(tensor: _library.Tensor) -> Array:
    array = np.empty(tensor.dims[: tensor.rank], DTYPES[tensor.type])
    if tensor.bytes:
        ctypes.memmove(array.ctypes.data, tensor.data, tensor.bytes)
    return array


def from_dequantize_linear(
    x: Operand, x_scale: Operand, x_zero_point: Operand = None, *, axis: int = 1, block_size: int
) -> dict[str, Any]:
    """Returns the MatMulNBits that equals MatMul(A, DequantizeLinear(x, x_scale, x_zero_point)).

    The result has B, scales, zero_points and the attributes, as keywords for `matmul_nbits`,
    `PreparedMatMul` and the functions of `reference` and `testing`. The default of `axis` is
    ONNX's, but only 0 makes the blocks run along K.
    """
    arrays = arrays_of(x, x_scale, x_zero_point)
    form = UncheckedNode("DequantizeLinear", layouts_of(arrays), axis=axis, block_size=block_size)
    form.point_at(arrays)
    made = ctypes.POINTER(_library.Node)()
    ensure(library.nbits_from_dequantize_linear(form.struct, made))
    try:
        node = made.contents
        weights = zip(("B", "scales", "zero_points"), node.inputs[1:4], strict=True)
        return {
            **{name: _copy(tensor.contents) if tensor else None for name, tensor in weights},
            **{each.name.decode(): each.value for each in node.attributes[: node.attribute_count]},
        }
    finally:
        library.nbits_node_destroy(made)
