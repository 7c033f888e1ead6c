"""llama.cpp's CPU backend as a peer of `nbits bench`.

Option: threads. It loads libggml-cpu.so from this Python's own lib directory, where
`tools/runtimes peers` builds it.

The weights become Q4_0, Q4_1 or Q8_0, whose blocks have 32 codes and a FLOAT16 scale. Like
llama.cpp itself, this puts them into the first of the CPU's repacking buffers that takes them.
"""

import ctypes
import itertools
import sys
import weakref
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_void_p
from typing import Any

from bench_model import Node, read_nodes, require
from nbits_adapter import Array, Bound, Run, give_up, needs, only_options, options, runner, serve

with needs():
    import numpy as np

SETTINGS = options(threads="1")

# These are values and structs of ggml.h.
TYPES = {"float32": 0, "float16": 1, "int32": 26}
Q4_0, Q4_1, Q8_0 = 2, 3, 8
BLOCK = 32


class InitParams(ctypes.Structure):
    _fields_ = [("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool)]


class ThreadpoolParams(ctypes.Structure):
    _fields_ = [
        ("cpumask", c_bool * 512),
        ("n_threads", c_int),
        ("prio", c_int),
        ("poll", c_uint32),
        ("strict_cpu", c_bool),
        ("paused", c_bool),
    ]


class Pointer(c_void_p):
    """ctypes would turn a plain c_void_p result into an int, and later pass that in 32 bits."""


def call(name: str, *arguments: Any, result: Any = Pointer) -> Any:
    function = getattr(GGML, f"ggml_{name}")
    function.restype = result
    return function(*arguments)


def start_backend() -> Pointer:
    backend: Pointer = call("backend_cpu_init")
    threads = int(SETTINGS["threads"])
    # With the highest level of polling, idle threads spin between calls as ours do.
    pool = call("threadpool_new", ctypes.byref(ThreadpoolParams(n_threads=threads, poll=100)))
    call("backend_cpu_set_n_threads", backend, threads, result=None)
    call("backend_cpu_set_threadpool", backend, pool, result=None)
    return backend


def buffer_types() -> list[Pointer]:
    """Lists the repacking buffer types, best first, and then the plain one."""
    name = b"ggml_backend_dev_get_extra_bufts"
    address = call("backend_reg_get_proc_address", call("backend_cpu_reg"), name).value
    list_extra = ctypes.CFUNCTYPE(ctypes.POINTER(Pointer), Pointer)(address)
    extra = list_extra(call("backend_get_device", BACKEND))
    return [*itertools.takewhile(bool, extra), call("backend_cpu_buffer_type")]


def row_length(node: Node) -> int:
    if node.op_type == "MatMulNBits":
        return node.attributes["K"]
    return int(node.codes.shape[-1]) * 8 // node.attributes["bits"]


def check(node: Node) -> None:
    require(node.codes.dtype == np.uint8 and node.attributes["bits"] in (4, 8), "4 or 8 bits")
    require(node.scales.dtype.name in TYPES, "FLOAT and FLOAT16")
    require(node.zero_points is None or node.attributes["bits"] == 4, "symmetric 8-bit weights")
    whole = row_length(node) % BLOCK == 0 and node.attributes["block_size"] >= BLOCK
    require(whole, "whole blocks of 32")
    if node.op_type == "MatMulNBits":
        require(node.attributes["accuracy_level"] == 4, "level 4")
    else:
        # A product has a tolerance that covers the rounding of its scales, but a lookup has none.
        exact = node.zero_points is None and (node.scales.astype(np.float16) == node.scales).all()
        require(exact, "symmetric tables whose scales are exact in FLOAT16")


def block_type(node: Node) -> int:
    return Q8_0 if node.attributes["bits"] == 8 else Q4_0 if node.zero_points is None else Q4_1


def to_blocks(node: Node) -> Array:
    """Returns the bytes of the node's weights in its block type."""
    rows, blocks, bits = len(node.codes), row_length(node) // BLOCK, node.attributes["bits"]
    codes = node.codes.reshape(rows, -1)[:, : blocks * 4 * bits].reshape(rows, blocks, 4 * bits)
    own_block = np.arange(blocks) * BLOCK // node.attributes["block_size"]
    scales = node.scales.reshape(rows, -1)[:, own_block].astype(np.float32)
    header = [scales]
    if (zero_points := node.zero_points) is not None:
        if zero_points.dtype == np.uint8:
            zero_points = np.stack([zero_points & 15, zero_points >> 4], axis=-1)
        header.append(-scales * zero_points.reshape(rows, -1)[:, own_block])
    if bits == 8:
        codes = codes ^ 0x80
    else:
        # Byte i holds the codes 2i and 2i + 1 in ONNX, and the codes i and i + 16 in ggml.
        first, second = (codes.view(np.uint64)[..., i].copy().view(np.uint8) for i in (0, 1))
        even, odd = first & 15 | second << 4, first >> 4 | second & 0xF0
        codes = (odd.astype(np.uint16) << 8 | even).view(np.uint8).reshape(codes.shape)
    halves = np.ascontiguousarray(np.stack(header, axis=-1), np.float16)
    return np.concatenate([halves.view(np.uint8), codes], axis=-1)


def new_tensor(context: Pointer, kind: int, *shape: int) -> Any:
    # ggml lists the innermost dimension first.
    return call("new_tensor", context, kind, len(shape), (c_int64 * len(shape))(*shape[::-1]))


def copy(direction: str, tensor: Pointer, array: Array) -> None:
    """Copies the array into the tensor for "set", and the tensor into the array for "get"."""
    span = (c_void_p(array.ctypes.data), c_size_t(0), c_size_t(array.nbytes))
    call(f"backend_tensor_{direction}", tensor, *span, result=None)


class Graph:
    """A graph of ggml that applies every node to one input, with weights in one buffer type."""

    def __init__(self, nodes: list[Node], given: Array, buffer_type: Pointer) -> None:
        capacity = c_size_t(4 * len(nodes) + 8)
        weights_context, context = self.new_context(capacity), self.new_context(capacity)
        graph = call("new_graph_custom", context, capacity, c_bool(False))
        self.input = new_tensor(context, TYPES[given.dtype.name], *given.shape)
        self.outputs: list[tuple[Pointer, Array]] = []
        weights, operations = [], []
        for node in nodes:
            shape = (len(node.codes), row_length(node))
            weights.append(new_tensor(weights_context, block_type(node), *shape))
            # Both operations give FLOAT, and the product also needs it.
            operand, half = self.input, node.scales.dtype == np.float16
            if node.op_type == "MatMulNBits":
                operand = call("cast", context, operand, TYPES["float32"]) if half else operand
                output, width = call("mul_mat", context, weights[-1], operand), shape[0]
            else:
                output, width = call("get_rows", context, weights[-1], operand), shape[1]
            operations.append(output)
            output = call("cast", context, output, TYPES["float16"]) if half else output
            call("build_forward_expand", graph, output, result=None)
            self.outputs.append((output, np.empty((len(given), width), node.scales.dtype)))

        self.allocate(weights_context, buffer_type)
        self.supported = call("backend_supports_op", BACKEND, operations[0], result=c_bool)
        if not self.supported:
            return
        self.allocate(context, call("backend_cpu_buffer_type"))
        for tensor, node in zip(weights, nodes, strict=True):
            copy("set", tensor, to_blocks(node))
        self.plan = call("backend_graph_plan_create", BACKEND, graph)
        weakref.finalize(self, call, "backend_graph_plan_free", BACKEND, self.plan, result=None)

    def new_context(self, capacity: c_size_t) -> Any:
        size = capacity.value * call("tensor_overhead", result=c_size_t)
        size += call("graph_overhead_custom", capacity, c_bool(False), result=c_size_t)
        context = call("init", InitParams(mem_size=size, no_alloc=True))
        weakref.finalize(self, call, "free", context, result=None)
        return context

    def allocate(self, context: Pointer, buffer_type: Pointer) -> None:
        if not (buffer := call("backend_alloc_ctx_tensors_from_buft", context, buffer_type)):
            raise MemoryError("ggml cannot allocate the tensors")
        weakref.finalize(self, call, "backend_buffer_free", buffer, result=None)

    def compute(self) -> None:
        if status := GGML.ggml_backend_graph_plan_compute(BACKEND, self.plan):
            raise RuntimeError(f"ggml returned the status {status}")

    def read_outputs(self) -> list[Array]:
        for tensor, array in self.outputs:
            copy("get", tensor, array)
        return [array for _, array in self.outputs]


def load(model: str) -> Run:
    nodes = read_nodes(model)
    for node in nodes:
        check(node)
    made: dict[tuple[int, ...], Graph] = {}

    def bind(given: Array) -> Bound:
        given = given.astype(np.int32) if given.dtype == np.int64 else given
        if given.shape not in made:
            attempts = (Graph(nodes, given, buffer_type) for buffer_type in buffer_types())
            made[given.shape] = next(graph for graph in attempts if graph.supported)
        graph = made[given.shape]
        copy("set", graph.input, given)
        return graph.compute, graph.read_outputs

    return runner(bind)


if __name__ == "__main__":
    only_options("threads")
    try:
        GGML = ctypes.CDLL(f"{sys.prefix}/lib/libggml-cpu.so")
    except OSError as error:
        give_up(f"{error}. In a checkout of nbits, `tools/runtimes peers` builds it.")
    BACKEND = start_backend()
    serve(load, "llama.cpp", f"with ggml {call('version', result=c_char_p).decode()}", SETTINGS)
