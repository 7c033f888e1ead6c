// Expected outputs of MatMulNBits, at a cost that real sizes allow.
//
// An element of Y and its tolerance depend only on one row of A and one column of the weights. So
// each distinct row meets each distinct column once, and repeats are copied. A test of any size
// whose data repeats a few hundred rows and columns is then cheap.

#ifndef NBITS_JUDGE_MATMUL_EXPECT_H_
#define NBITS_JUDGE_MATMUL_EXPECT_H_

#include <span>
#include <vector>

#include "judge/compare.h"
#include "judge/profile.h"
#include "schema/matmul_nbits.h"

namespace nbits::judge {

// Returns one expectation for each problem. Neighbouring problems that borrow the same weights and
// bias share the work on those.
std::vector<Expectation> ExpectAll(std::span<const Checked<MatMulProblem>> problems,
                                   const Liberties& liberties);

}  // namespace nbits::judge

#endif  // NBITS_JUDGE_MATMUL_EXPECT_H_
