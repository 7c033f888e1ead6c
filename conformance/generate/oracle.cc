#include "conformance/generate/oracle.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "conformance/generate/draft.h"
#include "conformance/generate/graph_oracle.h"
#include "conformance/operators/families.h"

namespace nbits::conformance {
namespace {

// This holds one expectation for each output of each data set.
using Expectations = std::vector<std::vector<judge::Expectation>>;

// Takes a model in which each node is quantized and gives one of the outputs. All runs of a node go
// to its family together, so that they share the work on its weights.
Result<Expectations> ExpectOfNodes(const Case& c, const judge::LibertiesOf& liberties) {
  std::vector<std::vector<CaseNode>> runs;
  runs.reserve(c.data_sets.size());
  for (const DataSet& data : c.data_sets) {
    runs.push_back(
        NBITS_TRY(runs.empty() ? NodesOf(c.model, data) : NodesOf(c.model, data, runs[0])));
  }
  Expectations expected(runs.size());
  for (size_t j = 0; j < c.model.graph.outputs.size() && !runs.empty(); ++j) {
    std::vector<Node> calls;
    calls.reserve(runs.size());
    for (const std::vector<CaseNode>& nodes : runs) calls.push_back(nodes[j].node);
    const Family& family = *FindFamily(runs[0][j].op_type);
    const std::vector<judge::Expectation> of_node = NBITS_TRY(family.expect(calls, liberties));
    for (size_t i = 0; i < runs.size(); ++i) expected[i].push_back(of_node[i]);
  }
  return expected;
}

Result<Expectations> Expect(const Case& c, const judge::LibertiesOf& liberties) {
  if (HasOnlyIndependentNodes(c.model)) return ExpectOfNodes(c, liberties);
  Expectations expected;
  for (const DataSet& data : c.data_sets) {
    expected.push_back(NBITS_TRY(ExpectOfGraph(c.model, data, liberties)));
  }
  return expected;
}

}  // namespace

Status AddExpectations(Case& c) {
  const auto strict = [](ElementType) { return Liberties{}; };
  const Expectations expected = NBITS_TRY(Within(c.info.id, Expect(c, strict)));
  for (size_t i = 0; i < c.data_sets.size(); ++i) {
    for (size_t j = 0; j < expected[i].size(); ++j) {
      const Tensor& value = expected[i][j].value;
      graph::Value& output = c.model.graph.outputs[j];
      if (i == 0) output = graph::Value::Typed(output.name, value);
      Generalize(output.declared.type, value.dims);
      c.data_sets[i].expected.push_back({{output.name, value}, expected[i][j].tolerance});
    }
  }
  return {};
}

Status Loosen(Case& c, const judge::LibertiesOf& liberties) {
  if (c.info.kind != CaseClass::kValid) return {};
  const Expectations loose = NBITS_TRY(Expect(c, liberties));
  for (size_t i = 0; i < c.data_sets.size(); ++i) {
    std::vector<Expectation>& expected = c.data_sets[i].expected;
    if (loose[i].size() != expected.size()) {
      return Fail("found {} outputs, expected {}", expected.size(), loose[i].size());
    }
    for (size_t j = 0; j < expected.size(); ++j) {
      if (expected[j].output.tensor.dims != loose[i][j].value.dims) {
        return Fail("output {} has shape {}, expected {}", j,
                    ToString(expected[j].output.tensor.dims), ToString(loose[i][j].value.dims));
      }
      expected[j].tolerance = loose[i][j].tolerance;
    }
  }
  return {};
}

std::optional<Mismatch> Compare(std::span<const Tensor> outputs,
                                std::span<const Expectation> expected) {
  if (outputs.size() != expected.size()) {
    return Mismatch{
        {.message = Format("got {} outputs, expected {}", outputs.size(), expected.size())}};
  }
  for (size_t j = 0; j < outputs.size(); ++j) {
    if (auto mismatch =
            judge::Compare(outputs[j], {expected[j].output.tensor, expected[j].tolerance})) {
      mismatch->message = Format("{} {}", expected[j].output.name, mismatch->message);
      return Mismatch{*std::move(mismatch), 0, static_cast<int>(j)};
    }
  }
  return std::nullopt;
}

ElementCounts CountElements(const Case& c) {
  ElementCounts counts;
  for (const DataSet& data : c.data_sets) {
    for (const auto& [output, tolerance] : data.expected) {
      counts.all += output.tensor.size();
      counts.not_judged += judge::CountNotJudged({output.tensor, tolerance});
    }
  }
  return counts;
}

}  // namespace nbits::conformance
