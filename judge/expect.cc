#include "judge/expect.h"

#include <cmath>
#include <utility>
#include <vector>

#include "judge/matmul_expect.h"
#include "reference/floating.h"
#include "reference/gather_block_quantized.h"

namespace nbits::judge {

Result<Expectation> Expect(const Checked<MatMulProblem>& problem, const Liberties& liberties) {
  return ExpectAll({&problem, 1}, liberties)[0];
}

Result<Expectation> Expect(const Checked<GatherProblem>& problem, const Liberties& liberties) {
  const ElementType type = problem->output_type();
  std::vector<uint8_t> bytes(problem->output_bytes());
  NBITS_TRY(reference::Run(problem, bytes));
  Expectation expectation = {Tensor::Of(type, problem->output_dims, std::move(bytes))};
  if (!liberties.sums_in_own_type || type == ElementType::kFloat16) return expectation;

  // A product that is subnormal, or whose scale is, lies below this. It may be flushed to zero.
  const double largest_factor = IsMinifloat(problem->data_type) ? 0x1p16 : 1 << problem->bits;
  const double limit = 0x1p-126 * largest_factor;
  std::vector<double> tolerances = reference::LoadFloats(type, expectation.value.bytes);
  for (double& value : tolerances) value = std::abs(value) < limit ? std::abs(value) : 0;
  expectation.tolerance =
      Tensor::Of(ElementType::kDouble, problem->output_dims, std::move(tolerances));
  return expectation;
}

bool IsBitExact(std::string_view op) { return op == gather::kName; }

}  // namespace nbits::judge
