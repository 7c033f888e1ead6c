#include "graph/fusion.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <system_error>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "graph/analysis.h"
#include "graph/model_proto.h"
#include "graph/node_order.h"
#include "graph/tensor_proto.h"
#include "schema/matmul_nbits.h"

namespace nbits::graph {
namespace {

// A MatMulNBits and the Add that it can take over, by their indices among the nodes of a graph.
struct Pair {
  int matmul;
  int add;
  std::string bias;
  TensorType bias_type;
  bool computed_bias;
  int uses = 1;  // The pairs in a function are used once by each call.
};
// This maps a graph and the index of a MatMulNBits to its pair, if every use of the node has one.
using Pairs = std::map<const Graph*, std::map<size_t, std::optional<Pair>>>;

// For each value of a graph, the nodes that read it, once for each time. A graph output is a null.
using Readers = std::unordered_map<std::string_view, std::vector<const GraphNode*>>;

Readers FindReaders(const Graph& graph) {
  Readers readers;
  for (const GraphNode& node : graph.nodes) {
    ForEachRead(node, [&](const std::string& name) { readers[name].push_back(&node); });
  }
  for (const Value& output : graph.outputs) readers[output.name].push_back(nullptr);
  return readers;
}

std::optional<Pair> Match(const QuantizedNode& matmul, Readers& readers) {
  const GraphNode& node = matmul.graph.nodes[matmul.index];
  const bool has_bias = node.inputs.size() > matmul::kBias && !node.inputs[matmul::kBias].empty();
  if (!matmul.description || has_bias) return std::nullopt;
  const std::string& product = node.outputs[0];
  const GraphNode* add = readers[product].size() == 1 ? readers[product][0] : nullptr;
  if (!add || add < &node || !add->Is("Add") || add->inputs.size() != 2 ||
      add->outputs.size() != 1 || !add->attributes.empty()) {
    return std::nullopt;
  }
  const std::string& addend = add->inputs[add->inputs[0] == product ? 1 : 0];
  const Knowledge* known = matmul.scope.Find(addend);
  const MatMulFormat format = InferMatMul(*matmul.operands)->format;
  const TensorType type = {format.type, Shape{format.N}};
  if (!known || format.type == ElementType::kUnknown || known->declared.type != type) {
    return std::nullopt;
  }
  // A function cannot declare the shape of a computed bias in a way that runtimes heed.
  const bool computed = !known->tensor || known->replaceable;
  if (computed && matmul.in_function) return std::nullopt;
  return Pair{static_cast<int>(matmul.index), static_cast<int>(add - matmul.graph.nodes.data()),
              addend, type, computed};
}

// Rewrites the messages of graphs and functions, which have nodes and value_info alike.
struct Rewriter {
  const Pairs& pairs;
  int fused = 0;

  using Types = std::map<std::string, TensorType>;

  // Returns the computed biases that come from outside this graph.
  template <class Proto>
  Types Rewrite(const Graph& graph, Proto& proto) {
    Types biases;
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      const auto subgraphs = MutableSubgraphs(*proto.mutable_node(i));
      for (size_t j = 0; j < subgraphs.size(); ++j) {
        biases.merge(Rewrite(graph.nodes[i].subgraphs[j], *subgraphs[j]));
      }
    }
    if (pairs.contains(&graph)) biases.merge(Fuse(pairs.at(&graph), proto));
    if constexpr (std::is_same_v<Proto, onnx::GraphProto>) {
      for (const GraphNode& node : graph.nodes) {
        for (const std::string& name : node.outputs) {
          if (const auto bias = biases.extract(name)) Declare(name, bias.mapped(), proto);
        }
      }
    }
    return biases;
  }

  // ONNX Runtime refuses a bias unless it knows its shape, and infers less than we do.
  static void Declare(const std::string& name, const TensorType& type, onnx::GraphProto& proto) {
    bool declared = false;
    for (auto* infos : {proto.mutable_output(), proto.mutable_value_info()}) {
      for (onnx::ValueInfoProto& info : *infos) {
        if (info.name() != name) continue;
        *info.mutable_type() = EncodeType(type);
        declared = true;
      }
    }
    if (declared) return;
    onnx::ValueInfoProto& info = *proto.add_value_info();
    info.set_name(name);
    *info.mutable_type() = EncodeType(type);
  }

