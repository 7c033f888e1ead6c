#include "graph/analysis.h"

#include <list>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/functions.h"
#include "graph/standard_ops.h"

namespace nbits::graph {
namespace {

using Known = Scope<Knowledge>;

// One graph under analysis: the main graph, a subgraph, or a function's body in one call.
struct Frame {
  const Graph& graph;
  const Graph& as_written;  // Inside a function, this still has its attribute references.
  int64_t opset;
  std::string calls;  // These are the labels of the calls around it, each with a slash.
  Known scope;
  std::vector<QuantizedNode> found;
};

struct Analysis {
  const Model& model;
  int threads;
  const std::function<void(const QuantizedNode&)>& visit;
  std::list<Graph> bodies;
  std::map<const GraphNode*, Frame> called;

  static Knowledge OfConstant(const Value& value) {
    return {value.declared, value.load ? std::optional(value.load()) : std::nullopt};
  }

  // The output of a Constant or Identity node, or of a Reshape of constants.
  static std::optional<Knowledge> PassOn(const GraphNode& node, const Known& scope) {
    if (node.constant) return OfConstant(*node.constant);
    const Knowledge* data = node.inputs.empty() ? nullptr : scope.Find(node.inputs[0]);
    if (!data) return std::nullopt;
    if (node.Is("Identity")) return *data;

    if (!node.Is("Reshape") || node.inputs.size() != 2) return std::nullopt;
    const Knowledge* shape = scope.Find(node.inputs[1]);
    if (!shape || !shape->tensor || !data->tensor) return std::nullopt;
    Knowledge result = {{{data->declared.type.element}}};
    result.tensor = data->tensor->and_then([&](const Tensor& elements) {
      return shape->tensor->and_then([&](const Tensor& to) { return Reshape(node, elements, to); });
    });
    if (*result.tensor && !data->replaceable && !shape->replaceable) {
      result.declared.type.shape = ToShape((*result.tensor)->dims);
    }
    result.replaceable = data->replaceable || shape->replaceable;
    return result;
  }

  Result<Node> Operands(const GraphNode& node, const Frame& frame) const {
    Node operands = WithoutOperands(node, frame.opset, model.dialect);
    for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
      const std::string& name = node.inputs[slot];
      if (name.empty()) continue;
      const Knowledge* known = frame.scope.Find(name);
      if (!known) return Fail("'{}' is not defined, expected an earlier value of that name", name);
      operands.inputs[slot] =
          known->tensor ? Operand::Of(NBITS_TRY(*known->tensor)) : known->declared;
    }
    return operands;
  }

  Result<DeferredWeights> Defer(GraphNode node, const std::vector<std::string>& inputs,
                                const Frame& frame) const {
    node.inputs = inputs;
    const Node operands = NBITS_TRY(Operands(node, frame));
    DeferredWeights weights = {node.attributes};
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
      weights.operands.push_back(*operands.inputs[slot]);
      if (const auto& tensor = frame.scope.Find(inputs[slot])->tensor)
        weights.values.push_back(**tensor);
    }
    return weights;
  }

  // Analyses the function's body for this call, and returns what is known of its outputs.
  std::vector<Knowledge> Call(const Function& function, const GraphNode& call,
                              const Frame& caller) {
    // After a malformed call the nodes are still visited, and refused for their undefined inputs.
    const Result<Graph> instance = Instantiate(function, call);
    const Graph& body = bodies.emplace_back(instance.value_or(function.body));
    Frame& frame = called
                       .emplace(&call, Frame{body, function.body, function.opset,
                                             caller.calls + call.Label() + "/"})
                       .first->second;
    for (size_t i = 0; instance && i < call.inputs.size(); ++i) {
      const Knowledge* argument = caller.scope.Find(call.inputs[i]);
      if (argument) frame.scope.own[body.inputs[i].name] = *argument;
    }
    Analyse(frame);
    std::vector<Knowledge> outputs;
    for (const Value& output : body.outputs) {
      const Knowledge* known = frame.scope.Find(output.name);
      outputs.push_back(known ? *known : Knowledge{});
    }
    return outputs;
  }

