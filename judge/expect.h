// The right output of a checked problem, and how far from it a correct kernel may be.

#ifndef NBITS_JUDGE_EXPECT_H_
#define NBITS_JUDGE_EXPECT_H_

#include "judge/compare.h"
#include "judge/profile.h"
#include "schema/gather_block_quantized.h"
#include "schema/matmul_nbits.h"

namespace nbits::judge {

Result<Expectation> Expect(const Checked<MatMulProblem>& problem, const Liberties& liberties = {});

// Each element is one correctly rounded product, so there is no tolerance under any liberties.
Result<Expectation> Expect(const Checked<GatherProblem>& problem, const Liberties& liberties = {});

// Returns whether the operator of that name has one right output, and so no tolerance.
bool IsBitExact(std::string_view op);

}  // namespace nbits::judge

#endif  // NBITS_JUDGE_EXPECT_H_
