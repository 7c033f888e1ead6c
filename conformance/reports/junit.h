// The report for CI systems.

#ifndef NBITS_CONFORMANCE_REPORTS_JUNIT_H_
#define NBITS_CONFORMANCE_REPORTS_JUNIT_H_

#include <string>

#include "conformance/reports/assessment.h"

namespace nbits::conformance {

// Whatever fails the run is a failure. A known failure, and a node that an audit left out, is a
// skipped test.
std::string JUnitReport(const Assessment& assessment);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_REPORTS_JUNIT_H_
