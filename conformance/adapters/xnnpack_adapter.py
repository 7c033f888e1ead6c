"""XNNPACK as a peer of `nbits bench`, from the library in ExecuTorch's wheel. Option: threads.

A product at level 4 is two of XNNPACK's nodes: one quantizes each row of A to 8 bits, and a fully
connected one multiplies. The scales of blocks are rounded to BFLOAT16, as XNNPACK's users do it.
The wheel has no header, so the declarations here are tied to one release.
"""

import ctypes
import importlib.metadata
import math
import weakref
from ctypes import c_float, c_int, c_int32, c_size_t, c_uint32, c_void_p
from typing import Any

from bench_model import Node, read_nodes, require
from nbits_adapter import Array, Bound, Run, give_up, needs, only_options, options, runner, serve

with needs():
    import numpy as np

RELEASE = "1.7.0"
SETTINGS = options(threads="1")

# These are values of xnnpack.h.
FLOAT_TYPES = {"float32": 1, "float16": 2}
QCINT8, QCINT4, QDINT8, QBINT4 = 6, 8, 9, 12
EXTERNAL_INPUT, EXTERNAL_OUTPUT = 1, 2
NO_ID = c_uint32(0xFFFFFFFF)
# XNNPACK may read this many bytes past the end of an input.
EXTRA_BYTES = 128


class ExternalValue(ctypes.Structure):
    _fields_ = [("id", c_uint32), ("data", c_void_p)]


def open_library() -> ctypes.CDLL:
    install = f"Install it with `pip install --no-deps executorch=={RELEASE}`."
    try:
        wheel = importlib.metadata.distribution("executorch")
    except ImportError:
        give_up(f"found no executorch, whose wheel has XNNPACK. {install}")
    if wheel.version != RELEASE:
        give_up(f"found executorch {wheel.version}, expected {RELEASE}. {install}")
    return ctypes.CDLL(str(wheel.locate_file("executorch/lib/libexecutorch_backend_xnnpack.so")))


def call(name: str, *arguments: Any) -> None:
    if status := getattr(XNNPACK, name)(*arguments):
        raise RuntimeError(f"{name} returned the status {status}")


def address(array: Array) -> c_void_p:
    return c_void_p(array.ctypes.data)


def dims(rows: int, columns: int) -> "ctypes.Array[c_size_t]":
    return (c_size_t * 2)(rows, columns)


def check(node: Node) -> None:
    require(node.op_type == "MatMulNBits", "MatMulNBits")
    require(node.zero_points is None, "symmetric weights")
    require(node.scales.dtype.name in FLOAT_TYPES, "FLOAT and FLOAT16")
    K, bits, block_size = (node.attributes[name] for name in ("K", "bits", "block_size"))
    if block_size >= K:
        require(bits in (4, 8), "4 or 8 bits")
        quantizes = node.attributes["accuracy_level"] == 4
        require(quantizes or node.scales.dtype == np.float32, "FLOAT at level 0")
        return
    require(node.attributes["accuracy_level"] == 4, "level 4, unless a column is one block")
    require(bits == 4, "4 bits, unless a column is one block")
    require(block_size >= 32 and K % block_size == 0, "whole blocks of 32 or more")


