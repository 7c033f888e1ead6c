// For tests: the level-0 methods that only CPUs with VNNI choose, in a form that any CPU can run.

#ifndef NBITS_OPTIMIZED_KERNELS_FORCED_METHODS_H_
#define NBITS_OPTIMIZED_KERNELS_FORCED_METHODS_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "optimized/kernels/kernels.h"

namespace nbits::optimized {

struct ForcedKernels {
  std::string_view name;
  Kernels kernels;
};

// Returns Highway's number for the instruction set that every CPU of this architecture has.
int64_t BaselineTarget();

// Returns a copy of `baseline`, the kernels of that target, for each form of the three-digit
// method. The copy takes that form for every call that it is right for, with an emulated dot
// product.
std::vector<ForcedKernels> ForceThreeDigits(const Kernels& baseline);

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_KERNELS_FORCED_METHODS_H_
