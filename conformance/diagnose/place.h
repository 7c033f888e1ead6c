// Finds the part of an axis that holds the errors of all of a fault's cases.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_PLACE_H_
#define NBITS_CONFORMANCE_DIAGNOSE_PLACE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "conformance/diagnose/claims.h"
#include "conformance/diagnose/examination.h"

namespace nbits::conformance {

using Axis = std::vector<Extent> Examination::*;  // This is either the rows or the columns.
std::vector<Extent> ExtentsOn(Axis axis, std::span<const Examination* const> examinations);

// Returns whether the errors of both sets of cases lie in the same part of one axis.
bool AreConfinedAlike(std::span<const Examination* const> first,
                      std::span<const Examination* const> second);

// Returns the smallest parts that hold every error and are mostly wrong, the plainest first. If
// there are several, the sizes seen so far do not tell them apart.
std::vector<Part> PartsThatFit(std::span<const Extent> extents);

// Returns the one part that the extents show, if they do. `complete` says that the extents are
// those of all of the fault's cases.
std::optional<Part> PartShown(std::span<const Extent> extents, bool complete);

// Returns a size at which one more extent may let PartShown decide. It is `near` or more, and
// differs from that by a multiple of `step`.
std::optional<int64_t> TellingSize(std::span<const Extent> extents, int64_t near, int64_t step);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_PLACE_H_
