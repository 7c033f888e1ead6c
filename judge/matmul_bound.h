// How far a correct MatMulNBits may be from the reference. docs/error-bound.md derives it.

#ifndef NBITS_JUDGE_MATMUL_BOUND_H_
#define NBITS_JUDGE_MATMUL_BOUND_H_

#include <vector>

#include "judge/profile.h"
#include "schema/matmul_nbits.h"

namespace nbits::judge {

// For each element of Y, the largest allowed distance from the reference's value. Infinity means
// that the element is not judged. Otherwise, where the reference's value is not finite, any value
// that is not finite is right.
std::vector<double> Tolerances(const Checked<MatMulProblem>& problem, const Liberties& liberties);

}  // namespace nbits::judge

#endif  // NBITS_JUDGE_MATMUL_BOUND_H_
