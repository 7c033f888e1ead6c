"""What the plug-in takes of a whole model, and whether the result is still the model's.

NBITS_PLUGIN names the library. The expected outputs come from ONNX Runtime without the plug-in.
"""

import os
import re
import subprocess
import sys

import ml_dtypes
import numpy as np
import onnx
import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

WIDTH, BLOCK = 96, 32
LEVEL_KEY = "session.qdq_matmulnbits_accuracy_level"
NO_REWRITE = {
    "session.disable_quant_qdq": "1",
    "optimization.disable_specified_optimizers": "ConstantFolding",
}


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def model(signature, body, **constants):
    """In `body`, PRODUCT3(x) multiplies by weights number 3, and PRODUCT3_64(x) has 64 columns."""
    for number, columns in set(re.findall(r"PRODUCT(\d)(_\d+|)", body)):
        n, random = int(columns[1:] or WIDTH), np.random.default_rng(int(number))
        constants[f"B{number}"] = random.integers(0, 256, (n, WIDTH // BLOCK, 16), np.uint8)
        constants[f"S{number}"] = random.uniform(0.01, 0.03, (n, WIDTH // BLOCK)).astype("f")
        node = f"com.microsoft.MatMulNBits<K = {WIDTH}, N = {n}, block_size = {BLOCK}>"
        pattern = rf"PRODUCT{number}{columns}\((\w+)\)"
        body = re.sub(pattern, rf"{node}(\1, B{number}, S{number})", body)
    proto = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
        test {signature} {{ {body} }}"""
    )
    for name, array in constants.items():
        proto.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return proto.SerializeToString()


def rows_model(body, **constants):
    return model(f"(float[b, t, {WIDTH}] A) => (float[b, t, n] Y)", body, **constants)


def open_session(proto, provider_options=None, threads=3, **entries):
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3 if provider_options is None else 1
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    for key, value in entries.items():
        options.add_session_config_entry(key, value)
    if provider_options is not None:
        devices = [device for device in ort.get_ep_devices() if device.ep_name == "nbits"]
        options.add_provider_for_devices(devices, provider_options)
    return ort.InferenceSession(proto, options, enable_fallback=False)


def left_to_stock(session):
    parts = session.get_provider_graph_assignment_info()
    return sorted(n.op_type for part in parts if part.ep_name != "nbits" for n in part.get_nodes())


def assert_as_stock(proto, feeds, left=(), **provider_options):
    ours, stock = open_session(proto, provider_options), open_session(proto)
    assert left_to_stock(ours) == sorted(left)
    for inputs in feeds:
        for got, expected in zip(ours.run(None, inputs), stock.run(None, inputs), strict=True):
            assert got.shape == expected.shape
            np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5)


ROWS = [{"A": normal(*shape, WIDTH)} for shape in [(1, 1), (2, 7), (1, 301)]]


@pytest.fixture(autouse=True, scope="module")
def plugin():
    ort.register_execution_provider_library("nbits", os.path.realpath(os.environ["NBITS_PLUGIN"]))
    yield
    ort.unregister_execution_provider_library("nbits")


@pytest.fixture(params=["best", "SSE2"])
def isa(request):
    return {} if request.param == "best" else {"isa": request.param}


def test_products_of_one_input_and_their_biases_are_one_step(capfd):
    body = """p = PRODUCT1(A) q = PRODUCT2_40(A) r = PRODUCT3_7(A) s = Add(c, q)
        Y = Concat<axis = -1>(p, s, r)"""
    assert_as_stock(rows_model(body, c=normal(40)), ROWS, left=["Concat"])
    log = capfd.readouterr().err
    assert "takes 3 of 3 quantized nodes" in log and "1 other node" in log and "as 1 step" in log


def test_a_product_that_has_two_readers_keeps_its_value():
    body = "p = PRODUCT1(A) s = Add(p, c) Y = Sub(s, p)"
    assert_as_stock(rows_model(body, c=normal(WIDTH)), ROWS, left=["Add", "Sub"])


NEIGHBOURS = [
    "Y = Gelu(p)",
    'Y = Gelu<approximate = "tanh">(p)',
    "Y = com.microsoft.Gelu(p)",
    "Y = com.microsoft.FastGelu(p)",
    "q = PRODUCT2(A) s = Sigmoid(p) g = Mul(p, s) Y = Mul(q, g)",
    "Y = LayerNormalization(p, w)",
    "s = Add(A, p) Y = LayerNormalization<epsilon = 0.25>(s, w, c)",
    "s = Add(A, p) n = SimplifiedLayerNormalization(s, w) Y = Add(s, n) # Add",
    "Y = com.microsoft.SkipLayerNormalization(p, A, w, c, c)",
    'n, "", "", s = com.microsoft.SkipSimplifiedLayerNormalization(p, A, w, c) Y = Sub(n, s) # Sub',
    "Y = LayerNormalization<axis = 1>(p, w) # LayerNormalization",
]


@pytest.mark.parametrize("case", NEIGHBOURS)
def test_neighbours(case, isa):
    body, _, left = case.partition("#")
    proto = rows_model(f"p = PRODUCT1(A) {body}", w=normal(WIDTH), c=normal(WIDTH)[::-1])
    assert_as_stock(proto, ROWS, left=left.split(), **isa)


def test_fuse_says_how_much_is_taken():
    proto = rows_model("p = PRODUCT1(A) s = Add(p, c) Y = Gelu(s)", c=normal(WIDTH))
    assert_as_stock(proto, ROWS, fuse="products", left=["Gelu"])
    assert_as_stock(proto, ROWS, fuse="none", left=["Add", "Gelu"])


@pytest.mark.parametrize("mask_shape", ["b, 1, 1, t", "1, 4, t, t"])
def test_attention_in_standard_operators(mask_shape, isa):
    body = "".join(
        f"{x} = PRODUCT{i}(A) r{x} = Reshape({x}, cut) t{x} = Transpose<perm = {order}>(r{x}) "
        for i, x, order in [(1, "q", [0, 2, 1, 3]), (2, "k", [0, 2, 3, 1]), (3, "v", [0, 2, 1, 3])]
    )
    body += """dots = MatMul(tq, tk) scaled = Div(dots, root) scores = Add(scaled, mask)
        weights = Softmax(scores) mixed = MatMul(weights, tv)
        back = Transpose<perm = [0, 2, 1, 3]>(mixed) Y = Reshape(back, joined)"""
    proto = model(
        f"(float[b, t, {WIDTH}] A, float[{mask_shape}] mask) => (float[b, t, {WIDTH}] Y)",
        body,
        cut=[0, 0, 4, 24],
        joined=[0, 0, WIDTH],
        root=np.float32(5),
    )
    feeds = []
    for b, t in [(1, 1), (2, 5), (2, 33), (1, 150)]:
        mask = normal(*((b, 1, 1, t) if mask_shape[0] == "b" else (1, 4, t, t)))
        mask[..., 1::3] = np.finfo(np.float32).min
        feeds.append({"A": normal(b, t, WIDTH), "mask": mask})
    assert_as_stock(proto, feeds, **isa)


def group_query_model(attributes):
    cache = "float[b, 2, {}, 32]"
    angles = np.outer(np.arange(400), 0.7 ** np.arange(16))
    return model(
        f"""(float[b, t, {WIDTH}] A, {cache.format("p")} K, {cache.format("p")} V, int32[b] last,
        int32 total) => (float[b, t, 192] Y, {cache.format("q")} K2, {cache.format("q")} V2)""",
        f"""x = PRODUCT1_320(A)
        Y, K2, V2 = com.microsoft.GroupQueryAttention<num_heads = 6, kv_num_heads = 2, {attributes}>
            (x, "", "", K, V, last, total, cosines, sines)""",
        cosines=np.cos(angles).astype("f"),
        sines=np.sin(angles).astype("f"),
    )


def group_query_inputs(pasts, tokens):
    batch, past = len(pasts), max(pasts)
    return {
        "A": normal(batch, tokens, WIDTH),
        "K": normal(batch, 2, past, 32),
        "V": normal(batch, 2, past, 32)[..., ::-1].copy(),
        "last": np.array(pasts, np.int32) + tokens - 1,
        "total": np.array(past + tokens, np.int32),
    }


@pytest.mark.parametrize("attributes", ["do_rotary = 1", "do_rotary = 1, rotary_interleaved = 1"])
def test_group_query_attention(attributes, isa):
    runs = [([0], 1), ([0, 0], 45), ([300], 1), ([7, 140], 1), ([130], 2), ([20], 70)]
    feeds = [group_query_inputs(*run) for run in runs]
    assert_as_stock(group_query_model(attributes), feeds, **isa)


@pytest.mark.parametrize("attribute", ["local_window_size = 4", "softcap = 2.0"])
def test_attention_that_asks_for_more_is_left(attribute):
    proto = group_query_model(f"do_rotary = 1, {attribute}")
    assert_as_stock(proto, [group_query_inputs([0], 9)], left=["GroupQueryAttention"])


def test_a_length_beyond_the_cache_is_an_error():
    inputs = group_query_inputs([5], 1) | {"last": np.array([9], np.int32)}
    with pytest.raises(Exception, match=r"seqlens_k\[0\] is 9, expected 0 to 5"):
        open_session(group_query_model("do_rotary = 1"), {}).run(None, inputs)


def dequantize_model(block_size=BLOCK):
    codes = np.random.default_rng(0).integers(-8, 8, (WIDTH, 200))
    scales = normal(WIDTH // block_size, 200) / 50
    proto = rows_model(
        f"W = DequantizeLinear<axis = 0, block_size = {block_size}>(X, S) Y = MatMul(A, W)",
        X=codes.astype(ml_dtypes.int4),
        S=scales,
    )
    return proto, codes * np.repeat(scales.astype(float), block_size, axis=0)


@pytest.mark.parametrize(
    ("entries", "quantizes"),
    [({}, True), ({LEVEL_KEY: "1"}, False), (NO_REWRITE, False)],
)
def test_the_dequantize_form_runs_at_the_level_of_the_session(entries, quantizes):
    proto, weights = dequantize_model()
    session = open_session(proto, {}, **entries)
    assert left_to_stock(session) == []
    expected = ROWS[1]["A"] @ weights
    error = np.linalg.norm(session.run(None, ROWS[1])[0] - expected) / np.linalg.norm(expected)
    assert 1e-3 < error < 1e-2 if quantizes else error < 1e-6


def test_the_log_says_why_a_node_is_left(capfd):
    proto, _ = dequantize_model(block_size=12)
    assert_as_stock(proto, ROWS, left=["DequantizeLinear", "MatMul"])
    log = capfd.readouterr().err
    assert re.search(r"leaves 1 node to ONNX Runtime.*'Y'.*block_size is 12", log)
    assert "takes 0 of 1 quantized node" in log


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"thread": "2"}, "found the provider option 'thread', expected fuse, isa or threads"),
        ({"threads": "-1"}, "threads is '-1', expected 0 to 1024"),
        ({"fuse": "yes"}, "fuse is 'yes', expected all, products or none"),
        ({"isa": "MMX"}, "isa is 'MMX', expected one that this CPU has"),
    ],
)
def test_a_wrong_option_is_refused(option, message):
    with pytest.raises(Exception, match=message):
        open_session(rows_model("Y = PRODUCT1(A)"), option)


def in_new_process(script):
    """Returns what the script prints, on both streams. It has this module's names."""
    start = f"import runpy; globals().update(runpy.run_path({__file__!r}))\n"
    start += 'path = os.path.realpath(os.environ["NBITS_PLUGIN"])\n'
    start += 'ort.register_execution_provider_library("nbits", path)\n'
    done = subprocess.run([sys.executable, "-c", start + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")
def test_a_pinned_caller_still_has_the_sessions_threads():
    log = in_new_process("""
ort.set_default_logger_severity(1)
session = open_session(rows_model("Y = PRODUCT1(A)"), {}, threads=2)
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
options = ort.RunOptions()
options.log_severity_level = 1
for _ in range(600):
    session.run(None, ROWS[2], options)
""")
    assert "nbits runs on 2 threads" in log


def test_nodes_on_the_same_weights_hold_them_once():
    script = """
body = "".join(f"a{i} = Add(A, c{i}) p{i} = PRODUCT1_40000(a{i}) " for i in range(COUNT))
body += f"Y = Sum({', '.join(f'p{i}' for i in range(COUNT))})"
proto = rows_model(body, **{f"c{i}": np.float32(i + 1) for i in range(COUNT)})
session = open_session(proto, {})
print("resident", open("/proc/self/statm").read().split()[1])
"""
    one, many = (
        int(re.search(r"resident (\d+)", in_new_process(script.replace("COUNT", count)))[1]) * 4096
        for count in ["1", "24"]
    )
    copy = 40000 * WIDTH // 2
    assert many - one < 4 * copy
