// The few settings from which a valid MatMulNBits case is made.

#ifndef NBITS_CONFORMANCE_OPERATORS_MATMUL_RECIPE_H_
#define NBITS_CONFORMANCE_OPERATORS_MATMUL_RECIPE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "conformance/generate/id_words.h"
#include "conformance/generate/recipe.h"
#include "conformance/operators/matmul/features.h"
#include "schema/matmul_nbits.h"

namespace nbits::conformance {

struct MatMulRecipe {
  using Attributes = MatMulAttributes;

  MatMulFormat format = {.K = 64, .N = 3, .block_size = 32, .type = ElementType::kFloat};
  Dims rows = {3};  // These are A's leading dimensions.
  bool bias = false;
  bool flat_scales = false;
  bool flat_zero_points = false;
  bool empty_slots = false;  // Omitted inputs at the end are listed, with empty names.
  Slots fed = Only(matmul::kA);
  Attributes attributes = Attributes::kExplicit;
  Use use = Use::kOnce;
  MatMulValues values = MatMulValues::kExact;
  Surroundings graph = Surroundings::kAlone;
  uint32_t variant = 0;  // Another number gives other data.

  // These need the onnxruntime dialect, as do some formats. `groups` decides format.grouped.
  Groups groups = Groups::kNone;
  GIdxLength g_idx_length = GIdxLength::kK;
  // If this is set, the model has the DequantizeLinear form, with weights of this type.
  ElementType dequantized_from = ElementType::kUnknown;

  // Returns the narrower dialect if the case is valid in both.
  Dialect dialect() const;

  // Recipe, in conformance/generate/recipe.h, explains these.
  MatMulRecipe Normalized() const;
  std::string Id() const;
  CaseInfo Info() const;
  Draft Build() const;
  Cost Estimate() const;
  std::vector<Features> OtherCalls() const;
  MatMulRecipe MovedInto(const Subset& subset, Random& random) const;
  std::optional<Recipe> Twin() const { return std::nullopt; }
  MatMulRecipe Intact() const;
  MatMulRecipe WithOrdinaryData() const;
  std::vector<MatMulRecipe> Simpler() const;

  // Returns A's leading dimensions in data set `run`.
  Dims RowsOfRun(int run) const;

  // Reads what Id() writes, after the operator's prefix.
  static std::optional<Recipe> Parse(IdReader& words);
  // The released group `mixed` comes from the first of these, so only the second may change.
  static MatMulRecipe DrawReleased(Random& random);
  static MatMulRecipe Draw(Random& random);
  static MatMulRecipe DrawExtended(Random& random);
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_MATMUL_RECIPE_H_
