// The list of operators. No other shared file names one.

#ifndef NBITS_CONFORMANCE_OPERATORS_FAMILIES_H_
#define NBITS_CONFORMANCE_OPERATORS_FAMILIES_H_

#include <span>
#include <string_view>
#include <vector>

#include "conformance/generate/family.h"

namespace nbits::conformance {

std::span<const Family* const> Families();

// Returns null if no operator has that name.
const Family* FindFamily(std::string_view op);

// Returns the features of all operators.
std::vector<Domain> KnownFeatures();

// Draws the next case of the released group `mixed`. This stream is frozen: new operators and new
// settings belong in Family::draw.
Recipe DrawReleasedRecipe(Random& random);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_FAMILIES_H_
