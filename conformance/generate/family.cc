#include "conformance/generate/family.h"

#include <algorithm>

namespace nbits::conformance {

const Domain* Family::FindDomain(std::string_view name) const {
  const auto found =
      std::ranges::find(features, name, [](const Domain& domain) { return domain.feature->name; });
  return found == features.end() ? nullptr : &*found;
}

FeatureValue SizeClass(int64_t size) {
  if (size <= 1) return size;
  return size <= 16 ? "few" : "many";
}

Coverage CommonCoverage(const Features& features, int64_t rows) {
  const int64_t block_size = *features.Get(feature::kBlockSize);
  Coverage coverage = {features};
  Features& classes = coverage.classes;
  classes.Erase(feature::kOperator);
  classes.Set(feature::kBlocks.name, Format("{}mod4", *features.Get(feature::kBlocks) % 4));
  if (features.Get(feature::kRank) >= 4) classes.Set(feature::kRank.name, "high");
  if (block_size > 4096) classes.Set(feature::kBlockSize.name, "huge");
  coverage.unusual =
      (features.Get(feature::kType) == ElementType::kBfloat16) + (rows == 0) + (block_size > 256);
  return coverage;
}

std::string GoalOf(const Features& features, std::optional<bool> one_row,
                   std::initializer_list<const Feature*> chosen) {
  std::string goal(*features.Get(feature::kOperator));
  if (one_row) goal += *one_row ? " one row" : " several rows";
  for (const Feature* feature : chosen) {
    const FeatureValue* value = features.Find(feature->name);
    goal += Format(" {}={}", feature->name, value ? TextOf(*value) : "none");
  }
  return goal;
}

}  // namespace nbits::conformance
