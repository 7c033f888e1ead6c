"""Times forms of the onnxruntime dialect from Python, beside ONNX Runtime, on one thread.

The table and the weights are 2048 x 2048, of 4 bits in blocks of 32. ONNX Runtime has them as
initializers, and its output is compared with ours before either is timed.
"""

import functools
import os
import timeit
from collections.abc import Callable, Iterator
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

import nbits

Array = NDArray[Any]
Call = Callable[[], Array]

SIDE, BLOCK = 2048, 32
CONTEXT = nbits.Context(threads=1)
RANDOM = np.random.default_rng(1)


def session(op: str, inputs: list[Array | None], fed: int, **attributes: int) -> Call:
    """Returns a call of ONNX Runtime. Every input but the one in the slot `fed` is a constant."""
    given = {f"x{i}": x for i, x in enumerate(inputs) if x is not None}
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    value = given.pop(names[fed])
    element = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(op, names, ["y"], domain="com.microsoft", **attributes)],
        op,
        [onnx.helper.make_tensor_value_info(names[fed], element, value.shape)],
        [onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(x, name) for name, x in given.items()],
    )
    opsets = [onnx.helper.make_opsetid("", 21), onnx.helper.make_opsetid("com.microsoft", 1)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    runtime = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda: runtime.run(None, {names[fed]: value})[0]


def gathers() -> Iterator[tuple[str, Call, Call]]:
    codes = RANDOM.integers(0, 256, (SIDE, SIDE // 2), np.uint8)
    packed = nbits.Packed(codes, ml_dtypes.int4, (SIDE, SIDE))
    indices = RANDOM.integers(0, SIDE, 128)
    scales = RANDOM.random((SIDE, SIDE // BLOCK), np.float32)
    for name, data, axis in ("UINT8", codes, 0), ("INT4", packed, 0), ("INT4", packed, 1):
        attributes: Any = {"block_size": BLOCK, "gather_axis": axis}
        array = data.unpacked() if isinstance(data, nbits.Packed) else data
        yield (
            f"128 slices of {name} along axis {axis}",
            functools.partial(
                nbits.gather_block_quantized, data, indices, scales, context=CONTEXT, **attributes
            ),
            session("GatherBlockQuantized", [array, indices, scales], 1, **attributes),
        )


def products() -> Iterator[tuple[str, Call, Call]]:
    B = RANDOM.integers(0, 256, (SIDE, SIDE // BLOCK, BLOCK // 2), np.uint8)
    scales = RANDOM.random((SIDE, SIDE // BLOCK), np.float32)
    equal = (RANDOM.permutation(SIDE) // BLOCK).astype(np.int32)
    unequal = RANDOM.integers(0, SIDE // BLOCK, SIDE, np.int32)
    sizes: Any = {"K": SIDE, "N": SIDE, "block_size": BLOCK}
    for name, g_idx in ("equal", equal), ("unequal", unequal):
        prepared = nbits.PreparedMatMul(B, scales, None, g_idx, context=CONTEXT, **sizes)
        for M in 1, 128:
            A = RANDOM.standard_normal((M, SIDE), np.float32)
            inputs = [A, B, scales, None, g_idx]
            theirs = session("MatMulNBits", inputs, 0, **sizes)
            direct = functools.partial(nbits.matmul_nbits, *inputs, context=CONTEXT, **sizes)
            yield f"g_idx, {name} groups, M = {M}, prepared", functools.partial(prepared, A), theirs
            yield f"g_idx, {name} groups, M = {M}, not prepared", direct, theirs


def microseconds(call: Call) -> float:
    return min(timeit.repeat(call, number=1, repeat=30)) * 1e6


if __name__ == "__main__":
    for name, ours, theirs in (*gathers(), *products()):
        np.testing.assert_allclose(ours(), theirs(), atol=0.01)
        print(f"{name}: {microseconds(ours):.0f} us, ONNX Runtime {microseconds(theirs):.0f} us")
