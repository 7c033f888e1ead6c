// A threshold mutant is wrong only beyond some size, as a kernel for large problems would be. The
// thresholds are drawn at random, so that no case was chosen to catch the mutant. It is given as
// the damage that it does to a right output, because a scalar kernel is too slow at real sizes.

#ifndef NBITS_CONFORMANCE_GENERATE_THRESHOLD_MUTANT_H_
#define NBITS_CONFORMANCE_GENERATE_THRESHOLD_MUTANT_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "schema/node.h"

namespace nbits::conformance::model {

// This takes the index of an output element and its wrong value, and returns whether to go on.
using Spoil = std::function<bool(int64_t index, double value)>;

struct FaultTruth;  // fault_truth.h defines this.

struct ThresholdMutant {
  std::string_view op;
  std::string description;
  // Calls `spoil` for the elements that the mutant computes wrongly, in at most `limit` rows and as
  // many columns. The call is valid, and `right` is a correct kernel's output for it.
  std::function<void(const Node& call, const Tensor& right, int64_t limit, const Spoil& spoil)>
      damage;
  std::shared_ptr<const FaultTruth> truth;
};

}  // namespace nbits::conformance::model

#endif  // NBITS_CONFORMANCE_GENERATE_THRESHOLD_MUTANT_H_