  // Returns what is known of the first outputs of a node.
  std::vector<Knowledge> AnalyseNode(size_t index, Frame& frame) {
    const GraphNode& node = frame.graph.nodes[index];
    if (const Function* function = FindFunction(model, node)) return Call(*function, node, frame);
    if (std::optional<Knowledge> known = PassOn(node, frame.scope)) return {*std::move(known)};
    if (const auto inputs = DeferredInputs(node, model.dialect)) {
      return {Knowledge{.deferred = Defer(node, *inputs, frame)}};
    }
    const Knowledge* weights = WeightsOfProduct(node) ? frame.scope.Find(node.inputs[1]) : nullptr;
    const bool form = weights && weights->deferred;
    const Operator* op = form ? &MatMulOperator() : FindOperator(node);
    if (!op) return {};
    Result<Node> operands = Operands(node, frame);
    std::optional<DeferredWeights> deferred;
    if (form) {
      deferred = weights->deferred->value_or(DeferredWeights{});
      operands = operands.and_then([&](const Node& product) -> Result<Node> {
        return NBITS_TRY(*weights->deferred).Outline(*product.input(0));
      });
    }
    const Result<Description> description =
        operands.and_then([&](const Node& n) { return op->describe(n, threads); });
    frame.found.push_back({node, *op, frame.calls + node.Label(), frame.scope, operands,
                           description, frame.as_written, index, !frame.calls.empty(), deferred});
    if (!description) return {};
    return {Knowledge{{description->inference.output}}};
  }

  // Fills in the frame's scope and its quantized nodes.
  void Analyse(Frame& frame) {
    const Graph& graph = frame.graph;
    std::unordered_map<std::string_view, const Operand*> declared;
    for (const auto* values : {&graph.outputs, &graph.value_info}) {
      for (const Value& value : *values) declared[value.name] = &value.declared;
    }
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      const std::vector<std::string>& names = graph.nodes[index].outputs;
      std::vector<Knowledge> outputs = AnalyseNode(index, frame);
      outputs.resize(names.size());
      for (size_t i = 0; i < names.size(); ++i) {
        Operand& type = outputs[i].declared;
        if (!type.type.shape && !type.encoded && declared.contains(names[i])) {
          type = *declared[names[i]];
        }
        frame.scope.own.try_emplace(names[i], std::move(outputs[i]));
      }
    }
  }

  void Visit(const Frame& frame) {
    for (const QuantizedNode& node : frame.found) visit(node);
    for (size_t i = 0; i < frame.graph.nodes.size(); ++i) {
      const GraphNode& node = frame.graph.nodes[i];
      if (const auto call = called.find(&node); call != called.end()) Visit(call->second);
      for (size_t j = 0; j < node.subgraphs.size(); ++j) {
        Walk({node.subgraphs[j],
              frame.as_written.nodes[i].subgraphs[j],
              frame.opset,
              frame.calls,
              {&frame.scope}});
      }
    }
  }

  // Analyses and visits the main graph or a subgraph.
  void Walk(Frame frame) {
    for (const Value& value : frame.graph.initializers) {
      frame.scope.own[value.name] = OfConstant(value);
    }
    for (const Value& input : frame.graph.inputs) {
      Knowledge& known = frame.scope.own[input.name];
      known.replaceable = true;
      if (!known.declared.encoded) known.declared = input.declared;
    }
    Analyse(frame);
    Visit(frame);
  }
};

}  // namespace

std::optional<Tensor> QuantizedNode::Constant(size_t slot) const {
  if (deferred && slot > 0) return std::nullopt;
  if (slot >= node.inputs.size() || node.inputs[slot].empty()) return std::nullopt;
  const Knowledge* known = scope.Find(node.inputs[slot]);
  if (!known || !known->tensor || !*known->tensor) return std::nullopt;
  return **known->tensor;
}

void ForEachQuantizedNode(const Model& model, int threads,
                          const std::function<void(const QuantizedNode&)>& visit) {
  Analysis{model, threads, visit}.Walk({model.graph, model.graph, model.opset});
}

}  // namespace nbits::graph
