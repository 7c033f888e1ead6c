#include "judge/expect.h"

#include <utility>
#include <vector>

#include "judge/matmul_expect.h"
#include "reference/gather_block_quantized.h"

namespace nbits::judge {

Result<Expectation> Expect(const Checked<MatMulProblem>& problem, const Liberties& liberties) {
  return ExpectAll({&problem, 1}, liberties)[0];
}

Result<Expectation> Expect(const Checked<GatherProblem>& problem, const Liberties&) {
  std::vector<uint8_t> bytes(problem->output_bytes());
  NBITS_TRY(reference::Run(problem, bytes));
  return Expectation{Tensor::Of(problem->output_type(), problem->output_dims, std::move(bytes))};
}

bool IsBitExact(std::string_view op) { return op == gather::kName; }

}  // namespace nbits::judge
