// Deliberately wrong kernels: the model kernel with one stage replaced.

#ifndef NBITS_CONFORMANCE_MUTANTS_MUTANT_H_
#define NBITS_CONFORMANCE_MUTANTS_MUTANT_H_

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/case/case.h"
#include "conformance/mutants/model_kernel.h"

namespace nbits::conformance::model {

// Real faults tend to live on one of a kernel's specialized paths.
struct FastPath {
  ElementType type;
  int bits;
  bool one_row;  // Or one index.
  bool level4;
  bool ragged;  // The last block is short.

  // Empty unless the case is valid and has an output with elements.
  static std::optional<FastPath> Of(const CaseInfo& info);
  static std::vector<FastPath> All(std::string_view op);

  // Each of the five by itself, such as "bits=4".
  std::vector<std::string> Traits() const;
  auto operator<=>(const FastPath&) const = default;
};

// Paths on which no input can show a mutant, and why.
struct Exemption {
  bool (*covers)(const FastPath&);
  std::string_view reason;
};

struct Mutant {
  std::string_view op;
  std::string name;
  std::string_view mistake;  // Completes "a kernel that ...".
  std::vector<Exemption> exemptions;
  Kernel kernel;
  // If only the large suite can show it, why. It is then not confined to paths.
  std::string_view needs_large;

  // Whether it is tried on each path by itself.
  bool confined() const { return needs_large.empty() && !kernel.unchecked; }
  bool ShowsOn(const FastPath& path) const;
};

std::vector<Mutant> Mutants();

// The parts of that list.
struct MutantList {
  std::vector<Mutant> all;

  // Both return the stages for the caller to spoil.
  MatMulStages& MatMul(std::string_view name, std::string_view mistake,
                       std::vector<Exemption> exemptions = {});
  GatherStages& Gather(std::string_view name, std::string_view mistake,
                       std::vector<Exemption> exemptions = {});
  // Of the last one added.
  void NeedsLarge(std::string_view reason) { all.back().needs_large = reason; }
};
void AddMatMulLayoutMutants(MutantList& add);
void AddMatMulArithmeticMutants(MutantList& add);
void AddGatherMutants(MutantList& add);

namespace exempt {
inline constexpr Exemption kEightBits = {[](const FastPath& p) { return p.bits == 8; },
                                         "at 8 bits a byte holds one value"};
inline constexpr Exemption kBelowEightBits = {[](const FastPath& p) { return p.bits < 8; },
                                              "narrower codes never get that large"};
inline constexpr Exemption kFourBits = {[](const FastPath& p) { return p.bits == 4; },
                                        "at 4 bits it is right"};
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

#endif  // NBITS_CONFORMANCE_MUTANTS_MUTANT_H_
