// Measures the diagnosis, by holding what it says of a threshold mutant against the truth.

#ifndef NBITS_CONFORMANCE_QUALITY_DIAGNOSIS_QUALITY_H_
#define NBITS_CONFORMANCE_QUALITY_DIAGNOSIS_QUALITY_H_

#include <string>

#include "conformance/case/case.h"
#include "conformance/case/subset.h"
#include "conformance/generate/threshold_mutant.h"

namespace nbits::conformance {

struct DiagnosisGrade {
  enum class Kind {
    kRight,     // It names the cause or confines the place, and all that it says is true.
    kAbsent,    // It does neither, and says nothing false.
    kWrong,     // A cause, a place or a threshold is false.
    kUncaught,  // None of the cases that were run shows the fault.
  };
  Kind kind;
  std::string said;
};

// Diagnoses a run of the mutant on the suite. Of the cases that the mutant gets wrong only the
// cheapest few are in that run, which saves time and leaves the diagnosis less to go by.
Result<DiagnosisGrade> GradeDiagnosis(const model::ThresholdMutant& mutant, const Suite& suite,
                                      const Subset& subset);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_QUALITY_DIAGNOSIS_QUALITY_H_
