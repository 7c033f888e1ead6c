// From ONNX's ModelProto to our Model.

#ifndef NBITS_GRAPH_MODEL_PROTO_H_
#define NBITS_GRAPH_MODEL_PROTO_H_

#include <onnx/onnx_pb.h>

#include <memory>
#include <vector>

#include "graph/model_file.h"

namespace nbits::graph {

// The result has its nodes in topological order, whatever order the file has.
Result<std::shared_ptr<onnx::ModelProto>> ReadModelProto(const Path& path);

// The result shares `proto`, and has its nodes and subgraphs in the same order. `path` is the file
// that it came from, if any, for external data.
Result<Model> DecodeModel(const std::shared_ptr<const onnx::ModelProto>& proto, const Path& path,
                          Types types);

// Returns them in the order of GraphNode::subgraphs.
std::vector<onnx::GraphProto*> MutableSubgraphs(onnx::NodeProto& node);

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_MODEL_PROTO_H_
