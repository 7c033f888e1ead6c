// Looks at the wrong elements of one case: where they lie, and what they equal.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_EXAMINATION_H_
#define NBITS_CONFORMANCE_DIAGNOSE_EXAMINATION_H_

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/case/case.h"
#include "conformance/generate/equality.h"

namespace nbits::conformance {

// These are a runtime's outputs for the first data sets of a case, or for all of them.
using Outputs = std::vector<std::vector<Tensor>>;

// An extent says which rows of an output have a wrong element, or which columns.
struct Extent {
  int64_t size;  // The output has so many.
  int64_t first;
  int64_t last;
  int64_t wrong;  // So many of them, from the first to the last, have a wrong element.
};

// An equality is believed if chance would give it less than once in 2^kLeastEvidence times.
inline constexpr double kLeastEvidence = 12;
// A case with fewer wrong elements might have passed with other data.
inline constexpr int64_t kClearlyWrong = 8;

struct Examination {
  bool wrong = false;
  int64_t wrong_elements = 0;
  bool complete = false;  // The outputs of every data set were there.
  // This is the median of the errors, each over the root mean square of the right values in its
  // row.
  double relative_error = INFINITY;

  // The rest is filled in only if each output comes straight from a quantized node, and some
  // element is wrong whose right value is finite.
  bool telling = false;
  std::vector<Extent> rows;  // There is one for each size that the wrong outputs have.
  std::vector<Extent> columns;
  std::vector<Equality> equalities;  // Each holds for all of the wrong elements that were tried.

  const Equality* Find(std::string_view phrase) const;
};

Examination Examine(const Case& c, const Outputs& outputs);

// This is the equality that the most of some cases have.
struct CommonEquality {
  std::string phrase;
  std::vector<std::string> details;  // No case that has the equality contradicts these.
  size_t cases = 0;
  bool lower_precision = false;

  const std::string& most_exact() const { return details.empty() ? phrase : details[0]; }
};
// Returns the equality that more than half of the examinations have, if its evidence is beyond
// chance and no other explains them as well.
std::optional<CommonEquality> PrevailingEquality(std::span<const Examination* const> examinations);

// Returns whether the phrase is true of many different faults, as "are zero" is.
bool IsVague(std::string_view phrase);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_EXAMINATION_H_
