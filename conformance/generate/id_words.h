// The id of a valid case spells out its recipe in words that are joined by '-'. This file has what
// the operators share in writing and reading those words.

#ifndef NBITS_CONFORMANCE_GENERATE_ID_WORDS_H_
#define NBITS_CONFORMANCE_GENERATE_ID_WORDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/generate/draft.h"

namespace nbits::conformance {

std::string_view ShortName(ElementType type);  // This gives "f32", "f16" or "bf16".
std::string Spell(const Dims& dims);           // This gives "2x3".

// Returns the prefix and ONNX's name for the type in lower case, as "dqint4".
std::string TypeWord(std::string_view prefix, ElementType type);

// Returns the word for the operands that are graph inputs, as "fedAS" or "unfed". `letters` has
// one letter for each slot.
std::string FedWord(Slots fed, std::string_view letters);

// Reads an id from left to right. Each method takes the next word if it is of the kind asked for,
// and otherwise takes nothing. Callers need not check that all words were taken, because a recipe
// counts only if it spells the same id again.
class IdReader {
 public:
  explicit IdReader(std::string_view id);

  bool Take(std::string_view word);
  std::optional<ElementType> TakeType();
  // Reads a TypeWord, if the type is one of the feature's.
  std::optional<ElementType> TakeType(std::string_view prefix,
                                      const TypedFeature<ElementType>& feature);
  // Reads "k128" for the prefix "k", if the number is one of `allowed` or that list is empty.
  std::optional<int64_t> TakeNumber(std::string_view prefix,
                                    const std::vector<int64_t>& allowed = {});
  // Reads "m2x3" for the prefix "m".
  std::optional<Dims> TakeShape(std::string_view prefix);
  std::optional<Slots> TakeFed(std::string_view letters);

  template <class Enum>
  std::optional<Enum> Take(const TypedFeature<Enum>& feature) {
    for (const Word& word : feature.words) {
      if (Take(word.text)) return static_cast<Enum>(word.code);
    }
    return std::nullopt;
  }

 private:
  std::string_view Peek() const { return next_ < words_.size() ? words_[next_] : ""; }

  std::vector<std::string_view> words_;
  size_t next_ = 0;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_ID_WORDS_H_
