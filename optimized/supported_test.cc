#include "optimized/supported.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <optional>
#include <vector>

#include "base/testing.h"
#include "optimized/gather_block_quantized.h"
#include "optimized/matmul_nbits.h"
#include "optimized/testing.h"
#include "schema/testing.h"

namespace nbits::optimized {
namespace {

using enum ElementType;
using testing::HasSubstr;

// Lets a test change what has passed the validator, as if the validator had been widened.
template <class T>
T& Widen(Checked<T>& checked) {
  return const_cast<T&>(*checked);
}

TEST(Supported, AMatMulThatAWiderValidatorPassesReachesNoKernel) {
  Random random(1);
  const MatMulFormat usual = {.K = 64, .N = 4, .block_size = 64, .type = kFloat};
  const TestNode test = MatMulValues(usual, 1, random).Pack();
  const auto expect_refusal = [&](auto member, auto value, const char* complaint) {
    auto problem = Must(CheckMatMul(test.node));
    auto weights = Must(CheckMatMulWeights(test.node));
    Widen(problem).format.*member = value;
    Widen(weights).*member = value;
    Context context;
    std::vector<uint8_t> y(problem->output_bytes());
    EXPECT_THAT(Complaint(optimized::Run(problem, y, context)), HasSubstr(complaint));
    EXPECT_THAT(Complaint(PreparedMatMul::Create(weights, context)), HasSubstr(complaint));
    EXPECT_THAT(Complaint(PeakMemory(*weights, 1, true, 1, Isa::Best())), HasSubstr(complaint));
  };
  expect_refusal(&MatMulFormat::type, kDouble,
                 "there is no optimized kernel where the type of A is DOUBLE, expected one of "
                 "FLOAT, FLOAT16, BFLOAT16");
  expect_refusal(&MatMulFormat::bits, 1, "bits is 1");
  expect_refusal(&MatMulFormat::bits, 6, "bits is 6");
  expect_refusal(&MatMulFormat::bits, 3, "bits is 3 and block_size is 64");
  expect_refusal(&MatMulFormat::block_size, 8, "block_size is 8");
  expect_refusal(&MatMulFormat::block_size, 48, "block_size is 48");
  expect_refusal(&MatMulFormat::accuracy_level, 5, "accuracy_level is 5");
  expect_refusal(&MatMulFormat::zero_points, static_cast<ZeroPoints>(3), "these zero_points");
  expect_refusal(&MatMulFormat::mixed_zero_point_type, kDouble, "the zero points is DOUBLE");
}

TEST(Supported, AGatherThatAWiderValidatorPassesReachesNoKernel) {
  Random random(1);
  const TestNode test = DrawGather({4, 32, kFloat16}, {3, 64}, 2, random);
  const auto complaint = [&](auto member, auto value) {
    auto problem = Must(CheckGather(test.node));
    Widen(problem).*member = value;
    Context context;
    std::vector<uint8_t> output(problem->output_bytes());
    return Complaint(optimized::Run(problem, output, context));
  };
  EXPECT_EQ(complaint(&GatherProblem::type, kFloat16), "ok");
  EXPECT_EQ(complaint(&GatherProblem::type, kDouble),
            "there is no optimized kernel where the type of the scales is DOUBLE, expected one "
            "of FLOAT, FLOAT16, BFLOAT16");
  EXPECT_THAT(complaint(&GatherProblem::data_type, kInt8), HasSubstr("the data is INT8"));
  EXPECT_THAT(complaint(&GatherProblem::bits, 3), HasSubstr("bits is 3"));
  EXPECT_THAT(complaint(&GatherProblem::block_size, 24), HasSubstr("block_size is 24"));
  EXPECT_THAT(complaint(&GatherProblem::index_type, kInt16), HasSubstr("the indices is INT16"));
  EXPECT_THAT(Complaint(PeakMemory(GatherFormat{4, 32, kDouble})), HasSubstr("DOUBLE"));
}

Result<MatMulInference> InferShapes(int64_t K, int64_t N, int bits, int64_t block_size, int level) {
  return InferMatMul({.attributes = {{"K", K},
                                     {"N", N},
                                     {"bits", bits},
                                     {"block_size", block_size},
                                     {"accuracy_level", level}},
                      .inputs = {Operand{{kFloat}}, Operand{}, Operand{}}});
}

TEST(Supported, ALegalShapeWhosePanelWouldOverflowIsRefused) {
  const MatMulFormat format = Must(InferShapes(int64_t{1} << 59, 1, 4, 32, 0)).format;
  EXPECT_EQ(Complaint(PeakMemory(format, 1, true, 1, Isa::Best())),
            "there is no optimized kernel where K is 576460752303423488, expected at most 2^40");
}

// A size that had wrapped around would be outside these limits, which are computed in double.
void ExpectPlausibleMemory(const MatMulFormat& f, Isa isa) {
  const auto depth = static_cast<double>(RoundUp(f.K, std::min<int64_t>(f.block_size, 128)));
  const auto N = static_cast<double>(f.N);
  for (const std::optional<int64_t> M : {std::optional<int64_t>(),
                                         {1},
                                         {int64_t{1} << 40},
                                         {std::numeric_limits<int64_t>::max() / 4}}) {
    for (const int threads : {1, std::numeric_limits<int>::max()}) {
      for (const bool prepared : {false, true}) {
        const Memory memory = Must(PeakMemory(f, M, prepared, threads, isa));
        ASSERT_GE(memory.prepared_bytes, prepared ? static_cast<double>(f.K) * N * f.bits / 8 : 0);
        ASSERT_LE(memory.prepared_bytes, 4 * depth * (N + 32));
        // Many rows may be read in place, but one row is always staged.
        ASSERT_GE(memory.scratch_bytes, M == 1 ? f.K : 1);
        ASSERT_LE(memory.scratch_bytes, std::min(threads, kMostThreads) * (2048 * depth + 1e6));
      }
    }
  }
}

TEST(Supported, NoSizeOverflowsForAnyLegalShape) {
  int supported = 0;
  int refused = 0;
  ForEachSeed(1500, [&](Random& random) {
    // Most of these shapes are near the validator's limit of 2^61 weights.
    const int64_t k_exponent = random.OneIn(4) ? 40 : random.Between(0, 60);
    const int64_t n_exponent = std::max<int64_t>(0, random.Between(54, 61) - k_exponent);
    const auto near = [&](int64_t exponent) {
      return std::max<int64_t>(1, (int64_t{1} << exponent) + random.Between(-1, 1));
    };
    const MatMulFormat f = {
        .K = near(k_exponent),
        .N = near(n_exponent),
        .bits = random.Pick({2, 4, 8}),
        .block_size = int64_t{1} << random.Pick({4, 4, 5, 8, 31}),
        .accuracy_level = random.Pick({0, 4}),
        .type = kFloat,
        .zero_points = random.Pick({ZeroPoints::kAbsent, ZeroPoints::kFloating})};
    if (!InferShapes(f.K, f.N, f.bits, f.block_size, f.accuracy_level)) return;
    if (!CheckSupported(f)) return static_cast<void>(++refused);
    ++supported;
    ExpectPlausibleMemory(f, random.Pick(TestedIsas()));
  });
  EXPECT_GT(supported, 300);
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace nbits::optimized
