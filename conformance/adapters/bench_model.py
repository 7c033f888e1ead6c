"""Reads the models of `nbits bench`, for libraries that take no ONNX.

Such a model is a row of like nodes with constant weights, which all read the model's one input.
"""

from dataclasses import dataclass

from nbits_adapter import Array, needs

with needs():
    import onnx


@dataclass
class Node:
    op_type: str
    attributes: dict[str, int]
    codes: Array  # This is B, or the table of GatherBlockQuantized.
    scales: Array
    zero_points: "Array | None"


def require(condition: object, wanted: str) -> None:
    """Refuses the model unless the condition holds."""
    if not condition:
        raise NotImplementedError(f"it takes only {wanted}")


def read_nodes(path: str) -> list[Node]:
    graph = onnx.load(path).graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        weights = [name for name in node.input if name and name != graph.input[0].name]
        require(node.domain == "com.microsoft", "quantized nodes")
        require(set(weights) <= constants.keys(), "constant weights")
        require(len(weights) >= 2 and len(node.input) <= 4, "codes, scales and zero points")
        codes, scales, *rest = (onnx.numpy_helper.to_array(constants[name]) for name in weights)
        attributes = {attribute.name: attribute.i for attribute in node.attribute}
        nodes.append(Node(node.op_type, attributes, codes, scales, rest[0] if rest else None))
    return nodes
