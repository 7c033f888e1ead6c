#include "conformance/cases/draft.h"

#include <algorithm>
#include <set>
#include <utility>

#include "conformance/generate/oracle.h"

namespace nbits::conformance {
namespace {

using graph::Value;

void Generalize(TensorType& type, const Dims& another) {
  for (size_t axis = 0; axis < another.size(); ++axis) {
    if ((*type.shape)[axis] != another[axis]) (*type.shape)[axis] = Dim::Symbol("rows");
  }
}

// Declares the operand in `slot`, and returns its name.
std::string AddOperand(const Draft& draft, size_t slot, Case& c) {
  std::string name(slot < draft.input_names.size() ? draft.input_names[slot] : "extra");
  graph::Graph& graph = c.model.graph;
  const std::optional<Tensor>& first = draft.runs[0][slot];
  if (draft.encoded && slot == 1) {
    graph.initializers.push_back({name, Operand::Of(*draft.encoded)});
  } else if (!first) {
    return "";
  } else if (draft.fed & Only(slot)) {
    graph.inputs.push_back(Value::Typed(name, *first));
    for (size_t run = 0; run < draft.runs.size(); ++run) {
      Generalize(graph.inputs.back().declared.type, draft.runs[run][slot]->dims);
      c.data_sets[run].inputs.push_back({name, *draft.runs[run][slot]});
    }
  } else {
    graph.initializers.push_back(Value::Constant(name, *first));
  }
  return name;
}

}  // namespace

void Draft::Set(const std::string& name, int64_t value) {
  Unset(name);
  attributes.push_back({name, value});
}

void Draft::Unset(std::string_view name) {
  std::erase_if(attributes, [&](const Attribute& attribute) { return attribute.name == name; });
}

Result<Case> Finish(const CaseInfo& info, const Draft& draft) {
  Case c = {.info = info,
            .model = {.graph = {.name = info.id}, .opset = draft.opset},
            .data_sets = std::vector<DataSet>(draft.runs.size())};
  graph::Graph& graph = c.model.graph;
  graph::GraphNode node = {.op_type = std::string(draft.op_type),
                           .domain = std::string(graph::kMicrosoftDomain),
                           .outputs = draft.outputs,
                           .attributes = draft.attributes};
  for (size_t slot = 0; slot < draft.runs[0].size(); ++slot) {
    node.inputs.push_back(AddOperand(draft, slot, c));
  }
  graph.nodes.push_back(node);
  if (!draft.sibling.empty()) {
    node.outputs[0] += "2";
    for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
      if (!draft.sibling[slot]) continue;
      graph.initializers.push_back(Value::Constant(node.inputs[slot] += "2", *draft.sibling[slot]));
    }
    graph.nodes.push_back(node);
  }
  for (const graph::GraphNode& each : graph.nodes) {
    graph.outputs.push_back({each.outputs[0], {draft.output_type}});
  }
  if (info.kind != CaseClass::kValid) {
    // A declared shape that contradicts the faulty node would be a second reason to refuse it.
    graph.outputs[0].declared.type.shape.reset();
    return c;
  }
  for (DataSet& data : c.data_sets) {
    data.expected = NBITS_TRY(Within(info.id, Expect(c.model, data)));
    for (size_t j = 0; j < graph.outputs.size(); ++j) {
      Generalize(graph.outputs[j].declared.type, data.expected[j].output.tensor.dims);
    }
  }
  return c;
}

std::string_view ShortName(ElementType type) {
  if (type == ElementType::kFloat) return "f32";
  return type == ElementType::kFloat16 ? "f16" : "bf16";
}

std::string Spell(const Dims& dims) {
  std::vector<std::string> parts;
  parts.reserve(dims.size());
  for (const int64_t dim : dims) parts.push_back(std::to_string(dim));
  return Join(parts, "x");
}

void StorePacked(int value, int bits, MutableBytes bytes, int64_t index) {
  for (int i = 0; i < bits; ++i) {
    const int64_t bit = index * bits + i;
    bytes[bit / 8] = (bytes[bit / 8] & ~(1 << bit % 8)) | (value >> i & 1) << bit % 8;
  }
}

std::vector<int64_t> SmallerSizes(int64_t size, int64_t least) {
  std::set<int64_t> sizes = {least,        least + 1, least + 2, size / 2,
                             size / 2 + 1, size - 16, size - 1};
  std::erase_if(sizes, [&](int64_t smaller) { return smaller < least || smaller >= size; });
  return {sizes.begin(), sizes.end()};
}

std::vector<Dims> SmallerShapes(const Dims& dims) {
  std::vector<Dims> shapes;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims.size() > 1) {
      shapes.push_back(dims);
      shapes.back().erase(shapes.back().begin() + axis);
    }
    for (const int64_t size : SmallerSizes(dims[axis], 1)) shapes.emplace_back(dims)[axis] = size;
  }
  return shapes;
}

}  // namespace nbits::conformance
