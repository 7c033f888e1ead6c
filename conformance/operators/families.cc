#include "conformance/operators/families.h"

#include "conformance/operators/gather/family.h"
#include "conformance/operators/gather/recipe.h"
#include "conformance/operators/matmul/family.h"
#include "conformance/operators/matmul/recipe.h"

namespace nbits::conformance {

std::span<const Family* const> Families() {
  static const Family* const kFamilies[] = {&MatMulFamily(), &GatherFamily()};
  return kFamilies;
}

const Family* FindFamily(std::string_view op) {
  for (const Family* family : Families()) {
    if (family->schema.name == op) return family;
  }
  return nullptr;
}

std::vector<Domain> KnownFeatures() {
  std::vector<Domain> known;
  for (const Family* family : Families()) known.append_range(family->features);
  return known;
}

Recipe DrawReleasedRecipe(Random& random) {
  if (random.OneIn(4)) return GatherRecipe::DrawReleased(random);
  return MatMulRecipe::DrawReleased(random);
}

}  // namespace nbits::conformance
