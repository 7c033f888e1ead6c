// Sorts the wrong cases of a run into groups that each seem to have one cause.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_GROUPING_H_
#define NBITS_CONFORMANCE_DIAGNOSE_GROUPING_H_

#include <optional>
#include <vector>

#include "conformance/diagnose/casebook.h"
#include "conformance/generate/mutant.h"

namespace nbits::conformance {

struct Group {
  CaseSet cases;
  // These cases founded the group, by sharing a mutant's outputs, an equality or else a few traits.
  CaseSet core = cases;
  std::optional<model::Mutant> mutant;
};

// Returns the largest group first. Some cases of each have been examined.
std::vector<Group> GroupWrongCases(Casebook& book);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_GROUPING_H_
