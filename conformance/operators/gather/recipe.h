// The few settings from which a valid GatherBlockQuantized case is made.

#ifndef NBITS_CONFORMANCE_OPERATORS_GATHER_RECIPE_H_
#define NBITS_CONFORMANCE_OPERATORS_GATHER_RECIPE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "conformance/generate/id_words.h"
#include "conformance/generate/recipe.h"
#include "conformance/operators/gather/features.h"
#include "schema/gather_block_quantized.h"

namespace nbits::conformance {

struct GatherRecipe {
  using Indices = GatherIndices;
  using Attributes = GatherAttributes;
  using Values = GatherValues;

  GatherFormat format = {.block_size = 32, .type = ElementType::kFloat};
  Dims table = {5, 64};  // The last dimension counts codes.
  Dims index_dims = {3};
  ElementType index_type = ElementType::kInt64;
  Indices indices = Indices::kInRange;
  bool zero_points = false;
  bool empty_slots = false;  // Omitted zero points are listed, with an empty name.
  Slots fed = Only(gather::kIndices);
  Attributes attributes = Attributes::kExplicit;
  Values values = Values::kDense;
  bool repeated = false;  // There are three data sets. Only the second has indices out of range.
  Surroundings graph = Surroundings::kAlone;
  uint32_t variant = 0;  // Another number gives other data.

  // Other values of these need the onnxruntime dialect, as do some formats.
  int gather_axis = 0;
  int axes_after_blocks = 0;  // quantize_axis is so many axes before the last.
  Dims broadcast;             // The scales have the length 1 on these axes, which are in order.

  // Returns the narrower dialect if the case is valid in both.
  Dialect dialect() const;
  int rank() const { return static_cast<int>(table.size()); }
  int quantize_axis() const { return rank() - 1 - axes_after_blocks; }
  int64_t slices() const { return table[gather_axis]; }
  // Returns the number of codes that one index selects.
  int64_t SliceSize() const;
  Dims ScaleDims() const;
  bool out_of_range() const { return indices >= Indices::kJustOutside; }

  // Recipe, in conformance/generate/recipe.h, explains these.
  GatherRecipe Normalized() const;
  std::string Id() const;
  CaseInfo Info() const;
  Draft Build() const;
  Cost Estimate() const;
  std::vector<Features> OtherCalls() const;
  GatherRecipe MovedInto(const Subset& subset, Random& random) const;
  std::optional<Recipe> Twin() const;
  GatherRecipe Intact() const;
  GatherRecipe WithOrdinaryData() const;
  std::vector<GatherRecipe> Simpler() const;

  // Reads what Id() writes, after the operator's prefix.
  static std::optional<Recipe> Parse(IdReader& words);
  // The released group `mixed` comes from the first of these, so only the second may change.
  static GatherRecipe DrawReleased(Random& random);
  static GatherRecipe Draw(Random& random);
  static GatherRecipe DrawExtended(Random& random);
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_GATHER_RECIPE_H_
