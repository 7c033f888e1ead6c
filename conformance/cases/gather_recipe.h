// The few parameters from which a valid GatherBlockQuantized case is made. The methods are those of
// MatMulRecipe.

#ifndef NBITS_CONFORMANCE_CASES_GATHER_RECIPE_H_
#define NBITS_CONFORMANCE_CASES_GATHER_RECIPE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "base/random.h"
#include "conformance/cases/draft.h"
#include "schema/gather_block_quantized.h"

namespace nbits::conformance {

struct GatherRecipe {
  enum class Indices {
    kInRange,
    kNegative,
    kJustOutside,  // Some are one past either end.
    kFarOutside,   // Some are the extremes of their type, or valid in their low 32 bits.
  };
  enum class Attributes { kExplicit, kDefaults, kNegativeAxes };
  enum class Values { kDense, kSpecial };

  GatherFormat format = {.block_size = 32, .type = ElementType::kFloat};
  Dims table = {5, 64};  // The last dimension counts codes.
  Dims index_dims = {3};
  ElementType index_type = ElementType::kInt64;
  Indices indices = Indices::kInRange;
  bool zero_points = false;
  bool empty_slots = false;
  Slots fed = Only(gather::kIndices);
  Attributes attributes = Attributes::kExplicit;
  Values values = Values::kDense;
  bool repeated = false;  // Three data sets. Only the second has indices out of range.
  uint32_t variant = 0;

  static GatherRecipe Draw(Random& random);
  GatherRecipe Normalized() const;
  std::string Id() const;
  CaseInfo Info() const;
  Draft Build() const;
  std::vector<GatherRecipe> Simpler() const;

  bool out_of_range() const { return indices >= Indices::kJustOutside; }
  // The same with every index in range.
  GatherRecipe Twin() const;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_CASES_GATHER_RECIPE_H_
