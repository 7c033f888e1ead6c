// Measures a suite with the model kernel: which mutants it misses, and which correct kernels it
// blames.

#ifndef NBITS_CONFORMANCE_QUALITY_SHARPNESS_H_
#define NBITS_CONFORMANCE_QUALITY_SHARPNESS_H_

#include <string>
#include <vector>

#include "conformance/case/subset.h"
#include "conformance/generate/model_runtime.h"
#include "conformance/generate/threshold_mutant.h"

namespace nbits::conformance {

Result<bool> Catches(const Case& c, const model::Mutant& mutant);

// Returns the names of those of `mutants` that pass every case.
Result<std::vector<std::string>> Survivors(const Suite& suite, std::vector<model::Mutant> mutants);

// This is the result of confining every mutant to each fast path in turn. The lists say "mutant on
// path".
struct Confinement {
  size_t tried = 0;
  size_t exempt = 0;
  std::vector<std::string> survivors;
  std::vector<std::string>
      false_exemptions;  // These were declared invisible, but a case shows them.
};
Result<Confinement> Confine(const Suite& suite);

// Returns those of `mutants` that pass every case of a suite whose models have no computed
// operands. Only a part of each mutant's damage is looked at, so this errs toward calling one a
// survivor.
Result<std::vector<model::ThresholdMutant>> ThresholdSurvivors(
    const Suite& suite, std::vector<model::ThresholdMutant> mutants);

// For each failure of a correct kernel under its profile, names the kernel, the case and the
// message.
Result<std::vector<std::string>> FalseBlame(const Suite& suite);

// Returns the usual kind of test: bell-shaped random data, and a tolerance of 0.05 + 2%.
Suite OrdinaryPractice();

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_QUALITY_SHARPNESS_H_
