#include "conformance/quality/digests.h"

#include "base/random.h"

namespace nbits::conformance {
namespace {

uint64_t HashTensor(const Tensor& tensor, uint64_t hash) {
  return Hash(tensor.bytes, Hash(AsBytes(Name(tensor.type) + ToString(tensor.dims)), hash));
}

uint64_t HashNames(const std::vector<graph::Value>& values, uint64_t hash) {
  for (const graph::Value& value : values) {
    hash = Hash(AsBytes(Format("{} {};", value.name, value.declared.type.ToString())), hash);
  }
  return hash;
}

Result<uint64_t> HashNodes(const graph::Graph& graph, uint64_t hash) {
  hash = HashNames(graph.inputs, HashNames(graph.outputs, HashNames(graph.initializers, hash)));
  for (const graph::GraphNode& node : graph.nodes) {
    std::string text = Format("{}.{}({}) {}", node.domain, node.op_type, Join(node.inputs, ","),
                              Join(node.outputs, ","));
    for (const auto& [name, value, type] : node.attributes)
      text += Format(" {}:{}={}", name, type, value);
    for (const auto& [name, source, type] : node.references)
      text += Format(" {}:{}=@{}", name, type, source);
    hash = Hash(AsBytes(text), hash);
    if (node.constant) hash = HashTensor(NBITS_TRY(node.constant->load()), hash);
    for (const graph::Graph& subgraph : node.subgraphs) {
      hash = NBITS_TRY(HashNodes(subgraph, hash));
      for (const graph::Value& value : subgraph.initializers) {
        hash = HashTensor(NBITS_TRY(value.load()), hash);
      }
    }
  }
  return hash;
}

struct Digest {
  uint64_t data = 0;
  uint64_t nodes = 0;
};

}  // namespace

Result<std::map<std::string, std::string>> DigestLines(const Suite& suite) {
  std::map<std::string, Digest> digests;
  for (const Entry& entry : suite) {
    const Case c = NBITS_TRY(entry.make());
    auto& [hash, nodes] = digests[c.info.group];
    nodes =
        NBITS_TRY(HashNodes(c.model.graph, Hash(AsBytes(std::to_string(c.model.opset)), nodes)));
    for (const graph::Function& function : c.model.functions) {
      nodes = NBITS_TRY(HashNodes(function.body, nodes));
    }
    hash = Hash(AsBytes(c.info.id), hash);
    for (const graph::Value& value : c.model.graph.initializers) {
      hash = value.declared.encoded ? Hash(*value.declared.encoded->payload, hash)
                                    : HashTensor(NBITS_TRY(value.load()), hash);
    }
    for (const DataSet& data : c.data_sets) {
      for (const graph::NamedTensor& input : data.inputs) hash = HashTensor(input.tensor, hash);
      for (const auto& [output, tolerance] : data.expected) {
        hash = HashTensor(tolerance.value_or(Tensor{}), HashTensor(output.tensor, hash));
      }
    }
  }
  std::map<std::string, std::string> lines;
  for (const auto& [group, digest] : digests) {
    lines[group] = Format("{:016x} {:016x} {}\n", digest.data, digest.nodes, group);
  }
  return lines;
}

}  // namespace nbits::conformance
