#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

#include "nbits_gtest.h"

namespace {

using testing::Each;
using testing::HasSubstr;

// Two rows meet three columns of one block. Every weight is (9 - 8) * 0.5.
class Judging : public testing::Test {
 protected:
  std::vector<double> Tolerances(nbits_profile profile) const {
    std::vector<double> tolerances(6, -1);
    EXPECT_EQ(nbits_tolerance(&node, profile, tolerances.data(), 6), NBITS_OK) << nbits_error();
    return tolerances;
  }

  std::vector<float> activations = std::vector<float>(2 * 16, 1);
  std::vector<uint8_t> codes = std::vector<uint8_t>(3 * 8, 0x99);
  std::vector<float> halves = std::vector<float>(3, 0.5);
  std::vector<float> y = std::vector<float>(2 * 3, 8);
  int64_t a_dims[2] = {2, 16};
  int64_t b_dims[3] = {3, 1, 8};
  int64_t y_dims[2] = {2, 3};
  nbits_tensor a = {NBITS_FLOAT, 2, a_dims, activations.data(), 4 * activations.size()};
  nbits_tensor b = {NBITS_UINT8, 3, b_dims, codes.data(), codes.size()};
  nbits_tensor scales = {NBITS_FLOAT, 2, b_dims, halves.data(), 4 * halves.size()};
  nbits_tensor output = {NBITS_FLOAT, 2, y_dims, y.data(), 4 * y.size()};
  const nbits_tensor* inputs[3] = {&a, &b, &scales};
  nbits_attribute attributes[4] = {{"K", 16}, {"N", 3}, {"block_size", 16}, {"accuracy_level", 0}};
  nbits_node node = {"MatMulNBits", attributes, 4, inputs, 3};
  nbits_comparison counts = {};
};

TEST_F(Judging, TheToleranceFollowsTheLevelAndTheProfile) {
  EXPECT_THAT(Tolerances(NBITS_STRICT), Each(0));
  // At level 4, each of 16 activations may move by 1/254, and meets a weight of 0.5.
  attributes[3].value = 4;
  const std::vector<double> strict = Tolerances(NBITS_STRICT);
  EXPECT_THAT(strict, Each(testing::DoubleNear(8.0 / 254, 1e-3)));
  EXPECT_THAT(Tolerances(NBITS_RELAXED), testing::Pointwise(testing::Gt(), strict));
}

TEST_F(Judging, NamesTheFirstWrongElementAndDrawsThemAll) {
  EXPECT_EQ(nbits_compare(&node, NBITS_STRICT, &output, nullptr), NBITS_OK);
  y[2] = y[5] = 9;
  EXPECT_EQ(nbits_compare(&node, NBITS_STRICT, &output, &counts), NBITS_WRONG);
  EXPECT_THAT(nbits_error(), HasSubstr("Y at [0, 2] got 9, expected 8, tolerance 0 (2 of 6"));
  EXPECT_THAT(nbits_error(), testing::EndsWith("\n  ..#\n  ..#"));
  EXPECT_THAT(counts, testing::FieldsAre(6, 0, 2));
}

TEST_F(Judging, AnotherShapeIsWrong) {
  std::swap(y_dims[0], y_dims[1]);
  EXPECT_EQ(nbits_compare(&node, NBITS_STRICT, &output, &counts), NBITS_WRONG);
  EXPECT_STREQ(nbits_error(), "Y is FLOAT [3, 2], expected FLOAT [2, 3]");
  EXPECT_EQ(counts.wrong, 6);
}

TEST_F(Judging, AnOutputThatCannotBeJudgedDoesNotPass) {
  attributes[3].value = 4;
  activations[0] = activations[16] = INFINITY;
  EXPECT_EQ(nbits_compare(&node, NBITS_STRICT, &output, &counts), NBITS_FAILED);
  EXPECT_THAT(counts, testing::FieldsAre(6, 6, 0));
}

TEST_F(Judging, BadArgumentsAreErrorsAndNotVerdicts) {
  double one = 0;
  EXPECT_EQ(nbits_tolerance(&node, NBITS_STRICT, &one, 1), NBITS_FAILED);
  EXPECT_STREQ(nbits_error(), "count is 1, expected the output's 6 elements");
  EXPECT_EQ(nbits_tolerance(&node, NBITS_STRICT, nullptr, 6), NBITS_FAILED);
  EXPECT_EQ(nbits_compare(&node, NBITS_STRICT, nullptr, nullptr), NBITS_FAILED);
  output.bytes -= 4;
  EXPECT_EQ(nbits_compare(&node, NBITS_STRICT, &output, nullptr), NBITS_REFUSED);
  EXPECT_STREQ(nbits_error_rule(), "buffer-size");
  output.data = nullptr;
  EXPECT_EQ(nbits_compare(&node, NBITS_STRICT, &output, nullptr), NBITS_FAILED);
}

TEST_F(Judging, TheMatcherTakesTensorsAndContainers) {
  EXPECT_THAT(y, nbits::IsOutputOf(node));
  EXPECT_THAT(output, nbits::IsOutputOf(node, NBITS_RELAXED));
  y[4] = 0;
  testing::StringMatchResultListener explanation;
  EXPECT_FALSE(testing::ExplainMatchResult(nbits::IsOutputOf(node), y, &explanation));
  EXPECT_THAT(explanation.str(), HasSubstr("Y at [1, 1] got 0, expected 8"));
  y.assign(5, 8);
  EXPECT_THAT(y, testing::Not(nbits::IsOutputOf(node)));
}

}  // namespace
