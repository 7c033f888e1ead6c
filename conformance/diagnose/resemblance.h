// What the wrong outputs of one case resemble: a mutant's, or those of a less precise kernel.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_RESEMBLANCE_H_
#define NBITS_CONFORMANCE_DIAGNOSE_RESEMBLANCE_H_

#include <bitset>
#include <string_view>

#include "conformance/generate/mutant.h"
#include "conformance/run/runner.h"

namespace nbits::conformance {

// Returns whether the runtime's outputs would have been right, had the mutant been the reference.
bool BehavesLike(const model::Mutant& mutant, const CaseResult& result, Case c);

// Each of these is a loss of precision, and completes the sentence "these cases ...".
inline constexpr std::string_view kPrecisionLosses[] = {
    "would pass under --profile relaxed",
    "are consistent with computing in FLOAT16",
    "are consistent with computing in BFLOAT16",
    "are consistent with quantizing the activations to INT8",
};

// This has one bit for each loss of precision.
struct PrecisionVerdict {
  using Losses = std::bitset<std::size(kPrecisionLosses)>;

  Losses excuses;   // The outputs are right if this loss is permitted.
  Losses evidence;  // They are right with this loss, under tolerances that are still tight.
};
PrecisionVerdict JudgePrecision(const CaseResult& result, Case c);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_RESEMBLANCE_H_
