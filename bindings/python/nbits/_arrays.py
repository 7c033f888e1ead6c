"""numpy arrays and CPU torch tensors as operands."""

import sys
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# This is a numpy array, a CPU torch tensor, or anything else that numpy.asarray takes.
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
}
TYPE_NUMBERS = {dtype: number for number, dtype in DTYPES.items()}


def as_array(operand: Operand) -> Array:
    """Returns a dense row-major array, which shares the operand's memory if that is one too."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(operand, torch.Tensor):
        tensor = operand.detach()
        if tensor.dtype == torch.bfloat16:
            operand = tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
        else:
            operand = tensor.numpy()
    array: Array = np.asarray(operand, order="C")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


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
