// Level 0 against a plain FP32 kernel, which dequantizes first. The strict bound is a worst case,
// and far too loose to notice that activations have lost precision. So tests compare actual
// errors, with what this file has.

#ifndef NBITS_OPTIMIZED_ACCURACY_H_
#define NBITS_OPTIMIZED_ACCURACY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "optimized/testing.h"

namespace nbits::optimized {

// Draws an output of a gated feed-forward layer. Such values are often tiny, and have a heavy tail.
double Gated(Random& random);

// Draws a problem at level 0 with outliers of any number, size and place.
MatMulValues DrawOutliers(Random& random);
// Draws one whose activations and scales lie anywhere in the range of their type.
MatMulValues DrawAnyMagnitudes(Random& random);

// The exact product, and that of an FP32 kernel which sums 128 products at a time as a tuned GEMM
// does. That is more accurate than one long sum.
class Yardsticks {
 public:
  explicit Yardsticks(const TestNode& test);

  // Returns which row of an output is less accurate than FP32 allows, or an empty string.
  std::string Fault(const Tensor& output) const;

 private:
  int64_t columns_;
  std::vector<double> exact_;
  std::vector<double> fp32_;
};

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_ACCURACY_H_
