#include "conformance/diagnose/resemblance.h"

#include <cmath>
#include <utility>
#include <vector>

#include "conformance/generate/model_runtime.h"
#include "reference/floating.h"

namespace nbits::conformance {
namespace {

bool Agrees(const std::vector<std::vector<Tensor>>& outputs, const Case& c) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (Compare(outputs[i], c.data_sets[i].expected)) return false;
  }
  return !outputs.empty();
}

// Returns whether some tolerance is below half of its value. Beyond a narrow type's range the
// tolerances exceed the values, and anything would agree with them.
bool HasTightTolerance(const Case& c) {
  for (const DataSet& data : c.data_sets) {
    for (const auto& [output, tolerance] : data.expected) {
      for (int64_t i = 0; tolerance && i < tolerance->size(); ++i) {
        const double value = reference::LoadFloat(output.tensor.type, output.tensor.bytes, i);
        if (2 * LoadElement<double>(tolerance->bytes, i) < std::abs(value)) return true;
      }
    }
  }
  return false;
}

// Makes `output` the expected value. Its tolerance grows by two roundings of the new value.
void Retarget(Expectation& expectation, const Tensor& output) {
  if (expectation.tolerance && output.dims == expectation.tolerance->dims) {
    std::vector<double> tolerance =
        reference::LoadFloats(ElementType::kDouble, expectation.tolerance->bytes);
    const double ulp = 4 * reference::FloatFormat::Of(output.type).unit_roundoff();
    for (size_t i = 0; i < tolerance.size(); ++i) {
      const double value = reference::LoadFloat(output.type, output.bytes, i);
      if (std::isfinite(value)) tolerance[i] += ulp * std::abs(value);
    }
    expectation.tolerance = Tensor::Of(ElementType::kDouble, output.dims, std::move(tolerance));
  } else {
    expectation.tolerance.reset();
  }
  expectation.output.tensor = output;
}

}  // namespace

bool BehavesLike(const model::Mutant& mutant, const CaseResult& result, Case c) {
  // Stray memory gives NaN as readily as any mutant does.
  const bool is_nan = result.mismatch->element && std::isnan(result.mismatch->element->got);
  if (is_nan && !mutant.makes_nan) return false;
  const bool other_operator = !c.info.op().empty() && c.info.op() != mutant.op;
  if (!mutant.needs_large.empty() || other_operator) return false;
  const auto outcomes = model::ModelRuntime(mutant).Run(c);
  if (!outcomes || outcomes->size() != c.data_sets.size() ||
      outcomes->back().kind != Outcome::Kind::kRan) {
    return false;
  }
  bool mutant_is_wrong = false;
  for (size_t i = 0; i < outcomes->size(); ++i) {
    const std::vector<Tensor>& outputs = (*outcomes)[i].outputs;
    std::vector<Expectation>& expected = c.data_sets[i].expected;
    if (outputs.size() != expected.size()) return false;
    mutant_is_wrong = mutant_is_wrong || Compare(outputs, expected);
    for (size_t j = 0; j < outputs.size(); ++j) Retarget(expected[j], outputs[j]);
  }
  return mutant_is_wrong && Agrees(result.outputs, c);
}

PrecisionVerdict JudgePrecision(const CaseResult& result, Case c) {
  using enum ElementType;
  // These are in the order of kPrecisionLosses.
  const judge::LibertiesOf liberties[] = {
      Liberties::Relaxed,
      [](ElementType) { return Liberties{.narrow = kFloat16}; },
      [](ElementType) { return Liberties{.narrow = kBfloat16}; },
      [](ElementType) { return Liberties{.quantizes_always = true, .quantizes_rows = true}; },
  };
  static_assert(std::size(liberties) == std::size(kPrecisionLosses));
  // Of a large case, only the first data sets' outputs were kept.
  c.data_sets.resize(result.outputs.size());
  PrecisionVerdict verdict;
  for (size_t i = 0; i < std::size(liberties); ++i) {
    verdict.excuses[i] = Loosen(c, liberties[i]) && Agrees(result.outputs, c);
    verdict.evidence[i] = verdict.excuses[i] && HasTightTolerance(c);
  }
  return verdict;
}

}  // namespace nbits::conformance
