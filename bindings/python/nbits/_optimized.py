"""The optimized kernels."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from ctypes import CDLL, c_void_p
from typing import TYPE_CHECKING

from ._arrays import Array, Operand
from ._library import Options, ensure, library
from ._node import (
    GATHER,
    MATMUL,
    UNKNOWN,
    GatherAttributes,
    MatMulAttributes,
    Node,
    arrays_of,
    bind,
    layouts_of,
    node_for,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Handle:
    """An nbits_context. Its threads exist only in the process that made it."""

    def __init__(self, options: Options) -> None:
        self.pointer = c_void_p()
        self.process = os.getpid()
        self.lock = threading.Lock()
        ensure(library.nbits_context_create(options, self.pointer))

    # The defaults keep what this needs alive while the interpreter shuts down.
    def __del__(self, c: CDLL = library, getpid: Callable[[], int] = os.getpid) -> None:
        if self.process == getpid():
            c.nbits_context_destroy(self.pointer)


class _Weights(c_void_p):
    """An nbits_weights, which is destroyed with this pointer."""

    def __del__(self, c: CDLL = library) -> None:
        c.nbits_weights_destroy(self)


class Context:
    """An instruction set, threads and scratch memory. Calls that share a context take turns.

    By default it has the best instruction set and a thread for each CPU. A call that is given no
    context uses such a one, which belongs to the calling thread.
    """

    def __init__(self, *, threads: int = 0, isa: str | None = None) -> None:
        self._options = Options(None if isa is None else isa.encode(), threads)
        if self._options.threads != threads:
            raise ValueError(f"threads is {threads}, expected a 32-bit integer")
        self._made = _Handle(self._options)

    @property
    def isa(self) -> str:
        return str(library.nbits_context_isa(self._made.pointer).decode())

    def _handle(self) -> _Handle:
        if self._made.process != os.getpid():  # This process is a fork.
            self._made = _Handle(self._options)
        return self._made


_own = threading.local()


def _handle(context: Context | None) -> _Handle:
    if context is None:
        if not hasattr(_own, "context"):
            _own.context = Context()
        context = _own.context
    return context._handle()


def _run(node: Node, context: Context | None) -> Array:
    output = node.new_output()
    handle = _handle(context)
    with handle.lock:
        ensure(library.nbits_run(handle.pointer, node.struct, output.ctypes.data, output.nbytes))
    return output


def matmul_nbits(
    A: Operand,
    B: Operand,
    scales: Operand,
    zero_points: Operand = None,
    g_idx: Operand = None,
    bias: Operand = None,
    *,
    context: Context | None = None,
    **attributes: Unpack[MatMulAttributes],
) -> Array:
    """Returns A x W + bias, where W is B dequantized. It reads the operands where they lie."""
    node, _arrays = bind(MATMUL, attributes, A, B, scales, zero_points, g_idx, bias)
    return _run(node, context)


def gather_block_quantized(
    data: Operand,
    indices: Operand,
    scales: Operand,
    zero_points: Operand = None,
    *,
    context: Context | None = None,
    **attributes: Unpack[GatherAttributes],
) -> Array:
    """Returns the slices of the table `data` that the indices select, dequantized."""
    node, _arrays = bind(GATHER, attributes, data, indices, scales, zero_points)
    return _run(node, context)


class PreparedMatMul:
    """A packed copy of the weights of MatMulNBits. Call it with A and any bias, from any thread."""

    def __init__(
        self,
        B: Operand,
        scales: Operand,
        zero_points: Operand = None,
        g_idx: Operand = None,
        *,
        context: Context | None = None,
        **attributes: Unpack[MatMulAttributes],
    ) -> None:
        weights = arrays_of(B, scales, zero_points, g_idx)
        self._layouts = layouts_of(weights)
        self._attributes = attributes
        self._context = context
        self._weights = _Weights()
        node = node_for(MATMUL, attributes, [UNKNOWN, *self._layouts])
        node.point_at([None, *weights])
        handle = _handle(context)
        with handle.lock:
            ensure(library.nbits_prepare(handle.pointer, node.struct, self._weights))

    def __call__(self, A: Operand, bias: Operand = None) -> Array:
        a, addend = given = arrays_of(A, bias)
        a_layout, bias_layout = layouts_of(given)
        node = node_for(MATMUL, self._attributes, [a_layout, *self._layouts, bias_layout])
        node.point_at([a, *(None for _ in self._layouts), addend])
        a_tensor, bias_tensor = node.tensors[0], node.tensors[-1]
        y = node.new_output()
        handle = _handle(self._context)
        with handle.lock:
            ensure(
                library.nbits_run_prepared(
                    handle.pointer, self._weights, a_tensor, bias_tensor, y.ctypes.data, y.nbytes
                )
            )
        return y
