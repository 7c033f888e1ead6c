#include "judge/expect.h"

#include <utility>
#include <vector>

#include "judge/matmul_bound.h"
#include "reference/gather_block_quantized.h"
#include "reference/matmul_nbits.h"

namespace nbits::judge {
namespace {

template <class Problem>
Result<Tensor> ReferenceOutput(const Checked<Problem>& problem) {
  std::vector<uint8_t> bytes(problem->output_bytes());
  NBITS_TRY(reference::Run(problem, bytes));
  return Tensor::Of(problem->output_type(), problem->output_dims, std::move(bytes));
}

}  // namespace

Result<Expectation> Expect(const Checked<MatMulProblem>& problem, const Liberties& liberties) {
  return Expectation{
      NBITS_TRY(ReferenceOutput(problem)),
      Tensor::Of(ElementType::kDouble, problem->output_dims, Tolerances(problem, liberties))};
}

Result<Expectation> Expect(const Checked<GatherProblem>& problem, const Liberties&) {
  return Expectation{NBITS_TRY(ReferenceOutput(problem))};
}

bool IsBitExact(std::string_view op) { return op == gather::kName; }

}  // namespace nbits::judge
