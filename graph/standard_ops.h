// The few standard operators that surround the quantized ones.

#ifndef NBITS_GRAPH_STANDARD_OPS_H_
#define NBITS_GRAPH_STANDARD_OPS_H_

#include <span>

#include "graph/model.h"

namespace nbits::graph {

// Returns whether RunStandard computes the node. It takes:
//
//   Add, Mul  with broadcasting, on the three floating types. Each result is rounded once.
//   Relu      on those types.
//   Cast      from UINT8 or one of those types to one of those types.
//   Gather    along axis 0, of a tensor whose elements are whole bytes.
bool IsStandard(const GraphNode& node);
Result<Tensor> RunStandard(const GraphNode& node, std::span<const Tensor> inputs);

// Returns the element of a tensor of shape `from` that broadcasting puts at `index` in shape `to`.
int64_t BroadcastIndex(const Dims& from, const Dims& to, int64_t index);

// Shares the bytes of `data`. `node` supplies the attribute allowzero.
Result<Tensor> Reshape(const GraphNode& node, const Tensor& data, const Tensor& shape);

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_STANDARD_OPS_H_
