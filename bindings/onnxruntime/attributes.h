// Attributes that the plug-in does not know.
//
// ONNX Runtime fills in every default before a provider sees a node. So an attribute that a later
// release adds appears on the nodes of old models too. Its default has to keep what those models
// mean, and is harmless. Any other value may change the result.
//
// No function tells the defaults. We learn them by opening a session on a probe, which is a model
// of one node that lacks the attribute, and looking at what the provider of that session is
// offered.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_ATTRIBUTES_H_
#define NBITS_BINDINGS_ONNXRUNTIME_ATTRIBUTES_H_

#include <string_view>
#include <vector>

#include "base/result.h"
#include "bindings/onnxruntime/ort_graph.h"

namespace nbits::onnxruntime {

// Refuses a node that has an attribute beyond `known`, unless that has its default.
Status CheckAttributes(GraphNode node, const std::vector<std::string_view>& known);

// Returns whether the node has this operator, and no attribute that differs from its default.
inline bool IsPlain(GraphNode node, std::string_view op_type, std::string_view domain = "") {
  return Is(node, op_type, domain) && CheckAttributes(node, {});
}

// The provider calls this on each graph. It returns true if the graph is a probe, from which the
// provider must take nothing.
bool ReadIfProbe(Ort::ConstGraph graph);

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_ATTRIBUTES_H_
