// The accuracy of level 0 on every instruction set, and how often its safeguards take the slow
// path.

#include "optimized/accuracy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "optimized/kernels/kernels.h"
#include "optimized/testing.h"

namespace nbits::optimized {
namespace {

using enum ElementType;

void ExpectAsAccurateAsFp32(const MatMulValues& values) {
  const TestNode test = values.Pack();
  const Yardsticks yardsticks(test);
  for (const Isa isa : TestedIsas()) {
    ASSERT_EQ(yardsticks.Fault(Output(test, isa)), "") << isa.name() << ", " << test.description;
  }
}

TEST(Level0, IsAsAccurateAsFp32BesideOutliersOfAnyNumberSizeAndPlace) {
  ForEachSeed(1000, [](Random& random) { ExpectAsAccurateAsFp32(DrawOutliers(random)); });
}

TEST(Level0, IsAsAccurateAsFp32OverTheWholeRangeOfEachType) {
  ForEachSeed(1000, [](Random& random) { ExpectAsAccurateAsFp32(DrawAnyMagnitudes(random)); });
}

const MatMulFormat kLayer = {.K = 1024, .N = 256, .block_size = 32, .type = kFloat};

TEST(Level0, OneOutlierThatMeetsZerosCostsNoAccuracy) {
  for (const double outlier : {1e5, 1e7, 3e38}) {
    Random random(1);
    MatMulValues v(kLayer, 1, random);
    v.a[100] = outlier;
    v.ClearWeights(100);
    ExpectAsAccurateAsFp32(v);
  }
}

TEST(Level0, TinyAndHugeActivationsCostNoAccuracy) {
  for (const double factor : {1e-42, 1e-36, 1e37}) {
    for (const int64_t M : {1, 4, 30}) {
      Random random(1);
      MatMulValues v(kLayer, M, random);
      for (double& value : v.a) value *= factor;
      ExpectAsAccurateAsFp32(v);
    }
  }
}

// Returns the share of the rows of panels that the review rejects.
double RejectedShare(const MatMulValues& values, Isa isa) {
  static decltype(Kernels::review) real_review;
  static int64_t rejected;
  real_review = isa.kernels().review;
  rejected = 0;
  Kernels counting = isa.kernels();
  counting.review = [](const PanelLayout& layout, const uint8_t* head,
                       std::span<const RowNotes> rows, const float* outlier_sums, float* sums) {
    const uint32_t mask = real_review(layout, head, rows, outlier_sums, sums);
    rejected += std::popcount(mask);
    return mask;
  };
  Output(values.Pack(), Isa(isa.name(), &counting));
  return static_cast<double>(rejected * counting.panel_width) /
         static_cast<double>(values.M * values.format.N);
}

TEST(Level0, TheActivationsOfLanguageModelsStayOffTheSlowPath) {
  ForEachSeed(60, [](Random& random) {
    MatMulFormat format = kLayer;
    format.K = random.Pick({576, 2048});
    format.N = 1024;
    format.bits = random.Pick({4, 8});
    format.block_size = random.Pick({32, 128});
    const int64_t M = random.Pick({2, 2, 10});
    MatMulValues v(format, M, random);
    if (random.OneIn(3)) std::ranges::generate(v.a, [&] { return Gated(random); });
    for (int64_t channels = random.Between(0, 8); channels > 0; --channels) {
      const int64_t k = random.Between(0, format.K - 1);
      const double size = random.Pick({100.0, 1000.0, 10000.0});
      for (int64_t m = 0; m < M; ++m) v.a[m * format.K + k] = size * (1 + random.Bell() / 4);
      if (!random.OneIn(4)) v.ClearWeights(k);
    }
    for (const Isa isa : TestedIsas()) EXPECT_LE(RejectedShare(v, isa), 0.01) << isa.name();
  });
}

TEST(Level0, RowsOfZerosStayOffTheSlowPathAndHopelessRowsTakeIt) {
  Random random(1);
  MatMulValues v(kLayer, 2, random);
  std::ranges::fill(v.a, 0);
  for (const Isa isa : TestedIsas()) EXPECT_EQ(RejectedShare(v, isa), 0) << isa.name();
  v.a[0] = std::nan("");
  for (const Isa isa : TestedIsas()) EXPECT_EQ(RejectedShare(v, isa), 0.5) << isa.name();
}

}  // namespace
}  // namespace nbits::optimized
