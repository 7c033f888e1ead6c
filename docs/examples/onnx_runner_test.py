"""The golden cases under ONNX's own Python runner, with nbits's tolerances in place of its own.

Run it with pytest. Put your backend in place of ONNX Runtime's, and say what it implements.
"""

import json
import os
from pathlib import Path

import numpy as np
import onnx.backend.test
from onnx.backend.test.case.test_case import TestCase

# ONNX Runtime's backend would otherwise skip every model that imports com.microsoft.
os.environ |= {"ALLOW_RELEASED_ONNX_OPSET_ONLY": "0", "ORT_DISABLE_TELEMETRY": "1"}
import onnxruntime.backend as backend  # noqa: E402

CASES = Path(__file__).parents[2] / "testdata/golden"
IMPLEMENTED = {"type": "FLOAT", "bits": "4", "block_size": "32", "scales_source": "constant"}


def load(path):
    return onnx.numpy_helper.to_array(onnx.load_tensor(path))


def assert_right(got, folder, j):
    expected = load(folder / f"output_{j}.pb")
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    got, expected = got.astype(float), expected.astype(float)
    if (path := folder / f"tolerance_{j}.pb").exists():
        with np.errstate(invalid="ignore"):
            close = abs(got - expected) <= load(path)
        right = np.where(np.isfinite(expected), close, ~np.isfinite(got)) | np.isinf(load(path))
    else:
        same = (got == expected) & (np.signbit(got) == np.signbit(expected))
        right = np.where(np.isnan(expected), np.isnan(got), same)
    assert right.all(), f"got {got[~right]}, expected {expected[~right]}"


class Runner(onnx.backend.test.BackendTest):
    def __init__(self):
        super().__init__(backend, __name__)
        self._test_items.clear()  # These are ONNX's own tests.
        for case in json.loads((CASES / "manifest.json").read_text())["cases"]:
            # The runner cannot expect or allow a refusal, which a case with a twin needs.
            if "twin" not in case and IMPLEMENTED.items() <= case["parameters"].items():
                name, folder = "test_" + case["id"].replace("-", "_"), str(CASES / case["id"])
                test = TestCase(name, name, None, folder, None, None, "nbits", rtol=0, atol=0)
                self._add_model_test(test, "Nbits")

    @classmethod
    def assert_similar_outputs(cls, ref_outputs, outputs, rtol, atol, model_dir=None):
        assert len(outputs) == len(ref_outputs)
        # The runner does not say which data set it has run, but the expected outputs tell.
        folder = next(
            folder
            for folder in Path(model_dir).glob("test_data_set_*")
            if load(folder / "output_0.pb").tobytes() == ref_outputs[0].tobytes()
        )
        for j, got in enumerate(outputs):
            assert_right(got, folder, j)


globals().update(Runner().test_cases)
