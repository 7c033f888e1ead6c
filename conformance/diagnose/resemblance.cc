#include "conformance/diagnose/resemblance.h"

#include <cmath>
#include <utility>
#include <vector>

#include "conformance/generate/model_runtime.h"
#include "conformance/generate/oracle.h"
#include "reference/floating.h"

namespace nbits::conformance {
namespace {

// Returns whether the first wrong element is NaN.
bool StartsWithNan(const Outputs& outputs, const Case& c) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (const std::optional<Mismatch> mismatch = Compare(outputs[i], c.data_sets[i].expected)) {
      return mismatch->element && std::isnan(mismatch->element->got);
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

bool Agrees(const Outputs& outputs, const Case& c) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (Compare(outputs[i], c.data_sets[i].expected)) return false;
  }
  return !outputs.empty();
}

bool BehavesLike(const model::Mutant& mutant, const Outputs& outputs, Case c) {
  const bool other_operator = !c.info.op().empty() && c.info.op() != mutant.op;
  if (!mutant.needs_large.empty() || other_operator) return false;
  // Stray memory gives NaN as readily as any mutant does.
  if (!mutant.makes_nan && StartsWithNan(outputs, c)) return false;
  const auto outcomes = model::ModelRuntime(mutant).Run(c);
  if (!outcomes || outcomes->size() != c.data_sets.size() ||
      outcomes->back().kind != Outcome::Kind::kRan) {
    return false;
  }
  bool mutant_is_wrong = false;
  for (size_t i = 0; i < outcomes->size(); ++i) {
    const std::vector<Tensor>& mutants = (*outcomes)[i].outputs;
    std::vector<Expectation>& expected = c.data_sets[i].expected;
    if (mutants.size() != expected.size()) return false;
    mutant_is_wrong = mutant_is_wrong || Compare(mutants, expected);
    for (size_t j = 0; j < mutants.size(); ++j) Retarget(expected[j], mutants[j]);
  }
  return mutant_is_wrong && Agrees(outputs, c);
}

}  // namespace nbits::conformance
