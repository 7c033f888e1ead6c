#include "conformance/generate/id_words.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace nbits::conformance {
namespace {

// Two shapes together stay within the validator's rank, and a shape's size is far from overflowing.
constexpr size_t kMostDimensions = kMaxRank / 2;
constexpr double kMostElements = 0x1p48;
constexpr double kLargestNumber = 0x1p62;

// Returns the dimensions after `prefix`, if their product is at most `most`.
std::optional<Dims> ParseShape(std::string_view word, std::string_view prefix, double most) {
  if (!absl::ConsumePrefix(&word, prefix)) return std::nullopt;
  Dims dims;
  double product = 1;
  for (const std::string_view text : absl::StrSplit(word, 'x')) {
    if (!absl::SimpleAtoi(text, &dims.emplace_back())) return std::nullopt;
    product *= static_cast<double>(std::max<int64_t>(dims.back(), 1));
  }
  return product <= most && dims.size() <= kMostDimensions ? std::optional(dims) : std::nullopt;
}

}  // namespace

std::string_view ShortName(ElementType type) {
  if (type == ElementType::kFloat) return "f32";
  return type == ElementType::kFloat16 ? "f16" : "bf16";
}

std::string Spell(const Dims& dims) { return absl::StrJoin(dims, "x"); }

std::string TypeWord(std::string_view prefix, ElementType type) {
  return std::string(prefix) + absl::AsciiStrToLower(Name(type));
}

std::string FedWord(Slots fed, std::string_view letters) {
  if (fed == 0) return "unfed";
  std::string word = "fed";
  for (size_t slot = 0; slot < letters.size(); ++slot) {
    if (fed & Only(slot)) word += letters[slot];
  }
  return word;
}

IdReader::IdReader(std::string_view id) : words_(absl::StrSplit(id, '-')) {}

bool IdReader::Take(std::string_view word) {
  if (Peek() != word) return false;
  ++next_;
  return true;
}

std::optional<ElementType> IdReader::TakeType() {
  for (const Word& word : feature::kType.words) {
    const auto type = static_cast<ElementType>(word.code);
    if (Take(ShortName(type))) return type;
  }
  return std::nullopt;
}

std::optional<ElementType> IdReader::TakeType(std::string_view prefix,
                                              const TypedFeature<ElementType>& feature) {
  for (const Word& word : feature.words) {
    const auto type = static_cast<ElementType>(word.code);
    if (Take(TypeWord(prefix, type))) return type;
  }
  return std::nullopt;
}

std::optional<int64_t> IdReader::TakeNumber(std::string_view prefix,
                                            const std::vector<int64_t>& allowed) {
  const std::optional<Dims> dims = ParseShape(Peek(), prefix, kLargestNumber);
  if (!dims || dims->size() != 1) return std::nullopt;
  if (!allowed.empty() && !std::ranges::contains(allowed, dims->front())) return std::nullopt;
  ++next_;
  return dims->front();
}

std::optional<Dims> IdReader::TakeShape(std::string_view prefix) {
  std::optional<Dims> dims = ParseShape(Peek(), prefix, kMostElements);
  if (dims) ++next_;
  return dims;
}

std::optional<Slots> IdReader::TakeFed(std::string_view letters) {
  for (Slots fed = 0; fed < Only(letters.size()); ++fed) {
    if (Take(FedWord(fed, letters))) return fed;
  }
  return std::nullopt;
}

}  // namespace nbits::conformance
