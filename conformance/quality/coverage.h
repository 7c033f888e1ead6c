// The combinations that the suites promise to cover.

#ifndef NBITS_CONFORMANCE_QUALITY_COVERAGE_H_
#define NBITS_CONFORMANCE_QUALITY_COVERAGE_H_

#include <optional>
#include <string>
#include <vector>

#include "conformance/generate/family.h"

namespace nbits::conformance {

// This is empty for a case that is not valid.
Coverage CoverageOf(const CaseInfo& info);

// Returns every pair of the case's feature classes, each with the operator's name in front.
std::vector<std::string> FeaturePairs(const CaseInfo& info);

// Returns the path that a case takes, if it is valid and has an output with elements.
std::optional<model::FastPath> FastPathOf(const CaseInfo& info);
std::vector<model::FastPath> FastPathsOf(const Family& family);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_QUALITY_COVERAGE_H_
