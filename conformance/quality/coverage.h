// The combinations of features that the suites promise to cover.

#ifndef NBITS_CONFORMANCE_QUALITY_COVERAGE_H_
#define NBITS_CONFORMANCE_QUALITY_COVERAGE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "conformance/case/case.h"

namespace nbits::conformance {

// A valid case's parameters, with sizes sorted into a few classes. Without the operator.
Parameters Features(const CaseInfo& info);

// Every pair of them, as "MatMulNBits bits=4 type=FLOAT".
std::vector<std::string> FeaturePairs(const CaseInfo& info);

// How many of a case's features a runtime may well lack, such as BFLOAT16 or an encoded B.
int UnusualFeatures(const CaseInfo& info);

// Roughly what a valid case takes on disk.
int64_t EstimatedBytes(const CaseInfo& info);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_QUALITY_COVERAGE_H_
