// What a case's outputs should be, and whether given outputs are.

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
#include "judge/matmul_bound.h"

namespace nbits::conformance {

using judge::kProfileNames;
using judge::Liberties;
using judge::Profile;

// The reference's outputs and their strict tolerances.
Result<std::vector<Expectation>> Expect(const graph::Model& model, const DataSet& data);

// Replaces the tolerances of a valid case by those that `liberties(type)` give.
Status Loosen(Case& c, const std::function<Liberties(ElementType)>& liberties);

struct Mismatch : judge::Mismatch {
  int data_set = 0;
  int output = 0;
};

// Empty if the outputs are right.
std::optional<Mismatch> Compare(std::span<const Tensor> outputs,
                                std::span<const Expectation> expected);

struct ElementCounts {
  int64_t all = 0;
  int64_t not_judged = 0;
};
ElementCounts CountElements(const Case& c);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_ORACLE_H_
