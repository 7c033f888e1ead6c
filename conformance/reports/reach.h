// A pass says nothing about what was not tried. This finds what that was.

#ifndef NBITS_CONFORMANCE_REPORTS_REACH_H_
#define NBITS_CONFORMANCE_REPORTS_REACH_H_

#include <string>
#include <vector>

#include "conformance/case/subset.h"
#include "conformance/run/runner.h"

namespace nbits::conformance {

// Returns a phrase for each operator that `subset` admits, which names the sizes, types and formats
// at which no output was compared, and one more if no node had neighbours.
std::vector<std::string> NotReached(const Report& report, const Subset& subset);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_REPORTS_REACH_H_
