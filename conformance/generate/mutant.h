// A mutant is a deliberately wrong kernel: a model kernel with one stage replaced.

#ifndef NBITS_CONFORMANCE_GENERATE_MUTANT_H_
#define NBITS_CONFORMANCE_GENERATE_MUTANT_H_

#include <compare>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/generate/model_kernel.h"
#include "schema/rule.h"

namespace nbits::conformance::model {

// A fast path is one of the combinations that kernels are specialized for. Real faults tend to live
// on only one of them.
struct FastPath {
  ElementType type;
  int bits;
  bool one_row;
  bool level4;
  bool ragged;  // The last block is short.

  // Returns each of the five in words, such as "bits=4".
  std::vector<std::string> Traits() const;

  auto operator<=>(const FastPath&) const = default;
};

// An exemption names the paths on which no input can show a mutant, and says why.
struct Exemption {
  bool (*covers)(const FastPath&);
  std::string_view reason;
};

struct Mutant {
  std::string_view op;
  std::string name;
  std::string_view mistake;  // This completes the sentence "a kernel that ...".
  std::vector<Exemption> exemptions;
  Kernel kernel;
  // If only the large suite can show the mutant, this says why.
  std::string_view needs_large;
  // If this is set, the mutant computes nothing wrong, but runs a node that breaks this rule.
  std::optional<Rule> unchecked;
  // The mistake itself makes NaN. Other mutants give NaN only by reading stray memory.
  bool makes_nan = false;
  bool extended = false;  // Only a case of the onnxruntime dialect can show the mutant.

  // Returns whether the mutant is also tried confined: wrong on one fast path, and right on the
  // rest.
  bool confined() const { return needs_large.empty() && !unchecked && !extended; }
  bool ShowsOn(const FastPath& path) const;
};

// Collects the mutants of one operator, whose model kernel is `Stages`.
template <class Stages>
class MutantList {
 public:
  MutantList(std::string_view op, std::string_view prefix) : op_(op), prefix_(prefix) {}

  // Adds a mutant, and returns its stages for the caller to spoil.
  Stages& operator()(std::string_view name, std::string_view mistake,
                     std::vector<Exemption> exemptions = {}) {
    mutants_.push_back({op_, Format("{}/{}", prefix_, name), mistake, std::move(exemptions)});
    return stages_.emplace_back();
  }

  // Adds, for each rule, a mutant that does not enforce it.
  void Unchecked(std::initializer_list<Rule> rules) {
    for (const Rule rule : rules) {
      (*this)(Format("unchecked-{}", Name(rule)),
              "trusts the attributes and never compares them with the tensors");
      last().unchecked = rule;
    }
  }

  // Returns the mutants, marked as needing the onnxruntime dialect.
  std::vector<Mutant> TakeExtended() {
    for (Mutant& mutant : mutants_) mutant.extended = true;
    return Take();
  }

  Mutant& last() { return mutants_.back(); }

  std::vector<Mutant> Take() {
    for (size_t i = 0; i < mutants_.size(); ++i) mutants_[i].kernel = std::move(stages_[i]);
    return std::move(mutants_);
  }

 private:
  std::string_view op_;
  std::string_view prefix_;
  std::vector<Mutant> mutants_;
  std::deque<Stages> stages_;
};

namespace exempt {
inline constexpr Exemption kEightBits = {[](const FastPath& p) { return p.bits == 8; },
                                         "at 8 bits a byte holds one value"};
inline constexpr Exemption kBelowEightBits = {[](const FastPath& p) { return p.bits < 8; },
                                              "narrower codes never get that large"};
inline constexpr Exemption kFourBits = {[](const FastPath& p) { return p.bits == 4; },
                                        "at 4 bits it is right"};
inline constexpr Exemption kNotFourBits = {[](const FastPath& p) { return p.bits != 4; },
                                           "other widths are never left to the default"};
inline constexpr Exemption kInt3 = {
    [](const FastPath& p) { return p.bits == 3; },
    "INT3 is encoded, with blocks of 32 and whole zero-point bytes"};
inline constexpr Exemption kWhole = {[](const FastPath& p) { return !p.ragged; },
                                     "with whole blocks it is right"};
inline constexpr Exemption kOneRow = {[](const FastPath& p) { return p.one_row; },
                                      "it takes a second row or index"};
inline constexpr Exemption kManyRows = {[](const FastPath& p) { return !p.one_row; },
                                        "it is a mistake of the path for one row or index"};
inline constexpr Exemption kLevel0 = {[](const FastPath& p) { return !p.level4; },
                                      "it is a mistake of the integer path"};
inline constexpr Exemption kLevel4 = {
    [](const FastPath& p) { return p.level4; },
    "level 4 permits a larger error, so it is made at level 0 only"};
inline constexpr Exemption kFloat = {
    [](const FastPath& p) { return p.type == ElementType::kFloat; }, "it needs a 16-bit type"};
inline constexpr Exemption kNotFloat = {
    [](const FastPath& p) { return p.type != ElementType::kFloat; },
    "a 16-bit type has no such bits to lose"};
inline constexpr Exemption kNotFloat16 = {
    [](const FastPath& p) { return p.type != ElementType::kFloat16; },
    "it is a mistake in handling FLOAT16"};
inline constexpr Exemption kFloat16 = {
    [](const FastPath& p) { return p.type == ElementType::kFloat16; },
    "FLOAT16 values stay within what it handles"};
inline constexpr Exemption kBfloat16 = {
    [](const FastPath& p) { return p.type == ElementType::kBfloat16; },
    "BFLOAT16 values stay within what it handles"};
}  // namespace exempt

}  // namespace nbits::conformance::model

#endif  // NBITS_CONFORMANCE_GENERATE_MUTANT_H_
