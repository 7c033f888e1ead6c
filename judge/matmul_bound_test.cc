#include "judge/matmul_bound.h"

#include <cmath>
#include <limits>

#include "reference/floating.h"
#include "schema/testing.h"

namespace nbits::judge {
namespace {

using enum ElementType;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// One row and one column in a single block of 16. Every code is 11, so each weight is 3 * scale.
struct Element {
  std::vector<double> a;
  double scale = 1;
  ElementType type = kFloat;
  int level = 0;
  std::optional<double> bias;

  double Tolerance(const Liberties& liberties = {}) const {
    const Tensor row = reference::FloatTensor(type, {std::ssize(a)}, a);
    const Tensor b = Uint8s({1, 1, 8}, std::vector<uint8_t>(8, 0xbb));
    const Tensor scales = reference::FloatTensor(type, {1}, std::array{scale});
    const Tensor c = reference::FloatTensor(type, {1}, std::array{bias.value_or(0)});
    Node node = {.attributes = {{"K", std::ssize(a)},
                                {"N", 1},
                                {"block_size", 16},
                                {"accuracy_level", level}},
                 .inputs = {Operand::Of(row), Operand::Of(b), Operand::Of(scales), {}, {}, {}}};
    if (bias) node.inputs[matmul::kBias] = Operand::Of(c);
    return Tolerances(Must(CheckMatMul(node)), liberties)[0];
  }
};

TEST(Bound, IsZeroWhereEverySumIsExact) {
  EXPECT_EQ((Element{.a = {1, -2, 300}, .bias = 7}.Tolerance()), 0);
  EXPECT_EQ((Element{.a = {0x1p-30, 0x3p-30}, .scale = 0x1p40}.Tolerance()), 0);
  EXPECT_EQ((Element{.a = {683}, .type = kFloat16}.Tolerance()),
            0);  // 2049 is a tie, and goes to even.
  // S = 24 * 699051 is just above 2^24.
  EXPECT_EQ((Element{.a = {699050}}.Tolerance()), 0);
  EXPECT_GT((Element{.a = {699051}}.Tolerance()), 0);
}

TEST(Bound, CountsRoundingsOfTheLargestPossibleTerms) {
  // n = 1 + 1 + 8 and S = 24 a, so E is 240 a u. Near 3, FLOAT has steps of 4 u.
  EXPECT_EQ((Element{.a = {1 + 0x1p-22}}.Tolerance()), 240 * 0x1p-24);
  // Zeros add nothing to S, and n is then 4 + 8.
  EXPECT_EQ((Element{.a = {0, 0, 0, 0, 0, 0, 0, 1 + 0x1p-22}}.Tolerance()), 288 * 0x1p-24);
}

TEST(Bound, LetsLevel4MoveEachActivationByHalfAStepAtMost) {
  // d is 1, 1, 0.25 and 0.
  EXPECT_NEAR((Element{.a = {254, -100, 0.25, 0}, .level = 4}.Tolerance()), 3 * 2.25, 0.01);
}

TEST(Bound, AllowsRoundingTheProductBeforeTheBias) {
  // The product 2049 may become 2048 first, and the result 0 in place of 1.
  EXPECT_EQ((Element{.a = {683}, .type = kFloat16, .bias = -2048}.Tolerance()), 1);
}

TEST(Bound, JudgesOverflowOnlyWhereItIsCertain) {
  EXPECT_EQ((Element{.a = {30000}, .type = kFloat16}.Tolerance()), 0);
  EXPECT_EQ((Element{.a = {21840}, .type = kFloat16, .level = 4}.Tolerance()), kInfinity);
  EXPECT_EQ((Element{.a = {0x1p125, -0x1p125}}.Tolerance()), kInfinity);
  EXPECT_EQ((Element{.a = {1, kInfinity}}.Tolerance()), 0);
  EXPECT_EQ((Element{.a = {1, kInfinity}, .level = 4}.Tolerance()), kInfinity);
}

TEST(Bound, DoesNotDemandAnOverflowThatRoundingTheProductAvoids) {
  // The product 65517 may become 65504 first, and stay that after the bias. Exactly it overflows.
  EXPECT_EQ((Element{.a = {21824, 15}, .type = kFloat16, .bias = 4}.Tolerance()), kInfinity);
}

TEST(Bound, RelaxedAddsNothingToFloatAtLevel0) {
  const Element single = {.a = {0.1, 0.7}};
  EXPECT_EQ(single.Tolerance(Liberties::Relaxed(kFloat)), single.Tolerance());
  const Element half = {.a = {0.1, 0.7}, .type = kFloat16};
  EXPECT_GT(half.Tolerance(Liberties::Relaxed(kFloat16)), half.Tolerance());
}

}  // namespace
}  // namespace nbits::judge
