"""`nbits audit` on a model's real inputs, with ONNX Runtime. NBITS names the command."""

import shlex
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from adapters_test import nbits
from onnx import TensorProto, helper, numpy_helper

WIDTH = 64
LAYERS = 11

# This is ONNX Runtime with one node that computes with other scales than the model has. The probes
# name their node Y, so only the real inputs can show that.
PLANTED = """
import sys
sys.path.insert(0, {adapters!r})
from nbits_adapter import serve
import onnx, onnxruntime

def load(path):
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if tensor.name == "scales9" and len(model.graph.output) {when}:
            changed = onnx.numpy_helper.to_array(tensor) * {factor}
            tensor.CopyFrom(onnx.numpy_helper.from_array(changed, tensor.name))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return lambda inputs: session.run(None, inputs)

serve(load)
"""


def save(directory, level):
    """Saves a chain of products with Tanh between, which nbits cannot run, and an input for it."""
    random = np.random.default_rng(1)
    nodes, constants = [], []
    for i in range(LAYERS):
        b = random.integers(0, 256, (WIDTH, 2, 16), np.uint8)
        scales = random.uniform(0.02, 0.04, (WIDTH, 2)).astype(np.float32)
        constants += map(numpy_helper.from_array, [b, scales], [f"B{i}", f"scales{i}"])
        attributes = {"K": WIDTH, "N": WIDTH, "block_size": 32, "accuracy_level": level}
        operands = [f"x{i}", f"B{i}", f"scales{i}"]
        nodes += [
            helper.make_node(
                "MatMulNBits", operands, [f"y{i}"], f"layer{i}", None, "com.microsoft", **attributes
            ),
            helper.make_node("Tanh", [f"y{i}"], [f"x{i + 1}"]),
        ]
    x, y = (
        helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [1, "rows", WIDTH])
        for i in (0, LAYERS)
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "chain", [x], [y], constants)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    onnx.save(model, directory / "model.onnx", save_as_external_data=True, location="weights")
    x0 = random.standard_normal((1, 50, WIDTH), np.float32)
    x0[..., 5] *= 20  # An outlier channel makes level 4 costly for the first node.
    np.save(directory / "x0.npy", x0)
    return directory / "model.onnx", directory / "x0.npy"


def audit(*arguments):
    """Returns the status, the text, and the words of each line of the table."""
    status, text = nbits("audit", *arguments, "--probe-seconds", "0")
    rows = [line.split() for line in text.splitlines() if "  layer" in line]
    return status, text, rows


def planted(directory, factor, when="> 0"):
    script = directory / "planted.py"
    script.write_text(PLANTED.format(adapters=str(Path(__file__).parent), factor=factor, when=when))
    return "--adapter", shlex.join([sys.executable, "-B", str(script)])


ONNXRUNTIME = ["--runtime", "onnxruntime", "--python", sys.executable]


@pytest.mark.parametrize("level", [0, 4])
def test_a_correct_runtime_has_its_nodes_ranked_by_the_cost_of_level_4(tmp_path, level):
    status, text, rows = audit(*save(tmp_path, level), *ONNXRUNTIME)
    assert status == 0 and "changed no bit" in text, text
    assert [len(row) for row in rows] == [4] * LAYERS and rows[0][-1] == "layer0", text
    costs = [float(row[2]) for row in rows]
    assert costs == sorted(costs, reverse=True) and costs[-1] > 1e-3, text
    assert all((float(row[0]) > 1e-3) == (level == 4) for row in rows), text


def test_a_node_that_is_wrong_only_inside_the_model_comes_first_and_fails(tmp_path):
    status, text, rows = audit(*save(tmp_path, 0), *planted(tmp_path, 1.001))
    assert status == 1 and rows[0][-2:] == ["wrong", "layer9"], text
    assert f"{LAYERS - 1} pass, 1 wrong" in text and "on its real input" in text, text


def test_an_error_within_the_loose_bound_comes_first_too(tmp_path):
    _, text, rows = audit(*save(tmp_path, 4), *planted(tmp_path, 1.012), "--profile", "relaxed")
    assert rows[0][-1] == "layer9" and len(rows[0]) > 4 == len(rows[1]), text


def test_an_output_that_exposing_changes_is_reported(tmp_path):
    status, text, _ = audit(*save(tmp_path, 0), *planted(tmp_path, 1.5, when="== 1"))
    assert status == 0 and f"changed the output 'x{LAYERS}'" in text, text


def test_an_array_gives_the_same_table_however_it_was_saved(tmp_path):
    model, array = save(tmp_path, 4)
    x0 = np.load(array)
    np.save(tmp_path / "transposed.npy", np.asfortranarray(x0))
    onnx.save_tensor(numpy_helper.from_array(x0), tmp_path / "input_0.pb")
    tables = [
        audit(model, tmp_path / name, *ONNXRUNTIME, "--filter", "*layer0")[2]
        for name in ["x0.npy", "transposed.npy", "input_0.pb"]
    ]
    assert len(tables[0]) == 1 and tables[0] == tables[1] == tables[2]


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda path, x: np.save(path, x.astype(np.float64)), "is DOUBLE [1, 50, 64], expected"),
        (lambda path, x: np.save(path, x.astype(">f4")), "the type is '>f4'"),
        (lambda path, x: path.write_bytes(path.read_bytes()[:-1]), "12799 bytes"),
        (lambda path, x: path.write_bytes(path.read_bytes()[:30]), "the header has no 'shape'"),
        (lambda path, x: np.savetxt(path, x[0]), "no header of NumPy's"),
    ],
)
def test_an_unusable_array_is_an_error(tmp_path, spoil, complaint):
    model, array = save(tmp_path, 0)
    spoil(array, np.load(array))
    status, text, _ = audit(model, array, *ONNXRUNTIME)
    assert status == 2 and complaint in text, text


def test_a_runtime_that_lacks_an_operator_says_what_to_do(tmp_path):
    status, text, _ = audit(*save(tmp_path, 0))
    assert status == 2 and "Tanh" in text and "--runtime onnxruntime" in text, text
