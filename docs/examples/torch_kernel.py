"""Judges PyTorch's 4-bit CPU kernel as a function. docs/python.md explains the verdicts.

python torch_kernel.py [strict|relaxed]
"""

import sys
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

import nbits

Array = NDArray[Any]

# PyTorch takes 4 bits, these block sizes, whole blocks, and columns in sixteens.
SUPPORTED = ["bits=4", "block_size=32,64,128,256", "last_block=whole", "N%16=0"]


def unpack(packed: Array, N: int) -> Array:
    """Returns the 4-bit values of each column, the low half of a byte first."""
    rows = packed.reshape(N, -1)
    return np.stack([rows & 15, rows >> 4], axis=-1).reshape(N, -1)


def int4pack_mm(
    A: Array,
    B: Array,
    scales: Array,
    zero_points: Array | None,
    bias: Array | None,
    K: int,
    N: int,
    block_size: int,
    **_: Any,
) -> Any:
    scales = scales.reshape(N, -1)
    # PyTorch's weight is (code - 8) * scale + offset, with the offset in the type of the scale.
    offsets = np.zeros_like(scales)
    if zero_points is not None:
        zeros = unpack(zero_points, N) if zero_points.dtype == np.uint8 else zero_points
        zeros = zeros.reshape(N, -1)[:, : scales.shape[1]].astype(float)
        offsets = ((8 - zeros) * scales.astype(float)).astype(scales.dtype)
    scales_and_offsets = np.stack([scales.T, offsets.T], axis=-1).copy()

    codes = nbits.to_torch(unpack(B, N).astype(np.int32))
    y = torch.ops.aten._weight_int4pack_mm_for_cpu(
        nbits.to_torch(A).reshape(-1, K),
        torch.ops.aten._convert_weight_to_int4pack_for_cpu(codes, 1),
        block_size,
        nbits.to_torch(scales_and_offsets),
    ).reshape(*A.shape[:-1], N)
    return y if bias is None else y + nbits.to_torch(bias)


if __name__ == "__main__":
    profile: Any = sys.argv[1] if sys.argv[1:] else "strict"
    report = nbits.check(
        matmul_nbits=int4pack_mm, only=SUPPORTED, suite="full,graphs", profile=profile
    )
    print(report)
    sys.exit(0 if report.ok else 1)
