// A model kernel is a scalar implementation of one operator, cut into stages that can each be
// replaced. It measures the suites: no correct variant of it may be blamed, and no mutant of it may
// pass. The diagnosis names a runtime's mistake by the mutant that it behaves like.

#ifndef NBITS_CONFORMANCE_GENERATE_MODEL_KERNEL_H_
#define NBITS_CONFORMANCE_GENERATE_MODEL_KERNEL_H_

#include <algorithm>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "judge/profile.h"
#include "schema/node.h"

namespace nbits::conformance::model {

// This is one run of one node.
struct Call {
  Node node;
  std::vector<bool> fed;  // This says for each slot whether the operand may change between runs.
};

// Computes `call`. A wrong kernel may also use what a real one could have kept: the `first` call on
// the same loaded model, and the bytes that this node's output held after its previous run.
using Kernel = std::function<Result<Tensor>(const Call& call, const Call& first, Bytes previous)>;

// Returns the value of an attribute, unless the node leaves it to its default.
inline std::optional<int64_t> Given(const std::vector<Attribute>& attributes,
                                    std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? std::nullopt : std::optional(found->value);
}

struct CorrectKernel {
  std::string_view op;
  std::string_view name;
  judge::Profile profile;  // This is the strictest profile that allows the kernel.
  Kernel kernel;
};

}  // namespace nbits::conformance::model

#endif  // NBITS_CONFORMANCE_GENERATE_MODEL_KERNEL_H_
