// Shape inference, bias fusion and the gradient on any graph.

#include <onnx/onnx_pb.h>
#include <onnx/shape_inference/implementation.h>

#include "fuzz/model_use.h"
#include "fuzz/target.h"
#include "graph/analysis.h"
#include "graph/fusion.h"
#include "graph/model_file.h"
#include "graph/onnx_schemas.h"

namespace nbits::fuzz {
namespace {

// Reading a model runs inference in another process, where no finding would be seen. So our own
// part of it runs here too, without the other operators.
void InferOurNodes(onnx::ModelProto model) {
  graph::RegisterOnnxSchemas();
  model.clear_functions();
  auto& nodes = *model.mutable_graph()->mutable_node();
  nodes.erase(
      std::remove_if(nodes.begin(), nodes.end(),
                     [](const auto& node) { return node.domain() != graph::kMicrosoftDomain; }),
      nodes.end());
  try {
    onnx::shape_inference::InferShapes(model);
  } catch (const std::runtime_error& error) {
    Require(*error.what() != '\0');
  }
}

int CountValid(const graph::Model& model) {
  int valid = 0;
  graph::ForEachQuantizedNode(model, 1, [&](const graph::QuantizedNode& found) {
    if (!found.description) return;
    ++valid;
    if (const auto backward = found.op.gradient(*found.operands))
      Require(graph::SerializeModel(*backward));
  });
  return valid;
}

}  // namespace

void Try(Bytes input) {
  const auto model = graph::ParseModel(input);
  if (!model) return;
  onnx::ModelProto proto;
  Require(proto.ParseFromArray(input.data(), static_cast<int>(input.size())));
  InferOurNodes(proto);
  if (CountValid(*model) == 0) return;

  const int nodes = proto.graph().node_size();
  const auto count = graph::FuseBias(proto);
  if (!count || count->fused == 0) return;
  Require(nodes - proto.graph().node_size() <= count->fused && count->fused <= count->candidates);
  InspectAndRun(Require(graph::ParseModel(AsBytes(proto.SerializeAsString()))));
}

}  // namespace nbits::fuzz
