#include "conformance/generate/draft.h"

#include <algorithm>
#include <utility>

#include "conformance/generate/surroundings.h"

namespace nbits::conformance {
namespace {

using graph::Value;

// Declares the operand in `slot`, and returns its name.
std::string DeclareOperand(const Draft& draft, size_t slot, std::string_view suffix, Case& c) {
  const auto names = draft.schema->inputs;
  std::string name = Format("{}{}", slot < names.size() ? names[slot] : "extra", suffix);
  const std::optional<Tensor>& first = draft.runs[0][slot];
  if (draft.encoded && slot == 1) {
    c.model.graph.initializers.push_back({name, Operand::Of(*draft.encoded)});
  } else if (!first) {
    return "";
  } else if (draft.fed & Only(slot)) {
    std::vector<Tensor> values;
    values.reserve(draft.runs.size());
    for (const Draft::Operands& run : draft.runs) values.push_back(*run[slot]);
    DeclareInput(name, values, c);
  } else {
    c.model.graph.initializers.push_back(Value::Constant(name, *first));
  }
  return name;
}

// Replaces the draft's node and its weights by the DequantizeLinear form.
void Respell(const Draft& draft, graph::Graph& graph) {
  const auto place = std::ranges::find(graph.nodes, draft.schema->name, &graph::GraphNode::op_type);
  const graph::GraphNode node = std::move(*place);
  std::erase_if(graph.initializers, [&](const Value& value) {
    return value.name != node.inputs[0] && std::ranges::contains(node.inputs, value.name);
  });
  graph.nodes.insert_range(graph.nodes.erase(place),
                           draft.deferred->Declare(node.inputs[0], node.outputs[0], graph));
}

}  // namespace

void Draft::Set(const std::string& name, int64_t value) {
  Unset(name);
  attributes.push_back({name, value});
}

void Draft::Set(const std::string& name, int64_t value, bool omit_default) {
  if (!omit_default || schema->FindAttribute(name)->default_value != value) Set(name, value);
}

void Draft::Unset(std::string_view name) {
  std::erase_if(attributes, [&](const Attribute& attribute) { return attribute.name == name; });
}

graph::GraphNode DeclareNode(const Draft& draft, std::string_view suffix,
                             const graph::GraphNode* first, Case& c) {
  graph::GraphNode node = {.op_type = std::string(draft.schema->name),
                           .domain = std::string(graph::kMicrosoftDomain),
                           .outputs = {Format("{}{}", draft.schema->output, suffix)},
                           .attributes = draft.attributes};
  node.outputs.append_range(draft.more_outputs);
  for (size_t slot = 0; slot < draft.runs[0].size(); ++slot) {
    const bool shared = first && draft.shared & Only(slot) && slot < first->inputs.size();
    node.inputs.push_back(shared ? first->inputs[slot] : DeclareOperand(draft, slot, suffix, c));
  }
  return node;
}

void DeclareInput(const std::string& name, std::span<const Tensor> values, Case& c) {
  Value& input = c.model.graph.inputs.emplace_back(Value::Typed(name, values[0]));
  for (size_t run = 0; run < c.data_sets.size(); ++run) {
    Generalize(input.declared.type, values[run].dims);
    c.data_sets[run].inputs.push_back({name, values[run]});
  }
}

void Generalize(TensorType& type, const Dims& another) {
  for (size_t axis = 0; axis < another.size(); ++axis) {
    if ((*type.shape)[axis] != another[axis]) (*type.shape)[axis] = Dim::Symbol("rows");
  }
}

Case Assemble(const CaseInfo& info, const Draft& draft) {
  Case c = {.info = info,
            .model = {.graph = {.name = info.id}, .opset = draft.opset, .dialect = info.dialect()},
            .data_sets = std::vector<DataSet>(draft.runs.size())};
  graph::Graph& graph = c.model.graph;
  const graph::GraphNode first = DeclareNode(draft, "", nullptr, c);
  graph.nodes.push_back(first);
  if (draft.partner) graph.nodes.push_back(DeclareNode(*draft.partner, "2", &first, c));
  // The outputs get no shapes here. In a malformed case a shape that contradicts the faulty node
  // would be a second reason to refuse it.
  for (const graph::GraphNode& node : graph.nodes) {
    graph.outputs.push_back({node.outputs[0], {{draft.output_type}}});
  }
  Surround(draft, c);
  if (draft.deferred) Respell(draft, graph);
  return c;
}

void StorePacked(int value, int bits, MutableBytes bytes, int64_t index) {
  for (int i = 0; i < bits; ++i) {
    const int64_t bit = index * bits + i;
    bytes[bit / 8] = (bytes[bit / 8] & ~(1 << bit % 8)) | (value >> i & 1) << bit % 8;
  }
}

std::vector<uint8_t> Repeated(Bytes period, int64_t size) {
  std::vector<uint8_t> bytes;
  bytes.reserve(size);
  while (std::ssize(bytes) < size) {
    const Bytes part = period.first(std::min(std::ssize(period), size - std::ssize(bytes)));
    bytes.insert(bytes.end(), part.begin(), part.end());
  }
  return bytes;
}

}  // namespace nbits::conformance
