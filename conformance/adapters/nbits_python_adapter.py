"""Our own Python package, so that `nbits bench` can show what it adds to the kernels' time.

Option: threads.
"""

import functools
from collections.abc import Callable
from typing import Any

from bench_model import Node, read_nodes
from nbits_adapter import Array, Run, needs, only_options, options, serve

with needs("nbits"):
    import nbits

SETTINGS = options(threads="0")


def prepare(node: Node) -> Callable[[Array], Array]:
    operands = {"scales": node.scales, "zero_points": node.zero_points, "context": CONTEXT}
    arguments: dict[str, Any] = operands | node.attributes
    if node.op_type == "MatMulNBits":
        return nbits.PreparedMatMul(node.codes, **arguments)
    return functools.partial(nbits.gather_block_quantized, node.codes, **arguments)


def load(model: str) -> Run:
    calls = [prepare(node) for node in read_nodes(model)]

    def run(inputs: dict[str, Array]) -> list[Array]:
        (given,) = inputs.values()
        return [call(given) for call in calls]

    return run


if __name__ == "__main__":
    only_options("threads")
    CONTEXT = nbits.Context(threads=int(SETTINGS["threads"]))
    serve(load, "the Python package nbits", nbits.__version__, SETTINGS)
