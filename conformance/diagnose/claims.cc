#include "conformance/diagnose/claims.h"

#include <algorithm>

#include "base/text.h"

namespace nbits::conformance {

using enum Part::Kind;

std::pair<int64_t, int64_t> Part::Range(int64_t size, int64_t inside) const {
  switch (kind) {
    case kAll:
      return {0, size};
    case kFirst:
      return {0, 1};
    case kLast:
      return {size - 1, size};
    case kRemainder:
      return {size - size % n, size};
    case kFrom:
      return {std::min(n, size), size};
    case kBand:
      return {inside / n * n, std::min(inside / n * n + n, size)};
  }
  std::unreachable();
}

std::string Part::Describe(std::string_view noun) const {
  switch (kind) {
    case kAll:
      return Format("all {}s", noun);
    case kFirst:
      return Format("the first {}", noun);
    case kLast:
      return Format("the last {}", noun);
    case kRemainder:
      return Format("the {}s that tiles of {} leave over", noun, n);
    case kFrom:
      return Format("the {}s from index {} on", noun, n);
    case kBand:
      return n == 1 ? Format("one {}", noun) : Format("one band of {} {}s", n, noun);
  }
  std::unreachable();
}

bool Place::confined() const {
  return (rows && rows->kind != kAll) || (columns && columns->kind != kAll);
}

std::string Place::Describe() const {
  if (!confined()) return rows && columns ? "the errors lie everywhere" : "";
  std::vector<std::string> parts;
  if (rows && rows->kind != kAll) parts.push_back(rows->Describe("row"));
  if (columns && columns->kind != kAll) parts.push_back(columns->Describe("column"));
  return "the errors lie only in " + Join(parts, ", and there in ");
}

std::optional<int64_t> Threshold::ValueIn(const Features& features) const {
  int64_t product = 1;
  for (const std::string& name : sizes) {
    const FeatureValue* value = features.Find(name);
    const int64_t* size = value ? std::get_if<int64_t>(value) : nullptr;
    if (!size) return std::nullopt;
    if (__builtin_mul_overflow(product, *size, &product)) return INT64_MAX;
  }
  return product;
}

std::string Threshold::AsTrait() const {
  if (fails == passes + 1) return Format("{}>={}", Join(sizes, "*"), fails);
  return Format("{}>{}", Join(sizes, "*"), passes);
}

std::string Threshold::Describe() const {
  std::string text = Format("from {} = {}", Join(sizes, "*"), fails);
  if (fails > passes + 1) text += Format(" (not at {})", passes);
  if (fails_next > 0) text += Format(" (next at {})", fails_next);
  return text;
}

}  // namespace nbits::conformance
