"""The golden data from pytest, with numpy and onnx alone. Your runtime goes into `run`."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy_kernels import evaluate

GOLDEN = Path(__file__).parents[2] / "testdata/golden"
CASES = json.loads((GOLDEN / "manifest.json").read_text())["cases"]
IMPLEMENTED = {"op": "MatMulNBits", "type": "FLOAT", "bits": "4", "B_source": "constant"}


def load(path):
    return onnx.numpy_helper.to_array(onnx.load_tensor(path))


def run(model, inputs):
    return evaluate(onnx.load(model), inputs)


@pytest.mark.parametrize(
    "id", [c["id"] for c in CASES if IMPLEMENTED.items() <= c["parameters"].items()]
)
def test_case(id):
    for data in sorted((GOLDEN / id).glob("test_data_set_*")):
        outputs = run(
            GOLDEN / id / "model.onnx", [load(p) for p in sorted(data.glob("input_*.pb"))]
        )
        assert len(outputs) == len(list(data.glob("output_*.pb")))
        for j, got in enumerate(outputs):
            expected, tolerance = load(data / f"output_{j}.pb"), load(data / f"tolerance_{j}.pb")
            assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
            with np.errstate(invalid="ignore"):
                close = abs(got.astype(float) - expected.astype(float)) <= tolerance
            right = np.where(np.isfinite(expected), close, ~np.isfinite(got))
            assert (right | np.isinf(tolerance)).all()
