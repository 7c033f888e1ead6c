"""numpy arrays and CPU torch tensors as operands."""

import math
import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
# This is a numpy array, a CPU torch tensor, a Packed, or anything else that numpy.asarray takes.
Operand: TypeAlias = Any

# These are ONNX's numbers. Types that no operator takes are here so that a refusal can name them.
DTYPES: dict[int, np.dtype[Any]] = {
    1: np.dtype(np.float32),
    2: np.dtype(np.uint8),
    3: np.dtype(np.int8),
    4: np.dtype(np.uint16),
    5: np.dtype(np.int16),
    6: np.dtype(np.int32),
    7: np.dtype(np.int64),
    9: np.dtype(np.bool_),
    10: np.dtype(np.float16),
    11: np.dtype(np.float64),
    12: np.dtype(np.uint32),
    13: np.dtype(np.uint64),
    16: np.dtype(ml_dtypes.bfloat16),
    17: np.dtype(ml_dtypes.float8_e4m3fn),
    18: np.dtype(ml_dtypes.float8_e4m3fnuz),
    19: np.dtype(ml_dtypes.float8_e5m2),
    20: np.dtype(ml_dtypes.float8_e5m2fnuz),
    21: np.dtype(ml_dtypes.uint4),
    22: np.dtype(ml_dtypes.int4),
    23: np.dtype(ml_dtypes.float4_e2m1fn),
}
TYPE_NUMBERS = {dtype: number for number, dtype in DTYPES.items()}

# numpy gives each element of these types a byte, where ONNX gives it half of one.
FOUR_BIT_DTYPES = frozenset(DTYPES[number] for number in (21, 22, 23))
# torch has these under the same names, and converts none of them to numpy.
_ML_DTYPES = {DTYPES[number].name: DTYPES[number] for number in range(16, 21)}


def byte_count(dtype: np.dtype[Any], shape: Iterable[int]) -> int:
    """Returns the size of a tensor as ONNX stores it."""
    count = math.prod(shape)
    return (count + 1) // 2 if dtype in FOUR_BIT_DTYPES else count * dtype.itemsize


def as_array(operand: Operand) -> Array:
    """Returns a dense row-major array, which shares the operand's memory if that is one too."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(operand, torch.Tensor):
        tensor = operand.detach()
        dtype = _ML_DTYPES.get(str(tensor.dtype).removeprefix("torch."))
        if dtype is None:
            operand = tensor.numpy()
        else:
            bits = tensor.view(torch.int16 if dtype.itemsize == 2 else torch.uint8)
            operand = bits.numpy().view(dtype)
    array: Array = np.asarray(operand, order="C")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


class Packed:
    """A tensor of a 4-bit type as ONNX stores it, which the operators read in place.

    `data` is a buffer, such as a TensorProto's raw_data or an array of uint8. It holds the elements
    in row-major order, two to a byte, with the first in the low half. Rows do not start a new byte.
    `dtype` is int4, uint4 or float4_e2m1fn of ml_dtypes.
    """

    def __init__(self, data: Any, dtype: DTypeLike, shape: Iterable[int]) -> None:
        self.dtype = np.dtype(dtype)
        self.shape = tuple(shape)
        if self.dtype not in FOUR_BIT_DTYPES:
            raise TypeError(f"dtype is {self.dtype}, expected int4, uint4 or float4_e2m1fn")
        self._data = np.frombuffer(data, np.uint8)
        size = byte_count(self.dtype, self.shape)
        if self._data.size != size:
            raise ValueError(
                f"data holds {self._data.size} bytes, expected {size} for {list(self.shape)}"
            )

    @classmethod
    def of(cls, array: Operand) -> "Packed":
        """Packs a copy of an array of one of those types."""
        array = as_array(array)
        halves = array.reshape(-1).view(np.uint8)
        data = halves[0::2] & 15
        data[: halves.size // 2] |= halves[1::2] << 4
        return cls(data, array.dtype, array.shape)

    @property
    def data(self) -> Array:
        """The bytes, as a flat array of uint8."""
        return self._data

    def unpacked(self) -> Array:
        """Returns a copy as a numpy array of the same type and shape."""
        halves = np.stack([self._data & 15, self._data >> 4], axis=-1).reshape(-1)
        return halves[: math.prod(self.shape)].view(self.dtype).reshape(self.shape)


# This is an operand whose bytes lie as the C interface takes them.
Stored: TypeAlias = Array | Packed


def as_stored(operand: Operand) -> Stored:
    if isinstance(operand, Packed):
        return operand
    array = as_array(operand)
    return Packed.of(array) if array.dtype in FOUR_BIT_DTYPES else array


def bytes_of(stored: Stored) -> Array:
    return stored.data if isinstance(stored, Packed) else stored


def to_torch(array: Array) -> Any:
    """Returns the array as a torch tensor, also if it is BFLOAT16.

    The two share their memory, unless the array is read-only, which a tensor cannot be.
    """
    import torch

    if not array.flags.writeable:
        array = array.copy()
    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
