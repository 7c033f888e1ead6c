"""Makes the calls that estimate.py looks at. It runs on an Arm Python, under recorder.c.

Usage: calls.py SHAPE...     where a shape is M,K,N,BLOCK_SIZE,LEVEL

The weights have 4 bits and no zero points. For each recording it prints whose call that is.
"""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

import nbits


def stock(weights: dict[str, Any], attributes: dict[str, int], kleidiai: bool) -> Any:
    node = helper.make_node("MatMulNBits", ["A", *weights], ["Y"], None, None, "com.microsoft")
    node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
    a, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "AY")
    constants = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph([node], "product", [a], [y], constants)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("mlas.disable_kleidiai", "0" if kleidiai else "1")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda a: session.run(None, {"A": a})[0]


def record(name: str, multiply: Callable[[Any], Any], a: Any, expected: Any) -> None:
    multiply(a)  # The first call allocates.
    os.sched_getscheduler(0)
    y = multiply(a)
    os.sched_getscheduler(0)
    if not np.abs(y[0, : len(expected)] - expected).max() < 0.05 * np.abs(expected).max():
        sys.exit(f"the output of {name} is wrong")
    print(name)


def main() -> None:
    random = np.random.default_rng(1)
    for shape in sys.argv[1:]:
        M, K, N, block_size, level = map(int, shape.split(","))
        blocks = K // block_size
        a = random.standard_normal((M, K), np.float32)
        b = np.frombuffer(random.bytes(N * K // 2), np.uint8).reshape(N, blocks, -1)
        # BFLOAT16 holds these, as it holds the scales of a model from a 16-bit checkpoint.
        scales = random.integers(128, 256, (N, blocks)).astype(np.float32) / 2**14
        codes = np.stack([b[:8] & 15, b[:8] >> 4], -1).reshape(8, blocks, -1) - 8.0
        expected = (codes * scales[:8, :, None]).reshape(8, K) @ a[0]

        attributes = {"K": K, "N": N, "block_size": block_size, "accuracy_level": level}
        context = nbits.Context(threads=1)
        ours: Any = nbits.PreparedMatMul
        multipliers = {"nbits": ours(b, scales, context=context, **attributes)}
        if level == 4:
            multipliers["KleidiAI"] = stock({"B": b, "scales": scales}, attributes, True)
        multipliers["MLAS"] = stock({"B": b, "scales": scales}, attributes, False)
        for name, multiply in multipliers.items():
            record(f"{shape} {name}", multiply, a, expected)


if __name__ == "__main__":
    main()
