// A MatMulNBits or a GatherBlockQuantized of ONNX Runtime's graph, as our validator takes it.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_QUANTIZED_NODE_H_
#define NBITS_BINDINGS_ONNXRUNTIME_QUANTIZED_NODE_H_

#include "bindings/onnxruntime/ort_graph.h"
#include "schema/matmul_nbits.h"

namespace nbits::onnxruntime {

// Returns null unless the node has one of the two operators, and no other provider has taken it.
const OperatorSchema* SchemaOf(GraphNode node);

// Returns the node's attributes and the types of its inputs. The error says why we leave the node:
// it is not valid in the onnxruntime dialect, or there is no kernel for it.
Result<Node> ReadQuantizedNode(GraphNode node, const OperatorSchema& schema);

// Returns whether this input of MatMulNBits goes into the prepared weights.
constexpr bool IsWeight(size_t slot) { return slot >= matmul::kB && slot <= matmul::kGIdx; }

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_QUANTIZED_NODE_H_
