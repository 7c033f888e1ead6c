// The generated suites. `golden`, which is stored, is a selection from `full`.

#ifndef NBITS_CONFORMANCE_CASES_SUITES_H_
#define NBITS_CONFORMANCE_CASES_SUITES_H_

#include <cstdint>
#include <map>
#include <string>

#include "conformance/case/case.h"

namespace nbits::conformance {

Suite FullSuite();
Suite LargeSuite();

// For each group, a hash of its cases' ids, operands, outputs and tolerances.
Result<std::map<std::string, uint64_t>> Digests(const Suite& suite);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_CASES_SUITES_H_
