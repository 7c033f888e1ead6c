// The way in which an operator's folder lists its malformed and outside cases.

#ifndef NBITS_CONFORMANCE_GENERATE_REFUSALS_H_
#define NBITS_CONFORMANCE_GENERATE_REFUSALS_H_

#include <string>

#include "conformance/generate/plan.h"

namespace nbits::conformance {

inline constexpr CaseClass kMalformed = CaseClass::kMalformed;
inline constexpr CaseClass kOutside = CaseClass::kOutside;

// Adds refusals that all have the same twin. Their ids are "<prefix>-<class>-<name>".
struct RefusalTable {
  Plan& plan;
  std::string prefix;
  Recipe twin;
  std::string group = "refusals";
  std::string twins_group = "twins";

  void operator()(CaseClass kind, Rule rule, const char* name, const char* purpose,
                  const changes::Change& change) const;
};

// Adds the refusals that fit any block-quantized node. The twin must have its scales in slot 2, as
// FLOAT [rows, 4], and 4-bit zero points in slot 3.
void AddCommonRefusals(const RefusalTable& add, size_t most_inputs, int64_t rows);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_REFUSALS_H_
