#include "conformance/generate/oracle.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/session.h"
#include "judge/matmul_bound.h"
#include "reference/floating.h"

namespace nbits::conformance {
namespace {

Status SetTolerances(const graph::Model& model, const DataSet& data,
                     const std::function<Liberties(ElementType)>& liberties,
                     std::vector<Expectation>& expected) {
  const std::vector<CaseNode> nodes = NBITS_TRY(NodesOf(model, data));
  if (nodes.size() != expected.size()) {
    return Fail("found {} outputs, expected one for each of {} nodes", expected.size(),
                nodes.size());
  }
  for (size_t j = 0; j < nodes.size(); ++j) {
    if (nodes[j].op_type != matmul::kName) continue;
    const auto problem = NBITS_TRY(CheckMatMul(nodes[j].node));
    if (problem->output_dims != expected[j].output.tensor.dims) {
      return Fail("output {} has shape {}, expected {}", j,
                  ToString(expected[j].output.tensor.dims), ToString(problem->output_dims));
    }
    expected[j].tolerance =
        Tensor::Of(ElementType::kDouble, problem->output_dims,
                   judge::Tolerances(problem, liberties(problem->output_type())));
  }
  return {};
}

}  // namespace

Result<std::vector<Expectation>> Expect(const graph::Model& model, const DataSet& data) {
  std::vector<Expectation> expected;
  graph::ReferenceBackend formulas;
  for (graph::NamedTensor& output : NBITS_TRY(graph::Session(model, formulas).Run(data.inputs))) {
    expected.push_back({std::move(output)});
  }
  NBITS_TRY(SetTolerances(model, data, [](ElementType) { return Liberties{}; }, expected));
  return expected;
}

Status Loosen(Case& c, const std::function<Liberties(ElementType)>& liberties) {
  if (c.info.kind != CaseClass::kValid) return {};
  for (DataSet& data : c.data_sets)
    NBITS_TRY(SetTolerances(c.model, data, liberties, data.expected));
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
      const int64_t size = output.tensor.size();
      counts.all += size;
      for (int64_t i = 0; tolerance && i < size; ++i) {
        counts.not_judged += std::isinf(LoadElement<double>(tolerance->bytes, i));
      }
    }
  }
  return counts;
}

}  // namespace nbits::conformance
