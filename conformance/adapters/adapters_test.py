"""The Python adapters on the real runtimes. NBITS names the command."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

TWIN = "matmul-f32-b4-bs32-l0-m2-k128-n6-zp-bias-exact"
GOLDEN = Path(__file__).parents[2] / "testdata/golden"


def nbits(*arguments, **environment):
    command = [os.environ["NBITS"], *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    return done.returncode, done.stdout + done.stderr


def check(runtime, *arguments, cases=TWIN, **environment):
    chosen = ["--runtime", runtime, "--python", sys.executable, "--filter", cases]
    return nbits("check", "--jobs", "1", *chosen, *arguments, **environment)


def test_a_provider_gets_no_credit_for_what_the_cpu_provider_computes():
    # The inputs of the second kind of case are all constant, so it would be folded away.
    for cases in [TWIN, "*-f32-*-unfed-*"]:
        azure = ["--option", "provider=AzureExecutionProvider"]
        status, text = check("onnxruntime", *azure, cases=cases)
        assert status == 1 and ": 0 pass" in text and "leaves the node to CPU" in text, text


@pytest.mark.parametrize(
    ("runtime", "options", "complaint"),
    [
        ("openvino", ["device=AUTO"], "device is 'AUTO'"),
        ("openvino", ["threads="], "threads is empty"),
        ("backend", ["module=onnxruntime.backend", "device=TPU"], "device is 'TPU'"),
        ("onnxruntime-nbits", ["provider=CPUExecutionProvider"], "both plugin and provider"),
    ],
)
def test_a_setting_that_would_not_hold_is_an_error(runtime, options, complaint):
    status, text = check(runtime, *(f"--option={option}" for option in options))
    assert status == 2 and complaint in text, text


@pytest.mark.parametrize("runtime", ["onnxruntime", "onnxruntime-nbits", "openvino"])
def test_threads_can_be_swept(runtime):
    status, text = check(runtime, "--sweep", "threads=1,3")
    assert status == 0 and "threads=1,3" in text, text


def test_a_runtime_without_threads_cannot_be_swept():
    status, text = check("tract", "--sweep", "threads=1,3")
    assert status == 2 and "reports no setting 'threads'" in text, text


@pytest.mark.parametrize(
    ("statement", "status", "words"),
    [
        ("undefined_name", 2, "NameError"),
        ("model.no_such_attribute", 2, "AttributeError"),
        ("'handshake' in model and int('x') or {}['key']", 1, "1 crashed"),
        ("raise KeyError('on purpose')", 1, "1 unsupported"),
        ("int('x')", 1, "1 unsupported"),
    ],
)
def test_a_mistake_in_an_adapter_is_no_refusal(tmp_path, statement, status, words):
    script = tmp_path / "adapter.py"
    script.write_text(
        f"import nbits_adapter\ndef load(model): {statement}\nnbits_adapter.serve(load)"
    )
    adapter = shlex.join([sys.executable, str(script)])
    found, text = nbits("check", "--filter", TWIN, "--adapter", adapter)
    assert found == status and words in text, text


def test_telemetry_is_off_and_the_users_settings_are_untouched(tmp_path):
    # These stand-ins come first on the path, so the real telemetry cannot run even if this fails.
    mocks, home = tmp_path / "mocks", tmp_path / "home"
    mocks.mkdir()
    home.mkdir()
    (mocks / "openvino_telemetry.py").write_text("raise SystemExit('telemetry was imported')")
    (mocks / "onnxruntime.py").write_text(
        "import os\nraise SystemExit('opted out: ' + os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    environment = {"PYTHONPATH": str(mocks), "HOME": str(home), "ORT_DISABLE_TELEMETRY": "0"}
    status, text = check("openvino", **environment)
    assert status == 0, text
    assert "opted out: 1" in check("onnxruntime", **environment)[1]
    assert list(home.iterdir()) == []


def test_an_audit_reports_the_nodes_that_it_skips(tmp_path):
    model = onnx.load(GOLDEN / TWIN / "model.onnx")
    fed = model.graph.node.add()
    fed.CopyFrom(model.graph.node[0])
    fed.name, fed.input[2], fed.output[0] = "second", "computed", "Z"
    model.graph.node.insert(0, onnx.helper.make_node("Abs", ["scales"], ["computed"]))
    onnx.save(model, tmp_path / "m.onnx")
    reports = [f"--{kind}={tmp_path / kind}" for kind in ["json", "junit", "html"]]
    assert "Not audited: 1 node" in nbits("audit", tmp_path / "m.onnx", *reports)[1]
    (skipped,) = json.loads((tmp_path / "json").read_text())["skipped_nodes"]
    assert skipped["node"] == "second" and "scales" in skipped["reason"]
    assert 'name="second"><skipped' in (tmp_path / "junit").read_text()
    assert "1 node not audited" in (tmp_path / "html").read_text()


def test_onnx_runtime_loads_a_fused_bias_whose_shape_it_cannot_infer(tmp_path):
    model = onnx.load(GOLDEN / TWIN / "model.onnx")
    product = model.graph.node[0]
    del product.input[4:]
    product.output[0] = "product"
    model.graph.node.extend(
        onnx.parser.parse_node(text)
        for text in [
            "dims = Shape(B)",
            "zero = Constant<value_ints = [0]>()",
            "one = Constant<value_ints = [1]>()",
            "n = Slice(dims, zero, one)",
            "half = Constant<value_float = 0.5>()",
            "addend = Expand(half, n)",
            "Y = Add(product, addend)",
        ]
    )
    onnx.save(model, tmp_path / "m.onnx")
    assert "into 1 of 1" in nbits("fuse", tmp_path / "m.onnx", tmp_path / "fused.onnx")[1]
    program = "import sys, onnxruntime; onnxruntime.InferenceSession(sys.argv[1])"
    quiet = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    subprocess.run([sys.executable, "-c", program, tmp_path / "fused.onnx"], check=True, env=quiet)
