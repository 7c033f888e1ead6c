// Turns a group of failures into a finding, by examining and probing it.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_EXPLANATION_H_
#define NBITS_CONFORMANCE_DIAGNOSE_EXPLANATION_H_

#include <span>

#include "conformance/diagnose/diagnosis.h"
#include "conformance/diagnose/grouping.h"

namespace nbits::conformance {

// The group's cases have one verdict. `all` are the groups with that verdict, this one among them.
Finding Explain(Casebook& book, const Group& group, std::span<const Group> all);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_EXPLANATION_H_
