// The oracle says what a case's outputs should be, and whether given outputs are right.

#ifndef NBITS_CONFORMANCE_GENERATE_ORACLE_H_
#define NBITS_CONFORMANCE_GENERATE_ORACLE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/case/case.h"
#include "judge/compare.h"
#include "judge/profile.h"

namespace nbits::conformance {

using judge::kProfileNames;
using judge::Liberties;
using judge::Profile;

// Gives each data set of a valid case its expected outputs and their strict tolerances, and
// declares the shapes of the model's outputs. A dimension that differs between the data sets is
// symbolic.
Status AddExpectations(Case& c);

// Replaces the tolerances of a valid case by those that `liberties(type)` give.
Status Loosen(Case& c, const judge::LibertiesOf& liberties);

struct Mismatch : judge::Mismatch {
  int data_set = 0;
  int output = 0;
};

// Returns nothing if the outputs are right.
std::optional<Mismatch> Compare(std::span<const Tensor> outputs,
                                std::span<const Expectation> expected);

struct ElementCounts {
  int64_t all = 0;
  int64_t not_judged = 0;
};
ElementCounts CountElements(const Case& c);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_ORACLE_H_