class Products:
    """A runtime of XNNPACK that multiplies one A by the weights of every node."""

    def __init__(self, nodes: list[Node], a: Array) -> None:
        self.a = np.empty(a.size + EXTRA_BYTES, a.dtype)[: a.size].reshape(a.shape)
        self.outputs = [np.empty((len(a), node.attributes["N"]), a.dtype) for node in nodes]
        self.borrowed: list[Array] = []  # XNNPACK keeps pointers to these.
        self.subgraph = c_void_p()
        self.runtime = c_void_p()
        externals = [self.a, *self.outputs]
        call("xnn_create_subgraph", len(externals), 0, ctypes.byref(self.subgraph))
        weakref.finalize(self, XNNPACK.xnn_delete_subgraph, self.subgraph)
        a_id = self.define_external(0, self.a, EXTERNAL_INPUT)
        for j, node in enumerate(nodes):
            y_id = self.define_external(j + 1, self.outputs[j], EXTERNAL_OUTPUT)
            rows_id = self.quantize(a_id) if node.attributes["accuracy_level"] == 4 else a_id
            operands = (rows_id, self.define_weights(node), NO_ID, y_id)
            unclamped = (c_float(-math.inf), c_float(math.inf))
            call("xnn_define_fully_connected", self.subgraph, *unclamped, *operands, 0)
        call("xnn_create_runtime_v2", self.subgraph, POOL, 0, ctypes.byref(self.runtime))
        weakref.finalize(self, XNNPACK.xnn_delete_runtime, self.runtime)
        values = (ExternalValue * len(externals))(
            *map(ExternalValue, range(len(externals)), map(address, externals))
        )
        call("xnn_reshape_runtime", self.runtime)
        call("xnn_setup_runtime_v2", self.runtime, c_size_t(len(values)), values)

    def define(self, function: str, *arguments: Any) -> c_uint32:
        value_id = c_uint32()
        call(function, self.subgraph, *arguments, ctypes.byref(value_id))
        return value_id

    def define_external(self, number: int, array: Array, flag: int) -> c_uint32:
        layout = (FLOAT_TYPES[array.dtype.name], c_size_t(2), dims(*array.shape))
        return self.define("xnn_define_tensor_value", *layout, None, number, flag)

    def quantize(self, a_id: c_uint32) -> c_uint32:
        layout = (QDINT8, c_size_t(2), c_size_t(1), dims(*self.a.shape))
        rows_id = self.define("xnn_define_dynamically_quantized_tensor_value", *layout, NO_ID, 0)
        call("xnn_define_convert", self.subgraph, a_id, rows_id, 0)
        return rows_id

    def define_weights(self, node: Node) -> c_uint32:
        K, N, bits, block_size = (node.attributes[key] for key in ("K", "N", "bits", "block_size"))
        codes = np.ascontiguousarray(node.codes.reshape(N, -1)[:, : (K * bits + 7) // 8])
        scales = node.scales.astype(np.float32)
        axes = [c_size_t(2), c_size_t(0)]  # There are two, and the first has the channels.
        if block_size < K:
            function, kind = "xnn_define_blockwise_quantized_tensor_value", (QBINT4, 8)
            scales = ((scales.view(np.uint32) + 0x8000) >> 16).astype(np.uint16)
            axes.append(c_size_t(block_size))
        else:
            function = "xnn_define_channelwise_quantized_tensor_value_v2"
            codes, kind = (codes, (QCINT4, 8)) if bits == 4 else (codes ^ 0x80, (QCINT8, 0))
        self.borrowed += [codes, scales]
        data = (dims(N, K), address(codes), NO_ID, 0)
        return self.define(
            function, c_int(kind[0]), c_int32(kind[1]), address(scales), *axes, *data
        )


def load(model: str) -> Run:
    nodes = read_nodes(model)
    for node in nodes:
        check(node)
    made: dict[tuple[int, ...], Products] = {}

    def bind(a: Array) -> Bound:
        if a.shape not in made:
            made[a.shape] = Products(nodes, a)
        products = made[a.shape]
        products.a[...] = a
        for output in products.outputs:
            output.fill(np.nan)
        return lambda: call("xnn_invoke_runtime", products.runtime), lambda: products.outputs

    return runner(bind)


if __name__ == "__main__":
    only_options("threads")
    XNNPACK = open_library()
    call("xnn_initialize", None)
    XNNPACK.pthreadpool_create.restype = c_void_p
    threads = int(SETTINGS["threads"])
    POOL = c_void_p(XNNPACK.pthreadpool_create(c_size_t(threads)) if threads > 1 else None)
    serve(load, "XNNPACK", f"of ExecuTorch {RELEASE}", SETTINGS)
