// A feature is one fact about a case, such as its bit width or its number of rows. Users choose
// cases by features, coverage is measured in them, and the diagnosis describes failures with them.
// Manifests and reports call them `parameters`.
//
//   features.Set(feature::kType, ElementType::kFloat);
//   std::optional<int64_t> bits = features.Get(feature::kBits);

#ifndef NBITS_CONFORMANCE_CASE_FEATURE_H_
#define NBITS_CONFORMANCE_CASE_FEATURE_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace nbits::conformance {

// The role says what a feature means to code that serves every operator.
enum class Role {
  kKernel,  // Runtimes usually have a separate kernel for each value, as for each type.
  kFormat,  // It says how the weights are stored, as the block size does.
  kRows,    // It counts the rows that one call computes.
  kSize,    // It is a size of the weights, or follows from one.
  kForm,    // It says how the node is written or fed, as the rank of an operand does.
  kData,    // It chooses the numbers in the operands.
};

// A value is a whole number or a word.
using FeatureValue = std::variant<int64_t, std::string>;
std::string TextOf(const FeatureValue& value);
// Returns a number if `text` is exactly how that number is printed, and otherwise the word.
FeatureValue ParseFeatureValue(std::string_view text);

// A word is the spelling of one enumerator.
struct Word {
  template <class Enum>
  constexpr Word(Enum value, std::string_view spelling)
      : code(static_cast<int>(value)), text(spelling) {}

  int code;
  std::string_view text;
};

struct Feature {
  std::string_view name;
  Role role;
  std::span<const Word> words;  // Only a feature whose type is an enum has these.
};

// T is int64_t, an enum, or std::string_view for free text.
template <class T>
struct TypedFeature : Feature {
  FeatureValue Encode(T value) const {
    if constexpr (std::is_same_v<T, int64_t>) {
      return value;
    } else {
      return std::string(Text(value));
    }
  }

  // Returns nothing for a value of another type, which a manifest written by hand may have.
  std::optional<T> Decode(const FeatureValue& value) const {
    using Stored = std::conditional_t<std::is_same_v<T, int64_t>, int64_t, std::string>;
    const auto* stored = std::get_if<Stored>(&value);
    if (!stored) return std::nullopt;
    if constexpr (std::is_enum_v<T>) {
      const auto word = std::ranges::find(words, *stored, &Word::text);
      return word == words.end() ? std::nullopt : std::optional(static_cast<T>(word->code));
    } else {
      return *stored;
    }
  }

  std::string_view Text(T value) const {
    if constexpr (std::is_enum_v<T>) {
      const auto word = std::ranges::find(words, static_cast<int>(value), &Word::code);
      return word == words.end() ? "unknown" : word->text;
    } else {
      return value;
    }
  }
};
using NumberFeature = TypedFeature<int64_t>;

// These are features as manifests and reports spell them, such as {"bits", "4"}.
using Parameters = std::map<std::string, std::string>;

// Holds the features of one case. It also keeps those of a stored case that no operator knows.
class Features {
 public:
  using Map = std::map<std::string, FeatureValue, std::less<>>;

  static Features Parse(const Parameters& parameters);
  Parameters ToParameters() const;

  template <class T>
  Features& Set(const TypedFeature<T>& feature, std::type_identity_t<T> value) {
    return Set(feature.name, feature.Encode(value));
  }
  Features& Set(std::string_view name, FeatureValue value);
  void Erase(const Feature& feature);

  // These return nothing if the case lacks the feature.
  template <class T>
  std::optional<T> Get(const TypedFeature<T>& feature) const {
    const FeatureValue* value = Find(feature.name);
    return value ? feature.Decode(*value) : std::nullopt;
  }
  const FeatureValue* Find(std::string_view name) const;

  const Map& all() const { return values_; }
  auto operator<=>(const Features&) const = default;

 private:
  Map values_;
};

// A domain holds the values that a feature can take in the cases of one operator.
struct Domain {
  // Without `listed`, these are all words of an enum, or any size.
  template <class T>
  explicit Domain(const TypedFeature<T>& of,
                  const std::vector<std::type_identity_t<T>>& listed = {})
      : feature(&of) {
    for (const T& value : listed) values.push_back(of.Encode(value));
    if (!listed.empty()) return;
    for (const Word& word : of.words) values.emplace_back(std::string(word.text));
  }

  // Adds the values that only the onnxruntime dialect has. They are taken out of `values`.
  template <class T>
  Domain Extended(const TypedFeature<T>& of, const std::vector<std::type_identity_t<T>>& more) && {
    for (const T& value : more) std::erase(values, extended.emplace_back(of.Encode(value)));
    return std::move(*this);
  }

  // Says that only cases of the onnxruntime dialect have the feature.
  Domain OnlyExtended() && {
    extended = std::exchange(values, {});
    return std::move(*this);
  }

  // Returns the values of both dialects.
  std::vector<FeatureValue> AllValues() const;

  const Feature* feature;
  // These are the values of the core dialect. Without any of either dialect, any size will do.
  std::vector<FeatureValue> values;
  std::vector<FeatureValue> extended;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_CASE_FEATURE_H_
