// How far a correct MatMulNBits may be from the reference. docs/error-bound.md derives it.

#ifndef NBITS_JUDGE_MATMUL_BOUND_H_
#define NBITS_JUDGE_MATMUL_BOUND_H_

#include <functional>
#include <span>
#include <vector>

#include "judge/profile.h"
#include "schema/matmul_nbits.h"

namespace nbits::judge {

// Returns, for each element of Y, the largest allowed distance from the reference's value. Infinity
// means that the element is not judged. Otherwise, where the reference's value is not finite, any
// value that is not finite is right.
std::vector<double> Tolerances(const Checked<MatMulProblem>& problem, const Liberties& liberties);

// This is the right value of one element, before it is rounded to the output's type, and its
// tolerance. The value is the reference's own sum, of the reference's weights in the same order.
struct Answer {
  size_t row;  // This indexes the rows that were given.
  int64_t n;
  double value;
  double tolerance;
};

// Visits the elements of Y that the given rows of A have in the given columns. The work grows with
// the nonzero activations. The weights must have passed the validator.
void ForEachAnswer(const MatMulWeights& weights, Bytes bias, std::span<const Bytes> rows,
                   std::span<const int64_t> columns, const Liberties& liberties,
                   const std::function<void(const Answer&)>& visit);

// A runtime may fuse a following Add, and so put the addend into the sum as it would a bias.
// Returns the most that this adds to the error, for each unit of the addend's magnitude.
double ErrorPerAddend(const MatMulFormat& format, const Liberties& liberties);

}  // namespace nbits::judge

#endif  // NBITS_JUDGE_MATMUL_BOUND_H_
