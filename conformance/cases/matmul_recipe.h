// The few parameters from which a valid MatMulNBits case is made.

#ifndef NBITS_CONFORMANCE_CASES_MATMUL_RECIPE_H_
#define NBITS_CONFORMANCE_CASES_MATMUL_RECIPE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "base/random.h"
#include "conformance/cases/draft.h"
#include "conformance/cases/matmul_values.h"
#include "schema/matmul_nbits.h"

namespace nbits::conformance {

struct MatMulRecipe {
  enum class Attributes {
    kExplicit,
    kDefaults,   // Those that have their default values are left out.
    kPrepacked,  // Adds weight_prepacked = 0.
  };
  enum class Use {
    kOnce,
    kRepeated,  // Three data sets, in which every graph input changes.
    kResized,   // The same, and A's first dimension changes too.
    kShared,    // A second node has the same A and B, and scales and zero points of its own.
  };

  MatMulFormat format = {.K = 64, .N = 3, .block_size = 32, .type = ElementType::kFloat};
  Dims rows = {3};  // A's leading dimensions.
  bool bias = false;
  bool flat_scales = false;
  bool flat_zero_points = false;
  bool empty_slots = false;  // Omitted inputs at the end are listed, with empty names.
  Slots fed = Only(matmul::kA);
  Attributes attributes = Attributes::kExplicit;
  Use use = Use::kOnce;
  MatMulValues values = MatMulValues::kExact;
  uint32_t variant = 0;  // Another number gives other data.

  static MatMulRecipe Draw(Random& random);

  // The nearest recipe that is valid and has no setting without effect. The rest take only these.
  MatMulRecipe Normalized() const;

  // Spells out the whole recipe, and seeds its data.
  std::string Id() const;
  CaseInfo Info() const;
  Draft Build() const;

  // Recipes that are smaller or plainer in one respect.
  std::vector<MatMulRecipe> Simpler() const;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_CASES_MATMUL_RECIPE_H_
