// Decides whether an output is right, and says where it is not.

#ifndef NBITS_JUDGE_COMPARE_H_
#define NBITS_JUDGE_COMPARE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/tensor.h"

namespace nbits::judge {

// What an output should be.
struct Expectation {
  Tensor value;
  // For each element, the largest allowed distance from `value`, as DOUBLE. An infinite tolerance
  // means that the element is not judged. Without tolerances the output must match bit for bit,
  // except that any NaN equals any other.
  std::optional<Tensor> tolerance;
  // A fused Add may raise the error by this much for each unit of its addend's magnitude.
  double error_per_addend = 0;
};

struct Mismatch {
  struct Element {
    Dims position;
    double got;
    double expected;
    std::optional<double> tolerance;
  };

  // This says it all in words, and reads on from the output's name: "at [0, 1] got 3, expected 2".
  std::string message;
  // This is the first wrong element. There is none if the type or the shape is wrong.
  std::optional<Element> element;
  int64_t wrong_elements = 0;
  // This is a small picture of the output, with the last axis across and the others down. A
  // character is '#' if its part of the output has a wrong element, and '.' if not.
  std::vector<std::string> map;
};

// Applies the rule of an Expectation to one element.
bool IsRight(double got, double expected, std::optional<double> tolerance);

// Returns nothing if the output is right.
std::optional<Mismatch> Compare(const Tensor& got, const Expectation& expectation);

// Counts the elements that a pass says nothing about. An element is not judged if it has no bound,
// or if its tolerance is so wide that zero would pass, both there and in place of a value that is
// typical of its row. Typical means the root mean square along the last axis.
int64_t CountNotJudged(const Expectation& expectation);

}  // namespace nbits::judge

#endif  // NBITS_JUDGE_COMPARE_H_
