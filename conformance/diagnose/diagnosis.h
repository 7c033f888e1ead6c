// Says why a runtime failed: sorts the failures by cause and, where it can, names the mistake.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_DIAGNOSIS_H_
#define NBITS_CONFORMANCE_DIAGNOSE_DIAGNOSIS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "conformance/run/runner.h"

namespace nbits::conformance {

// A finding holds the failures that have one verdict and one cause.
struct Finding {
  Verdict verdict;
  std::vector<size_t> cases;        // These index the report's results, the plainest case first.
  std::string cause;                // This is empty if no cause was shown.
  std::string mutant;               // This names the mutant whose outputs they match, if any.
  std::vector<std::string> traits;  // All of the cases have these.
  size_t passing_alike = 0;         // So many passing cases have them too.

  // Returns a sentence such as "all 14 have bits=4, blocks odd; no passing case does".
  std::string Commonality() const;
};

// Every failure is in exactly one finding. Wrong answers come first, and large groups before small.
std::vector<Finding> Diagnose(const Report& report);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_DIAGNOSIS_H_
