#include "conformance/generate/surroundings.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "reference/floating.h"

namespace nbits::conformance {
namespace {

using enum Surroundings;
using graph::Graph;
using graph::GraphNode;
using graph::Value;

// These are in the order of the enum.
constexpr std::string_view kPurposes[] = {
    "",
    "An Add of a constant vector follows, which a runtime may fuse as a bias.",
    "An Add follows whose first input is a constant of shape [1, N].",
    "An Add of one constant for each row follows, which is no bias.",
    "An Add of a bias follows, and the value before it is an output too.",
    "An Add of a graph input of the same shape follows.",
    "A Relu follows.",
    "An Add of a bias and then a Relu follow.",
    "A Mul by powers of two follows, and another precedes a floating input.",
    "The input, the codes and the output each pass through a Reshape.",
    "A second node has the same input and shapes, and other weights.",
    "The Relu of one node multiplies a second node with the same input.",
    "A second node reads the output of the first.",
    "A second node has the same weights, and another input.",
    "Each branch of an If has a node whose weights belong to the outer graph.",
    "Both branches of an If and the outer graph have nodes on the same weights.",
    "Each branch of an If has weights of its own, under the same names.",
    "The nodes are two levels of If below their weights.",
    "The node is in a function, which is called twice with different weights.",
    "The weights come from Constant nodes, through Identity nodes.",
    "The weights lie at odd offsets of an external file.",
    "Two nodes differ only in whether they have zero points.",
    "Two nodes differ only in their scales.",
    "Two nodes differ only in their bias.",
    "Two nodes differ only in accuracy_level.",
    "Two nodes share their weights and differ in K.",
    "Two nodes read the same bytes as codes of different widths.",
    "Two nodes have codes of equal bytes, in blocks of different sizes.",
    "Standard operators read the codes too, through a Reshape.",
    "The weights are also an embedding table, through a Reshape.",
};
static_assert(std::size(kPurposes) == std::size(feature::kGraphWords) + 1);

class Builder {
 public:
  Builder(const Draft& draft, Case& c)
      : draft_(draft), c_(c), graph_(c.model.graph), random_(c.info.id + " surroundings") {}

  void Build() {
    const std::string y = graph_.outputs[0].name;
    const Dims dims = OutputDims();
    Dims per_row = dims;
    per_row.back() = 1;
    const auto add_bias = [&] { return AddNode(c_, "Add", {y, Addend({dims.back()})}); };
    switch (draft_.surroundings) {
      case kAddBias:
        return Give({add_bias()});
      case kBiasFirst:
        return Give({AddNode(c_, "Add", {Addend({1, dims.back()}), y})});
      case kAddRows:
        return Give({AddNode(c_, "Add", {y, Addend(per_row)})});
      case kAddKept:
        return Give({add_bias(), y});
      case kResidual:
        return Give({AddNode(c_, "Add", {FedAddend(dims), y})});
      case kRelu:
        return Give({AddNode(c_, "Relu", {y})});
      case kBiasRelu:
        return Give({AddNode(c_, "Relu", {add_bias()})});
      case kScaled:
        return Scale(y, dims.back());
      case kReshaped:
        return Reshape(y);
      case kGated:
        return Give({AddNode(c_, "Mul", {AddNode(c_, "Relu", {y}), graph_.outputs[1].name})});
      case kChain:
        graph_.nodes[1].inputs[draft_.input] = y;
        return Give({graph_.outputs[1].name});
      case kIfOuter:
      case kIfShared:
      case kIfInner:
      case kIfNested:
        return Branch();
      case kFunction:
        return CallFunction();
      case kConstantNodes:
        return UseConstantNodes();
      case kExternal:
        return Misalign();
      default:
        return;
    }
  }

 private:
  Dims OutputDims() const {
    Node node = {.attributes = draft_.attributes, .dialect = c_.model.dialect};
    for (const std::optional<Tensor>& tensor : draft_.runs[0]) {
      node.inputs.push_back(tensor.transform([](const Tensor& t) { return Operand::Of(t); }));
    }
    return *KnownDims(*draft_.schema->infer(node)->output.shape);
  }

