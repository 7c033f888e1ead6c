// An equality says what the wrong elements of an output equal, such as "the right values plus the
// bias". The diagnosis finds those that need no knowledge of the operator, and a family finds the
// rest. Unlike a mutant, an equality is tested on a few elements, and so is cheap at any size.

#ifndef NBITS_CONFORMANCE_GENERATE_EQUALITY_H_
#define NBITS_CONFORMANCE_GENERATE_EQUALITY_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "schema/node.h"

namespace nbits::conformance {

// The columns of an output are its last axis, and its rows are all other axes together.
struct WrongElement {
  int64_t row;
  int64_t column;
  double got;
  double expected;
  // A kernel that is right in all else lands this near to the value that its mistake predicts.
  double slack;

  bool Equals(double prediction) const { return std::abs(got - prediction) <= slack; }

  // A prediction that is only a guess comes true here with a chance of about 2^-Evidence(). Test
  // data has few distinct values, so no single element counts for much.
  // An element so near to the right value that any small mistake predicts it counts for nothing.
  double Evidence() const {
    return Equals(expected) ? 0 : std::min(5.0, 1 + std::log2(std::abs(got - expected) / slack));
  }
};

// This is one run of a valid node, and a sample of its wrong elements, all of them finite.
struct WrongCall {
  Node call;
  std::vector<WrongElement> elements;
};

// Its phrases complete the sentence "the wrong elements ...".
struct Equality {
  std::string phrase;  // This has no numbers, so it is the same for all cases of one fault.
  // These say the same more exactly, and the first that all cases share is the one to report. There
  // are none if this case leaves the numbers open.
  std::vector<std::string> details;
  // This is the evidence of the elements, in bits, less that which was spent on choosing among
  // predictions.
  double evidence = 0;
  bool lower_precision = false;  // The mistake is a loss of precision, and not one of logic.
};

// These are the phrases of the equalities that need no knowledge of the operator.
namespace phrase {
inline constexpr std::string_view kZero = "are zero";
inline constexpr std::string_view kNan = "are NaN";
inline constexpr std::string_view kRowBefore = "have the values of the row before";
inline constexpr std::string_view kRowAfter = "have the values of the row after";
inline constexpr std::string_view kColumnBefore = "have the values of the column before";
inline constexpr std::string_view kColumnAfter = "have the values of the column after";
}  // namespace phrase

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_EQUALITY_H_
