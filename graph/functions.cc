#include "graph/functions.h"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>

#include "graph/operators.h"

namespace nbits::graph {
namespace {

// Forty functions that each call the next twice would otherwise expand to 2^40 nodes.
constexpr int64_t kMostCalledNodes = 500'000;
constexpr int kMostNesting = 100;

template <class Items>
const Items::value_type* Named(const Items& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Items::value_type::name);
  return found == items.end() ? nullptr : &*found;
}

// Fills in what one call decides about a copy of the function's body.
struct Substitution {
  const Function& function;
  const GraphNode& call;
  std::set<std::string> omitted_inputs;

  void Resolve(const AttributeReference& reference, GraphNode& node) const {
    const Attribute* attribute = Named(call.attributes, reference.source);
    const Value* tensor = Named(call.tensor_attributes, reference.source);
    if (!attribute) {
      attribute = Named(function.defaults, reference.source);
      tensor = Named(function.tensor_defaults, reference.source);
    }
    if (!attribute) return;  // The node then lacks the attribute, as ONNX has it.
    node.attributes.push_back({reference.name, attribute->value, attribute->type});
    if (node.Is("Constant")) {
      if (tensor) node.constant = *tensor;
      if (attribute->type == "INT") {
        node.constant =
            Value::Constant("", Tensor::Of(ElementType::kInt64, {}, std::vector{attribute->value}));
      }
    } else if (tensor) {
      node.tensor_attributes.emplace_back(*tensor).name = reference.name;
    }
  }

  void Apply(Graph& graph) const {
    for (GraphNode& node : graph.nodes) {
      for (std::string& input : node.inputs) {
        if (omitted_inputs.contains(input)) input.clear();
      }
      for (const AttributeReference& reference : std::exchange(node.references, {})) {
        Resolve(reference, node);
      }
      for (Graph& subgraph : node.subgraphs) Apply(subgraph);
    }
  }
};

// Follows every call, and counts the nodes that it meets inside functions.
struct CallWalker {
  const Model& model;
  std::vector<const Function*> callers;
  int64_t called_nodes = 0;

  Status Walk(const Graph& graph, int depth) {
    if (depth > kMostNesting) {
      return Fail("calls and subgraphs nest {} deep, expected at most {}", depth, kMostNesting);
    }
    for (const GraphNode& node : graph.nodes) {
      if (!callers.empty() && ++called_nodes > kMostCalledNodes) {
        return Fail("the calls of functions expand to more than {} nodes, expected at most that",
                    kMostCalledNodes);
      }
      for (const Graph& subgraph : node.subgraphs) NBITS_TRY(Walk(subgraph, depth + 1));
      const Function* function = FindFunction(model, node);
      if (!function) continue;
      if (std::ranges::contains(callers, function)) {
        return Fail("the function '{}' calls itself, expected no recursion", function->name);
      }
      callers.push_back(function);
      NBITS_TRY(Walk(function->body, depth + 1));
      callers.pop_back();
    }
    return {};
  }
};

}  // namespace

const Function* FindFunction(const Model& model, const GraphNode& node) {
  const auto found = std::ranges::find_if(model.functions, [&](const Function& f) {
    return f.name == node.op_type && f.domain == node.domain && f.overload == node.overload;
  });
  return found == model.functions.end() || FindOperator(node) ? nullptr : &*found;
}

Result<Graph> Instantiate(const Function& function, const GraphNode& call) {
  Graph body = function.body;
  if (call.inputs.size() > body.inputs.size() || call.outputs.size() > body.outputs.size()) {
    return Fail("the call of '{}' has {} and {}, expected at most {} and {}", function.name,
                Counted(call.inputs.size(), "input"), Counted(call.outputs.size(), "output"),
                body.inputs.size(), body.outputs.size());
  }
  Substitution substitution = {function, call};
  for (size_t i = 0; i < body.inputs.size(); ++i) {
    if (i >= call.inputs.size() || call.inputs[i].empty()) {
      substitution.omitted_inputs.insert(body.inputs[i].name);
    }
  }
  substitution.Apply(body);
  return body;
}

Status CheckCalls(const Model& model) { return CallWalker{model}.Walk(model.graph, 0); }

}  // namespace nbits::graph