  void Give(const std::vector<std::string>& names) {
    graph_.outputs.clear();
    for (const std::string& name : names) graph_.outputs.push_back({name, {{draft_.output_type}}});
  }

  Tensor Draw(const Dims& dims, double (*draw)(Random&)) {
    std::vector<double> values(ElementCount(dims));
    for (double& value : values) value = draw(random_);
    return reference::FloatTensor(draft_.output_type, dims, values);
  }

  std::string Constant(const Tensor& tensor) {
    const std::string name = Format("constant{}", graph_.initializers.size());
    return graph_.initializers.emplace_back(Value::Constant(name, tensor)).name;
  }

  // Addends are about as large as the outputs, and every floating type holds them.
  static double DrawAddend(Random& random) {
    return std::floor(32 * random.SignedSignificand()) / 8;
  }

  // A power of two can be folded into the scales or the input without a rounding.
  static double DrawFactor(Random& random) { return random.Pick({-2.0, -0.5, 0.25, 2.0, 4.0}); }

  std::string Addend(const Dims& dims) { return Constant(Draw(dims, DrawAddend)); }

  std::string FedAddend(const Dims& dims) {
    std::vector<Tensor> values(c_.data_sets.size());
    for (Tensor& value : values) value = Draw(dims, DrawAddend);
    DeclareInput("residual", values, c_);
    return "residual";
  }

  // Takes the quantized node out of the graph, so that nodes can be put before it.
  GraphNode TakeNode() { return std::exchange(graph_.nodes, {})[0]; }

  void Scale(const std::string& y, int64_t columns) {
    GraphNode node = TakeNode();
    if (draft_.runs[0][draft_.input]->type == draft_.output_type) {
      std::string& input = node.inputs[draft_.input];
      input = AddNode(c_, "Mul", {input, Constant(Draw({}, DrawFactor))});
    }
    graph_.nodes.push_back(node);
    const Dims dims = random_.OneIn(2) ? Dims{columns} : Dims{};
    Give({AddNode(c_, "Mul", {y, Constant(Draw(dims, DrawFactor))})});
  }

  // The first two operands of either operator are its input and its codes.
  void Reshape(const std::string& y) {
    GraphNode node = TakeNode();
    for (const size_t slot : {0, 1}) {
      const std::string flat = AddReshape(c_, node.inputs[slot], {-1});
      node.inputs[slot] = AddReshape(c_, flat, draft_.runs[0][slot]->dims);
    }
    graph_.nodes.push_back(node);
    Give({AddReshape(c_, y, {-1})});
  }

  // Returns a graph input that is true in the data sets whose bit is set in `pattern`.
  std::string Condition(const std::string& name, unsigned pattern) {
    std::vector<Tensor> values(c_.data_sets.size());
    for (size_t run = 0; run < values.size(); ++run) {
      values[run] = Tensor::Of(ElementType::kBool, {}, std::vector<uint8_t>(1, pattern >> run & 1));
    }
    DeclareInput(name, values, c_);
    return name;
  }

  GraphNode If(const std::string& condition, const std::string& output, GraphNode then_node,
               GraphNode else_node) const {
    const auto branch = [&](const char* name, GraphNode node) {
      node.outputs = {Format("{}_{}", output, name)};
      return Graph{
          .name = name, .nodes = {node}, .outputs = {{node.outputs[0], {{draft_.output_type}}}}};
    };
    return {.op_type = "If",
            .inputs = {condition},
            .outputs = {output},
            .subgraphs = {branch("then_branch", std::move(then_node)),
                          branch("else_branch", std::move(else_node))}};
  }

  void Branch() {
    const std::vector<GraphNode> nodes = std::exchange(graph_.nodes, {});
    const std::string condition = Condition("condition", 0b101);
    GraphNode choice = If(condition, "chosen", nodes[0], nodes[1]);
    std::vector<std::string> outputs = {"chosen"};
    if (draft_.surroundings == kIfNested) {
      const std::string inner = Condition("inner_condition", 0b011);
      choice = If(condition, "chosen", If(inner, "first", nodes[0], nodes[1]),
                  If(inner, "second", nodes[1], nodes[0]));
    } else if (draft_.surroundings == kIfShared) {
      graph_.nodes.push_back(nodes[0]);
      outputs.push_back(nodes[0].outputs[0]);
    } else if (draft_.surroundings == kIfInner) {
      for (Graph& branch : choice.subgraphs) MoveWeightsInto(branch);
    }
    graph_.nodes.push_back(choice);
    Give(outputs);
  }

