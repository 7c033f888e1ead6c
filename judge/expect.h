// The right output of a checked problem, and how far from it a correct kernel may be.

#ifndef NBITS_JUDGE_EXPECT_H_
#define NBITS_JUDGE_EXPECT_H_

#include "judge/compare.h"
#include "judge/profile.h"
#include "schema/gather_block_quantized.h"
#include "schema/matmul_nbits.h"

namespace nbits::judge {

Result<Expectation> Expect(const Checked<MatMulProblem>& problem, const Liberties& liberties = {});

// Each element is one correctly rounded product, so there is no tolerance. But a kernel that may
// form products in the node's own type, as a GPU does, may flush FLOAT and BFLOAT16 subnormals.
Result<Expectation> Expect(const Checked<GatherProblem>& problem, const Liberties& liberties = {});

// Returns whether the operator of that name has one right output under the strict profile.
bool IsBitExact(std::string_view op);

}  // namespace nbits::judge

#endif  // NBITS_JUDGE_EXPECT_H_
