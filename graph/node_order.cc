#include "graph/node_order.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/model_proto.h"

namespace nbits::graph {
namespace {

using Names = std::vector<std::string_view>;
using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

Names Sort(onnx::GraphProto& graph);

// Moves the sources of each node in front of it. The search is depth-first, with a stack of its
// own, since a chain of nodes can be longer than the call stack allows.
void Reorder(Nodes& nodes, std::vector<std::vector<int>> sources) {
  std::vector<onnx::NodeProto*> sorted;
  std::vector<bool> reached(nodes.size());
  std::vector<int> path;
  const auto reach = [&](int node) {
    if (!reached[node]) path.push_back(node);
    reached[node] = true;
  };
  for (int start = 0; start < nodes.size(); ++start) {
    reach(start);
    while (!path.empty()) {
      if (std::vector<int>& left = sources[path.back()]; left.empty()) {
        sorted.push_back(nodes.Mutable(path.back()));
        path.pop_back();
      } else {
        reach(left.back());
        left.pop_back();
      }
    }
  }
  std::ranges::copy(sorted, nodes.pointer_begin());
}

// Sorts the nodes and their subgraphs. `given` names the values that need no node. Returns what the
// nodes and `outputs` read from an enclosing graph.
Names Sort(Nodes& nodes, const std::unordered_set<std::string_view>& given, const Names& outputs) {
  std::unordered_map<std::string_view, int> producers;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].output()) producers.try_emplace(name, i);
  }
  Names outer;
  const auto sources_of = [&](const Names& reads) {
    std::vector<int> sources;
    for (const std::string_view name : reads) {
      if (name.empty() || given.contains(name)) continue;
      const auto producer = producers.find(name);
      producer == producers.end() ? outer.push_back(name) : sources.push_back(producer->second);
    }
    return sources;
  };
  std::vector<std::vector<int>> sources;
  for (onnx::NodeProto& node : nodes) {
    Names reads(node.input().begin(), node.input().end());
    for (onnx::GraphProto* subgraph : MutableSubgraphs(node)) reads.append_range(Sort(*subgraph));
    sources.push_back(sources_of(reads));
  }
  sources_of(outputs);
  Reorder(nodes, std::move(sources));
  return outer;
}

Names Sort(onnx::GraphProto& graph) {
  std::unordered_set<std::string_view> given;
  for (const auto& input : graph.input()) given.insert(input.name());
  for (const auto& tensor : graph.initializer()) given.insert(tensor.name());
  for (const auto& tensor : graph.sparse_initializer()) given.insert(tensor.values().name());
  Names outputs;
  for (const auto& output : graph.output()) outputs.push_back(output.name());
  return Sort(*graph.mutable_node(), given, outputs);
}

}  // namespace

void SortNodes(onnx::ModelProto& model) {
  Sort(*model.mutable_graph());
  for (onnx::FunctionProto& function : *model.mutable_functions()) {
    Sort(*function.mutable_node(), {function.input().begin(), function.input().end()}, {});
  }
}

}  // namespace nbits::graph