  void MoveWeightsInto(Graph& branch) {
    std::vector<std::string>& inputs = branch.nodes[0].inputs;
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
      const auto outer = std::ranges::find(graph_.initializers, inputs[slot], &Value::name);
      if (outer == graph_.initializers.end()) continue;
      inputs[slot] = Format("inner_{}", draft_.schema->inputs[slot]);
      branch.initializers.emplace_back(*outer).name = inputs[slot];
      graph_.initializers.erase(outer);
    }
  }

  // The function takes every operand as an argument, and every attribute from its call.
  void CallFunction() {
    GraphNode inner = graph_.nodes[0];
    graph::Function function = {.domain = "nbits", .name = "Layer"};
    for (const Attribute& attribute : std::exchange(inner.attributes, {})) {
      function.attributes.push_back(attribute.name);
      inner.references.push_back({attribute.name, attribute.name});
    }
    for (const std::string& name : inner.inputs) {
      if (!name.empty()) function.body.inputs.push_back({name});
    }
    function.body.outputs = {{inner.outputs[0]}};
    function.body.nodes = {inner};
    for (GraphNode& call : graph_.nodes) {
      call.domain = function.domain;
      call.op_type = function.name;
      std::erase(call.inputs, "");
    }
    c_.model.functions.push_back(std::move(function));
  }

  void UseConstantNodes() {
    const GraphNode node = TakeNode();
    for (const Value& value : std::exchange(graph_.initializers, {})) {
      const std::string source = value.name + "_constant";
      graph_.nodes.push_back({.op_type = "Constant", .outputs = {source}, .constant = value});
      graph_.nodes.push_back({.op_type = "Identity", .inputs = {source}, .outputs = {value.name}});
    }
    graph_.nodes.push_back(node);
  }

  // WriteCase gives the odd offsets in the file. This gives odd addresses to a runtime that takes
  // the case from memory.
  void Misalign() {
    for (Value& value : graph_.initializers) {
      const Tensor aligned = *value.load();
      std::vector<uint8_t> shifted(1);
      shifted.append_range(aligned.bytes);
      Tensor tensor = Tensor::Of(aligned.type, aligned.dims, std::move(shifted));
      tensor.bytes = tensor.bytes.subspan(1);
      value = Value::Constant(value.name, tensor);
    }
  }

  const Draft& draft_;
  Case& c_;
  Graph& graph_;
  Random random_;
};

}  // namespace

std::string_view Purpose(Surroundings surroundings) {
  return kPurposes[std::to_underlying(surroundings)];
}

std::optional<Slots> SlotsSharedWithPartner(Surroundings surroundings, size_t input) {
  switch (surroundings) {
    case kParallel:
    case kGated:
    case kIfOuter:
    case kIfInner:
    case kIfNested:
    case kFunction:
      return Only(input);
    case kTwoInputs:
    case kIfShared:
      return ~Only(input);
    default:
      return std::nullopt;
  }
}

void Surround(const Draft& draft, Case& c) {
  if (draft.surroundings != kAlone) Builder(draft, c).Build();
  if (draft.extend) draft.extend(c);
}

std::string AddNode(Case& c, const char* op_type, std::vector<std::string> inputs,
                    std::vector<Attribute> attributes) {
  std::vector<GraphNode>& nodes = c.model.graph.nodes;
  nodes.push_back({.op_type = op_type,
                   .inputs = std::move(inputs),
                   .outputs = {Format("{}{}", op_type, nodes.size())},
                   .attributes = std::move(attributes)});
  return nodes.back().outputs[0];
}

std::string AddReshape(Case& c, const std::string& value, const Dims& dims) {
  std::vector<Value>& constants = c.model.graph.initializers;
  const std::string shape = Format("shape{}", constants.size());
  constants.push_back(
      Value::Constant(shape, Tensor::Of(ElementType::kInt64, {std::ssize(dims)}, dims)));
  return AddNode(c, "Reshape", {value, shape});
}

}  // namespace nbits::conformance
