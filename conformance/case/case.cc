#include "conformance/case/case.h"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "graph/dequantize_form.h"
#include "graph/operators.h"
#include "judge/expect.h"

namespace nbits::conformance {
namespace {

Result<CaseNode> WithValues(const graph::GraphNode& node, const graph::Model& model,
                            const DataSet& data) {
  CaseNode result = {node.op_type, graph::WithoutOperands(node, model.opset, model.dialect),
                     std::vector<bool>(node.inputs.size())};
  const std::vector<graph::Value>& constants = model.graph.initializers;
  for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
    const std::string& name = node.inputs[slot];
    if (name.empty()) continue;
    const auto input = std::ranges::find(data.inputs, name, &graph::NamedTensor::name);
    const auto constant = std::ranges::find(constants, name, &graph::Value::name);
    result.fed[slot] = input != data.inputs.end();
    if (result.fed[slot]) {
      result.node.inputs[slot] = Operand::Of(input->tensor);
    } else if (constant == constants.end()) {
      return Fail("'{}' is computed, expected a graph input or an initializer", name);
    } else if (constant->declared.encoded) {
      result.node.inputs[slot] = constant->declared;
    } else {
      result.keep_alive.push_back(NBITS_TRY(constant->load()));
      result.node.inputs[slot] = Operand::Of(result.keep_alive.back());
    }
  }
  return result;
}

// Returns the blocked DequantizeLinear whose output `node` multiplies by, or null.
const graph::GraphNode* DequantizerOf(const graph::GraphNode& node, const graph::Model& model) {
  const std::string* weights = graph::WeightsOfProduct(node);
  for (const graph::GraphNode& other : model.graph.nodes) {
    if (weights && other.outputs == std::vector{*weights} && DeferredInputs(other, model.dialect)) {
      return &other;
    }
  }
  return nullptr;
}

// Returns the node that equals the DequantizeLinear form, with no input yet in its first slot.
Result<CaseNode> Respelt(graph::GraphNode dequantizer, const graph::Model& model) {
  dequantizer.inputs = *DeferredInputs(dequantizer, model.dialect);
  graph::DeferredWeights weights = {dequantizer.attributes};
  const CaseNode original = NBITS_TRY(WithValues(dequantizer, model, {}));
  for (const std::optional<Operand>& operand : original.node.inputs)
    weights.operands.push_back(*operand);
  const auto respelt = NBITS_TRY(weights.Respell());
  Node node = respelt.WithInput({});
  const size_t slots = node.inputs.size();
  return CaseNode{std::string(graph::SchemaOfForm().name),
                  std::move(node),
                  std::vector<bool>(slots),
                  {respelt.b, respelt.scales, respelt.zero_points.value_or(Tensor{})}};
}

}  // namespace

Features KindOf(const CaseInfo& twin) {
  Features features;
  features.Set(feature::kOperator, twin.op());
  if (twin.dialect() != Dialect::kCore) features.Set(feature::kDialect, twin.dialect());
  return features;
}

bool Matches(const std::string& pattern, const std::string& id) {
  return fnmatch(pattern.c_str(), id.c_str(), 0) == 0;
}

Result<Suite> Select(const Suite& suite, const std::vector<std::string>& patterns,
                     bool with_twins) {
  if (patterns.empty()) return suite;
  std::set<std::string_view> wanted;
  for (const std::string& pattern : patterns) {
    bool matched = false;
    for (const Entry& entry : suite) {
      if (!Matches(pattern, entry.info.id)) continue;
      matched = true;
      wanted.insert(entry.info.id);
      if (with_twins) wanted.insert(entry.info.twin);
    }
    if (!matched) {
      return Fail(
          "--filter '{}' matches none of the {} cases, expected an id or a pattern such as "
          "'*-b4-*'",
          pattern, suite.size());
    }
  }
  Suite selected;
  for (const Entry& entry : suite) {
    if (wanted.contains(entry.info.id)) selected.push_back(entry);
  }
  return selected;
}

bool IsBitExact(const graph::Model& model) {
  return std::ranges::all_of(model.graph.nodes, [](const graph::GraphNode& node) {
    return judge::IsBitExact(node.op_type);
  });
}

Result<std::vector<CaseNode>> NodesOf(const graph::Model& model, const DataSet& data,
                                      std::span<const CaseNode> earlier) {
  std::vector<CaseNode> nodes;
  for (const graph::GraphNode& node : model.graph.nodes) {
    if (graph::FindOperator(node)) {
      nodes.push_back(NBITS_TRY(WithValues(node, model, data)));
    } else if (const graph::GraphNode* dequantizer = DequantizerOf(node, model)) {
      CaseNode equal =
          earlier.empty() ? NBITS_TRY(Respelt(*dequantizer, model)) : earlier[nodes.size()];
      const CaseNode input = NBITS_TRY(WithValues({.inputs = {node.inputs[0]}}, model, data));
      equal.node.inputs[0] = input.node.inputs[0];
      equal.fed[0] = input.fed[0];
      equal.keep_alive.append_range(input.keep_alive);
      nodes.push_back(std::move(equal));
    } else if (!DeferredInputs(node, model.dialect)) {
      return Fail("the model has a {} node, expected only quantized ones", node.op_type);
    }
  }
  return nodes;
}

bool HasOnlyIndependentNodes(const graph::Model& model) {
  const auto computes = [&](const graph::GraphNode& node) {
    return !DeferredInputs(node, model.dialect);
  };
  return std::ranges::equal(model.graph.nodes | std::views::filter(computes), model.graph.outputs,
                            [&](const graph::GraphNode& node, const graph::Value& output) {
                              return (graph::FindOperator(node) || DequantizerOf(node, model)) &&
                                     node.outputs == std::vector{output.name};
                            });
}

}  // namespace nbits::conformance
