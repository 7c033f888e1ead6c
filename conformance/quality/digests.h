// A digest is a hash of a group's cases. Recorded digests show that generation never changes.

#ifndef NBITS_CONFORMANCE_QUALITY_DIGESTS_H_
#define NBITS_CONFORMANCE_QUALITY_DIGESTS_H_

#include <map>
#include <string>

#include "conformance/case/case.h"

namespace nbits::conformance {

// Returns the line of a file of digests for each group, as "<data> <nodes> <group>". The first hash
// covers the cases' ids, operands, outputs and tolerances. The second covers their nodes with their
// attributes, and all that is in subgraphs and functions.
Result<std::map<std::string, std::string>> DigestLines(const Suite& suite);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_QUALITY_DIGESTS_H_
