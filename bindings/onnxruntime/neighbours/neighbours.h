// A neighbour is a FLOAT operator, or a pattern of several, that sits between the quantized
// products of a transformer. Run as a step of the same fused node, it saves passes over memory.
//
// Each function returns the match that is built around a node, if there is one.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_NEIGHBOURS_NEIGHBOURS_H_
#define NBITS_BINDINGS_ONNXRUNTIME_NEIGHBOURS_NEIGHBOURS_H_

#include <optional>

#include "bindings/onnxruntime/step.h"

namespace nbits::onnxruntime {

// Matches a Gelu, or a Sigmoid that multiplies its own input, with the Mul of a gated unit after
// it.
std::optional<Match> MatchActivation(GraphNode node);

// Matches a normalization along the last axis, with the Add of a residual before it.
std::optional<Match> MatchNormalization(GraphNode node);

// Matches attention that is spelt with standard operators. `node` is the Reshape that joins the
// heads.
std::optional<Match> MatchSpeltAttention(GraphNode node);

std::optional<Match> MatchGroupQueryAttention(GraphNode node);

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_NEIGHBOURS_NEIGHBOURS_H_
