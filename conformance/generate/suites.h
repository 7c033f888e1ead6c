// The generated suites, whole or fitted to a subset.

#ifndef NBITS_CONFORMANCE_GENERATE_SUITES_H_
#define NBITS_CONFORMANCE_GENERATE_SUITES_H_

#include <span>
#include <vector>

#include "conformance/generate/plan.h"

namespace nbits::conformance {

// Returns what every operator plans for the suite.
Plan PlanOf(SuiteName suite);

// Returns each planned case once, in the group that was released first. Twins come along.
Suite SuiteOf(Plan plan);

// Returns the cases of the named suites for a kernel that supports only `subset`.
//
// Filtering would leave too little: a kernel that needs K and N to be multiples of 128 would meet
// almost nothing of `full`. So a case that is outside only by its format or its sizes is moved to
// the nearest place inside, where it has another id. A case that is outside by its type, bit width
// or level is dropped, since the suites cross those in full.
Suite GeneratedSuite(std::span<const SuiteName> names, const Subset& subset = {});
inline Suite GeneratedSuite(SuiteName name) { return GeneratedSuite({&name, 1}); }

// Returns the cases of a stored suite that are inside `subset`, and their twins.
Suite Restricted(Suite stored, const Subset& subset);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_SUITES_H_
