// A digest is a hash of a group's cases. Recorded digests show that generation never changes.

#ifndef NBITS_CONFORMANCE_QUALITY_DIGESTS_H_
#define NBITS_CONFORMANCE_QUALITY_DIGESTS_H_

#include <cstdint>
#include <map>
#include <string>

#include "conformance/case/case.h"

namespace nbits::conformance {

// Returns, for each group, a hash of its cases' ids, operands, outputs and tolerances.
Result<std::map<std::string, uint64_t>> Digests(const Suite& suite);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_QUALITY_DIGESTS_H_
