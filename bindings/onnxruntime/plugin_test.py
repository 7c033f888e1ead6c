"""The plug-in inside the real ONNX Runtime. NBITS_PLUGIN names the library."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

K, N, BLOCK = 256, 96, 32
RANDOM = np.random.default_rng(1)
CODES = RANDOM.integers(0, 16, (N, K), np.uint8)


def model(body, kind="float", dtype=np.float32):
    """In `body`, PRODUCT(x) multiplies by weights that are CODES - 8."""
    attributes = f"K = {K}, N = {N}, block_size = {BLOCK}"
    proto = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
        test ({kind}[m, {K}] A, {kind} c) => ({kind}[m, {N}] Y) {{
            {body.replace("PRODUCT(x)", f"com.microsoft.MatMulNBits<{attributes}>(x, B, S)")} }}"""
    )
    packed = (CODES[:, ::2] | CODES[:, 1::2] << 4).reshape(N, K // BLOCK, -1)
    for name, array in {"B": packed, "S": np.ones((N, K // BLOCK), dtype)}.items():
        proto.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return proto.SerializeToString()


def open_with_plugin(proto):
    ort.register_execution_provider_library("nbits", os.path.realpath(os.environ["NBITS_PLUGIN"]))
    options = ort.SessionOptions()
    options.intra_op_num_threads = 3
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    options.add_provider_for_devices([d for d in ort.get_ep_devices() if d.ep_name == "nbits"], {})
    session = ort.InferenceSession(proto, options)
    assert "nbits" in [part.ep_name for part in session.get_provider_graph_assignment_info()]
    return session


@pytest.fixture(autouse=True)
def unregister():
    yield
    if any(device.ep_name == "nbits" for device in ort.get_ep_devices()):
        ort.unregister_execution_provider_library("nbits")


def is_exact(session, seed):
    random = np.random.default_rng(seed)
    a = random.integers(-9, 10, (random.integers(1, 40), K)).astype(np.float32)
    (y,) = session.run(None, {"A": a, "c": np.array(0, np.float32)})
    return np.array_equal(y, a @ (CODES.astype(np.float32) - 8).T)


def test_concurrent_runs_of_one_session_are_exact():
    session = open_with_plugin(model("x = Add(A, c) Y = PRODUCT(x)"))
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda seed: is_exact(session, seed), range(1000)))


def test_a_session_outlives_unregistering():
    session = open_with_plugin(model("x = Add(A, c) Y = PRODUCT(x)"))
    ort.unregister_execution_provider_library("nbits")
    assert is_exact(session, 0)
    del session


def test_a_float16_product_is_rounded_to_float16_as_the_manual_says():
    proto = model("x = Add(A, c) p = PRODUCT(x) Y = Mul(p, c)", "float16", np.float16)
    inputs = {"A": np.full((1, K), 1024, np.float16), "c": np.array(2**-6, np.float16)}
    product = 1024.0 * (CODES.astype(float) - 8).sum(axis=1)
    with np.errstate(over="ignore"):
        expected = product.astype(np.float16) * inputs["c"]
    assert np.isinf(expected).any() and np.isfinite(expected).any()
    assert np.array_equal(open_with_plugin(proto).run(None, inputs)[0][0], expected)
