#include "judge/matmul_expect.h"

#include <cmath>

#include "base/random.h"
#include "judge/matmul_bound.h"
#include "reference/floating.h"
#include "reference/matmul_nbits.h"
#include "schema/testing.h"

namespace nbits::judge {
namespace {

using enum ElementType;

// Few values to choose from make rows and columns repeat, wholly or in all but one operand.
TEST(ExpectAll, GivesTheReferencesBytesAndEachElementsOwnTolerance) {
  Random random("expect");
  for (int trial = 0; trial < 300; ++trial) {
    const ElementType type = random.Pick({kFloat, kFloat16, kBfloat16});
    const int64_t K = random.Pick({2, 3, 20});
    const int64_t N = 24;
    const int64_t blocks = CeilDiv(K, 16);
    const auto floats = [&](const Dims& dims, std::initializer_list<double> choices) {
      std::vector<double> values(ElementCount(dims));
      for (double& value : values) value = random.OneIn(40) ? INFINITY : random.Pick(choices);
      return reference::FloatTensor(type, dims, values);
    };
    std::vector<uint8_t> codes(N * blocks * 8, 0x38);
    for (int64_t n = 0; n < N; ++n) codes[n * blocks * 8] = random.Pick({0x38, 0xf1});
    const Tensor b = Uint8s({N, blocks, 8}, codes);
    const Tensor scales = floats({N, blocks}, {0.3, 1});
    const Tensor zero_points = floats({N, blocks}, {8, 2.5});
    const Tensor biases[] = {floats({N}, {0, 1.1}), floats({N}, {0, 1.1})};
    std::vector<Tensor> inputs;
    std::vector<Checked<MatMulProblem>> problems;
    for (const int64_t M : {1, 0, 9, 4}) {
      inputs.push_back(floats({M, K}, {0, -0.0, 0.7}));
      problems.push_back(Must(CheckMatMul({.attributes = {{"K", K},
                                                          {"N", N},
                                                          {"block_size", 16},
                                                          {"accuracy_level", trial % 2 * 4}},
                                           .inputs = {Operand::Of(inputs.back()),
                                                      Operand::Of(b),
                                                      Operand::Of(scales),
                                                      Operand::Of(zero_points),
                                                      {},
                                                      Operand::Of(biases[M == 4])}})));
    }
    const std::vector<Expectation> expected = ExpectAll(problems, {});
    for (size_t i = 0; i < problems.size(); ++i) {
      std::vector<uint8_t> y(problems[i]->output_bytes());
      Must(reference::Run(problems[i], y));
      ASSERT_TRUE(std::ranges::equal(expected[i].value.bytes, y)) << trial;
      ASSERT_EQ(reference::LoadFloats(kDouble, expected[i].tolerance->bytes),
                Tolerances(problems[i], {}));
    }
  }
}

TEST(CountNotJudged, CountsWhereZeroWouldPassForATypicalValue) {
  const auto count = [](const std::vector<double>& values, const std::vector<double>& tolerances) {
    const Dims dims = {std::ssize(values) / 2, 2};
    return CountNotJudged(
        {reference::FloatTensor(kFloat, dims, values), Tensor::Of(kDouble, dims, tolerances)});
  };
  EXPECT_EQ(count({7, 1}, {4.9, 4.9}), 0);  // The root mean square is 5.
  EXPECT_EQ(count({7, 1}, {5, 5}), 1);
  EXPECT_EQ(count({7, 1}, {7, INFINITY}), 2);
  EXPECT_EQ(count({7, 1, 700, 100}, {7, 7, 7, 7}), 2);
  EXPECT_EQ(count({0, 0}, {0, 1e-9}), 0);
}

}  // namespace
}  // namespace nbits::judge
