// What changed between two reports, as between two releases of a runtime or two machines.

#ifndef NBITS_CONFORMANCE_REPORTS_DIFFERENCE_H_
#define NBITS_CONFORMANCE_REPORTS_DIFFERENCE_H_

#include <string>

#include "conformance/reports/scorecard.h"

namespace nbits::conformance {

struct Difference {
  // A refusal is worse than a pass, and any other failure is worse than a refusal.
  bool any_worse = false;
  // This lists the cases whose verdicts changed, grouped by the change and by its cause.
  std::string text;
};

// Compares the cases that both reports have. It fails if there are none.
Result<Difference> Differ(const Scorecard& before, const Scorecard& after);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_REPORTS_DIFFERENCE_H_
