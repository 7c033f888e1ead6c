// Finds the mutants whose outputs a runtime's wrong ones match.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_MUTANT_SEARCH_H_
#define NBITS_CONFORMANCE_DIAGNOSE_MUTANT_SEARCH_H_

#include <vector>

#include "conformance/diagnose/grouping.h"

namespace nbits::conformance {

// Returns a group for each such mutant. No two of them share a case.
std::vector<Group> GroupByMutant(const Casebook& book, const CaseSet& wrong);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_MUTANT_SEARCH_H_
