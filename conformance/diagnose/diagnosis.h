// Says why a runtime failed: sorts the failures by cause, and states of each cause what the outputs
// and some further runs have shown. docs/reports.md has the rules.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_DIAGNOSIS_H_
#define NBITS_CONFORMANCE_DIAGNOSE_DIAGNOSIS_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "conformance/case/subset.h"
#include "conformance/diagnose/claims.h"
#include "conformance/run/runner.h"

namespace nbits::conformance {

// A finding holds the failures that have one verdict and one cause.
struct Finding {
  Verdict verdict;
  std::vector<size_t> cases;  // These index the report's results, the plainest case first.
  // This says in words all that was shown of the cause. It is empty if nothing was.
  std::string cause;
  std::string mutant;               // This names the mutant whose outputs they match, if any.
  std::vector<std::string> traits;  // All of the cases have these, and no probe has refuted one.
  size_t passing_alike = 0;         // So many passing cases have them too.

  // The next five are the parts of `cause`.
  std::string equality;          // This completes the sentence "the wrong elements ...".
  bool lower_precision = false;  // The cause is a loss of precision, and not a mistake of logic.
  Place place;
  std::vector<Threshold> thresholds;
  std::string after;  // The first case passes alone, and fails once the case of this id has run.

  size_t examined = 0;   // The equality and the place rest on so many of the cases,
  size_t probes = 0;     // and on those of so many probes that failed.
  std::string smallest;  // This is the id of the smallest probe that failed, if any did.

  // Returns a sentence such as "all 14 have bits=4, blocks odd; no passing case does".
  std::string Commonality() const;
};

// This lets the diagnosis put further cases, called probes, to the runtime.
struct Probing {
  // Makes a new runtime, with the settings under which that case failed.
  std::function<Result<std::unique_ptr<Runtime>>(const CaseResult& failure)> make_runtime;
  Subset subset;       // No probe leaves it.
  double seconds = 0;  // No probe starts after this time.
  // This is optional. A probe for which it returns true counts as passed, and is not even made.
  std::function<bool(const Features&)> is_sure_to_pass;
};

// Every failure is in exactly one finding. Wrong answers come first, and large groups before small.
std::vector<Finding> Diagnose(const Report& report, const Probing& probing = {});

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_DIAGNOSIS_H_
