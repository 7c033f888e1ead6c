// Says why a runtime failed: sorts the failures by cause and, where it can, names the mistake.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_DIAGNOSIS_H_
#define NBITS_CONFORMANCE_DIAGNOSE_DIAGNOSIS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "conformance/run/runner.h"

namespace nbits::conformance {

// Failures with one verdict and one cause.
struct Finding {
  Verdict verdict;
  std::vector<size_t> cases;        // Indices into the report's results, the plainest case first.
  std::string cause;                // May be empty.
  std::string mutant;               // The one whose outputs they match, if any.
  std::vector<std::string> traits;  // That all of the cases have.
  size_t passing_alike = 0;         // Passing cases that have them too.

  // As "all 14 have bits=4, blocks odd; no passing case does".
  std::string Commonality() const;
};

// Every failure is in exactly one finding. Wrong answers come first, and large groups before small.
std::vector<Finding> Diagnose(const Report& report);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_DIAGNOSIS_H_
