"""Judges and computes com.microsoft MatMulNBits and GatherBlockQuantized.

`check` judges a kernel that is a Python function. `matmul_nbits`, `gather_block_quantized` and
`PreparedMatMul` run our optimized kernels, `reference` has the plain formulas, and `testing` judges
an output on your own data. All of it is a thin layer over the C library and the nbits command.
"""

from . import reference, testing
from ._arrays import Packed, to_torch
from ._check import check, groups
from ._dequantize_linear import from_dequantize_linear
from ._library import Error, RefusedError, __version__
from ._optimized import Context, PreparedMatMul, gather_block_quantized, matmul_nbits
from ._paths import PREFIX
from ._plugin import session_options
from ._report import Report

__all__ = [
    "PREFIX",
    "Context",
    "Error",
    "Packed",
    "PreparedMatMul",
    "RefusedError",
    "Report",
    "__version__",
    "check",
    "from_dequantize_linear",
    "gather_block_quantized",
    "groups",
    "matmul_nbits",
    "reference",
    "session_options",
    "testing",
    "to_torch",
]
