// What is true of a threshold mutant. The measure of the diagnosis holds each statement against it.

#ifndef NBITS_CONFORMANCE_GENERATE_FAULT_TRUTH_H_
#define NBITS_CONFORMANCE_GENERATE_FAULT_TRUTH_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "conformance/case/feature.h"

namespace nbits::conformance::model {

struct FaultTruth {
  struct Range {
    int64_t first;
    int64_t end;
    bool operator==(const Range&) const = default;
  };
  struct Effect {
    Range rows;
    Range columns;
    std::vector<std::string>
        phrases;  // These phrases of an equality are true of the elements there.
    bool lower_precision = false;
  };

  // Returns what the mutant does to a case with these features, whether or not the case's data
  // shows it. It returns nothing if the mutant computes that case correctly.
  std::function<std::optional<Effect>(const Features&)> effect;
};

}  // namespace nbits::conformance::model

#endif  // NBITS_CONFORMANCE_GENERATE_FAULT_TRUTH_H_
