#include "conformance/quality/coverage.h"

#include <iterator>

#include "conformance/operators/families.h"

namespace nbits::conformance {

Coverage CoverageOf(const CaseInfo& info) {
  if (info.kind != CaseClass::kValid) return {};
  return FindFamily(info.op())->coverage(info.features);
}

std::vector<std::string> FeaturePairs(const CaseInfo& info) {
  const Parameters classes = CoverageOf(info).classes.ToParameters();
  std::vector<std::string> pairs;
  for (auto a = classes.begin(); a != classes.end(); ++a) {
    const std::string first = Format("{} {}={} ", info.op(), a->first, a->second);
    for (auto b = std::next(a); b != classes.end(); ++b) {
      pairs.push_back(first + b->first + "=" + b->second);
    }
  }
  return pairs;
}

std::optional<model::FastPath> FastPathOf(const CaseInfo& info) {
  if (info.kind != CaseClass::kValid) return std::nullopt;
  const Features& f = info.features;
  const int64_t rows = *f.Get(FindFamily(info.op())->rows);
  if (rows == 0) return std::nullopt;
  return model::FastPath{.type = *f.Get(feature::kType),
                         .bits = static_cast<int>(*f.Get(feature::kBits)),
                         .one_row = rows == 1 && f.Get(feature::kUse) != Use::kResized,
                         .level4 = f.Get(feature::kLevel) == 4,
                         .ragged = f.Get(feature::kLastBlock) != LastBlock::kWhole};
}

std::vector<model::FastPath> FastPathsOf(const Family& family) {
  const bool has_levels = family.FindDomain(feature::kLevel.name) != nullptr;
  std::vector<model::FastPath> paths;
  for (const FeatureValue& type : family.FindDomain(feature::kType.name)->values) {
    for (const FeatureValue& bits : family.FindDomain(feature::kBits.name)->values) {
      for (int flags = 0; flags < 8; ++flags) {
        const model::FastPath path = {.type = *feature::kType.Decode(type),
                                      .bits = static_cast<int>(std::get<int64_t>(bits)),
                                      .one_row = (flags & 1) != 0,
                                      .level4 = (flags & 2) != 0,
                                      .ragged = (flags & 4) != 0};
        if (has_levels || !path.level4) paths.push_back(path);
      }
    }
  }
  return paths;
}

}  // namespace nbits::conformance
