#include "conformance/case/case.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "graph/operators.h"
#include "judge/expect.h"

namespace nbits::conformance {
namespace {

Result<CaseNode> WithValues(const graph::GraphNode& node, const graph::Model& model,
                            const DataSet& data) {
  CaseNode result = {node.op_type, graph::WithoutOperands(node, model.opset),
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

}  // namespace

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

Result<std::vector<CaseNode>> NodesOf(const graph::Model& model, const DataSet& data) {
  std::vector<CaseNode> nodes;
  for (const graph::GraphNode& node : model.graph.nodes) {
    if (!graph::FindOperator(node)) {
      return Fail("the model has a {} node, expected only quantized ones", node.op_type);
    }
    nodes.push_back(NBITS_TRY(WithValues(node, model, data)));
  }
  return nodes;
}

}  // namespace nbits::conformance
