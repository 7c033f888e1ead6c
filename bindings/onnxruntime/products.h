// Products with constant weights, in either spelling, each with the bias that is added to it.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_PRODUCTS_H_
#define NBITS_BINDINGS_ONNXRUNTIME_PRODUCTS_H_

#include "bindings/onnxruntime/settings.h"
#include "bindings/onnxruntime/step.h"

namespace nbits::onnxruntime {

// Returns whether every weight of a MatMulNBits is constant.
bool HasConstantWeights(GraphNode node);

// `read` is what ReadQuantizedNode made of this MatMulNBits, whose weights are constant.
Match MatchMatMulNBits(GraphNode node, const Node& read);

// Returns whether the node multiplies by the output of a DequantizeLinear. It is a MatMul, or the
// Gemm that ONNX Runtime makes of a MatMul and an Add.
bool IsDequantizeForm(GraphNode node);

// The error says why we leave this node of the DequantizeLinear form.
Result<Match> MatchDequantizeForm(GraphNode node, const Settings& settings);

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_PRODUCTS_H_
