"""A kernel under pytest, with one test for each group of cases."""

import numpy as np
import pytest

import nbits


def kernel(A, B, scales, zero_points=None, g_idx=None, bias=None, *, K, N, block_size, **_):
    """Your kernel goes here. This one is for FLOAT and 8 bits, without zero points."""
    weights = (B - np.float32(128)) * scales.reshape(N, -1, 1)
    y = A @ weights.reshape(N, -1)[:, :K].T
    return y if bias is None else y + bias


# Without `suite` the cases are those of full, layers and graphs.
CHOICE = {
    "matmul_nbits": kernel,
    "only": {"type": "FLOAT", "bits": 8, "zero_points": "absent"},
    "suite": "golden",
}


@pytest.mark.parametrize("group", nbits.groups(**CHOICE))
def test_group(group):
    report = nbits.check(**CHOICE, group=group)
    assert report.ok, report