  // The fused node takes the place of the Add, by when the bias has been computed too.
  template <class Proto>
  Types Fuse(const Pairs::mapped_type& candidates, Proto& proto) {
    Types biases;
    std::set<const onnx::NodeProto*> adds;
    std::set<int> taken;
    std::set<std::string> products;
    for (const auto& [index, pair] : candidates) {
      // An Add of two products can take only one of them.
      if (!pair || !taken.insert(pair->add).second) continue;
      onnx::NodeProto& node = *proto.mutable_node(pair->matmul);
      products.insert(node.output(0));
      while (node.input_size() <= static_cast<int>(matmul::kBias)) node.add_input("");
      node.set_input(matmul::kBias, pair->bias);
      node.set_output(0, proto.node(pair->add).output(0));
      adds.insert(&proto.node(pair->add));
      proto.mutable_node()->SwapElements(pair->matmul, pair->add);
      if (pair->computed_bias) biases[pair->bias] = pair->bias_type;
      fused += pair->uses;
    }
    const auto erase_if = [](auto& list, const auto& doomed) {
      const auto end = std::stable_partition(list.pointer_begin(), list.pointer_end(),
                                             [&](const auto* item) { return !doomed(*item); });
      list.DeleteSubrange(end - list.pointer_begin(), list.pointer_end() - end);
    };
    erase_if(*proto.mutable_node(), [&](const auto& node) { return adds.contains(&node); });
    erase_if(*proto.mutable_value_info(),
             [&](const auto& info) { return products.contains(info.name()); });
    return biases;
  }
};

// Makes the external data of the model at `from` available to a model at `to`.
Status CopyExternalData(const onnx::ModelProto& model, const Path& from, const Path& to) {
  namespace fs = std::filesystem;
  std::set<std::string> locations;
  CollectLocations(model, locations);
  ExternalData external(from);
  std::map<Path, MappedFile> copies;
  for (const std::string& location : locations) {
    const Path source = NBITS_TRY(external.Resolve(location));
    const Path target = (to.parent_path() / location).lexically_normal();
    std::error_code error;
    if (target == to.lexically_normal() || fs::equivalent(source, to, error)) {
      return Fail("{} is the model's external data, expected another name", to.string());
    }
    if (fs::equivalent(source, target, error)) continue;
    if (std::ranges::contains(Path(location), "..")) {
      return Fail("the external data location is '{}', expected one without '..'", location);
    }
    const MappedFile data = NBITS_TRY(external.Map(location));
    if (!fs::exists(target, error)) {
      copies[target] = data;
    } else if (NBITS_TRY(MapFile(target)).text() != data.text()) {
      return Fail("{} exists with other content, expected room for the model's external data",
                  target.string());
    }
  }
  for (const auto& [target, data] : copies) NBITS_TRY(WriteFile(target, data.text()));
  return {};
}

}  // namespace

Result<FusionCount> FuseBias(onnx::ModelProto& model, const Path& path, Dialect dialect) {
  SortNodes(model);
  const std::shared_ptr<const onnx::ModelProto> borrowed(&model, [](const auto*) {});
  Model decoded = NBITS_TRY(DecodeModel(borrowed, path, Types::kInferred));
  decoded.dialect = dialect;
  FusionCount count = {.op_type = matmul::kName};
  Pairs pairs;
  std::map<const Graph*, Readers> readers;
  ForEachQuantizedNode(decoded, 1, [&](const QuantizedNode& found) {
    if (found.deferred) {
      ++count.without_fusion["MatMul of DequantizeLinear, which has no input for a bias,"];
      return;
    }
    if (&found.op != &MatMulOperator()) {
      ++count.without_fusion[found.op.schema.name];
      return;
    }
    ++count.candidates;
    if (!readers.contains(&found.graph)) readers[&found.graph] = FindReaders(found.graph);
    const std::optional<Pair> pair = Match(found, readers[&found.graph]);
    const auto [entry, first_use] = pairs[&found.graph].emplace(found.index, pair);
    if (!pair) entry->second.reset();
    if (entry->second && !first_use) ++entry->second->uses;
  });
  Rewriter rewriter = {pairs};
  rewriter.Rewrite(decoded.graph, *model.mutable_graph());
  for (size_t i = 0; i < decoded.functions.size(); ++i) {
    rewriter.Rewrite(decoded.functions[i].body, *model.mutable_functions(i));
  }
  count.fused = rewriter.fused;
  return count;
}

Result<FusionCount> FuseBias(const Path& from, const Path& to, Dialect dialect) {
  NBITS_TRY(CheckWritable(to));
  const auto model = NBITS_TRY(ReadModelProto(from));
  FusionCount count = NBITS_TRY(Within(from.string(), FuseBias(*model, from, dialect)));
  const std::string bytes = NBITS_TRY(Serialize(*model));
  NBITS_TRY(CopyExternalData(*model, from, to));
  NBITS_TRY(WriteFile(to, bytes));
  return count;
}

}  // namespace nbits::graph
