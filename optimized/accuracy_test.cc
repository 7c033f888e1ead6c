// Level 0 against a plain FP32 kernel, which dequantizes first. The strict bound is a worst case,
// and far too loose to notice that activations have lost precision. These tests compare actual
// errors.

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/testing.h"
#include "optimized/kernels/kernels.h"
#include "optimized/testing.h"
#include "reference/floating.h"
#include "reference/matmul_nbits.h"

namespace nbits::optimized {
namespace {

using enum ElementType;

// The exact product, and that of an FP32 kernel which sums 128 products at a time as a tuned GEMM
// does. That is more accurate than one long sum.
struct Yardsticks {
  explicit Yardsticks(const TestNode& test) {
    const auto problem = Must(CheckMatMul(test.node));
    const MatMulWeights& w = problem->weights;
    const std::vector<double> a = reference::LoadFloats(w.type, problem->a);
    exact.resize(problem->M * w.N);
    fp32.resize(exact.size());
    for (int64_t n = 0; n < w.N; ++n) {
      const std::vector<double> column = reference::Column(w, n);
      for (int64_t m = 0; m < problem->M; ++m) {
        float sum = 0;
        for (int64_t first = 0; first < w.K; first += 128) {
          float part = 0;
          for (int64_t k = first; k < std::min(w.K, first + 128); ++k) {
            exact[m * w.N + n] += a[m * w.K + k] * column[k];
            part += static_cast<float>(a[m * w.K + k]) * static_cast<float>(column[k]);
          }
          sum += part;
        }
        fp32[m * w.N + n] = reference::RoundTo(w.type, sum);
      }
    }
  }

  std::vector<double> exact;
  std::vector<double> fp32;
};

// Each row's error, as a Euclidean norm, may be five times that of FP32. Where few products count,
// FP32 can be exact by luck, so its error is taken as at least 3 * 2^-24 of the result. That is
// what it typically has after 100 products.
void ExpectAsAccurateAsFp32(const MatMulValues& values) {
  const TestNode test = values.Pack();
  const Yardsticks yardsticks(test);
  const int64_t N = values.format.N;
  for (const Isa isa : TestedIsas()) {
    const auto y = reference::LoadFloats(values.format.type, Output(test, isa).bytes);
    for (int64_t m = 0; m < values.M; ++m) {
      double our_error = 0;
      double fp32_error = 0;
      double result = 0;
      for (int64_t i = m * N; i < (m + 1) * N; ++i) {
        ASSERT_TRUE(std::isfinite(yardsticks.fp32[i]))
            << "the test overflows: " << test.description;
        our_error = std::hypot(our_error, y[i] - yardsticks.exact[i]);
        fp32_error = std::hypot(fp32_error, yardsticks.fp32[i] - yardsticks.exact[i]);
        result = std::hypot(result, yardsticks.exact[i]);
      }
      ASSERT_LE(our_error, 5 * std::max(fp32_error, 3 * 0x1p-24 * result))
          << isa.name() << ", row " << m << " of " << test.description;
    }
  }
}

// A row needs enough columns for its error to be more than chance.
MatMulFormat DrawLevel0(Random& random) {
  MatMulFormat format = DrawFormat(random);
  format.accuracy_level = 0;
  format.N = random.Between(32, 70);
  if (random.OneIn(2)) format.type = kFloat;
  return format;
}

// This is the output of a gated feed-forward layer, with many tiny values and a heavy tail.
double Gated(Random& random) {
  const double gate = random.Bell();
  return gate / (1 + std::exp(-gate)) * random.Bell();
}

void Redistribute(std::vector<double>& normal, Random& random) {
  enum class Kind { kNormal, kRectified, kOffset, kGated, kLogNormal, kSparse };
  const auto kind = static_cast<Kind>(random.Between(0, std::to_underlying(Kind::kSparse)));
  for (double& value : normal) {
    if (kind == Kind::kRectified) value = std::max(value, 0.0);
    if (kind == Kind::kOffset) value = 1 + value / 100;
    if (kind == Kind::kGated) value = Gated(random) / 3;
    if (kind == Kind::kLogNormal) value = random.Sign() * std::exp(3 * (value - 3));
    if (kind == Kind::kSparse && !random.OneIn(20)) value = 0;
  }
}

// Returns from one channel up to all but one: scattered, in one run, or at even distances.
std::vector<int64_t> DrawChannels(int64_t K, Random& random) {
  const int64_t count = std::clamp<int64_t>(
      random.Pick<int64_t>({1, 2, 5, K / 32, K / 8, K / 2, K - K / 32, K - 1}), 1, K);
  std::vector<int64_t> channels(K);
  std::ranges::iota(channels, 0);
  const int64_t placement = random.Between(0, 2);
  const int64_t first = random.Between(0, K - 1);
  for (int64_t i = 0; i < count; ++i) {
    if (placement == 0) std::swap(channels[i], channels[random.Between(i, K - 1)]);
    if (placement == 1) channels[i] = (first + i) % K;
    if (placement == 2) channels[i] = (first + i * K / count) % K;
  }
  channels.resize(count);
  return channels;
}

TEST(Level0, IsAsAccurateAsFp32BesideOutliersOfAnyNumberSizeAndPlace) {
  ForEachSeed(1000, [](Random& random) {
    const MatMulFormat format = DrawLevel0(random);
    const int64_t M = DrawRows(random);
    MatMulValues v(format, M, random);
    Redistribute(v.a, random);
    const bool narrow_range = format.type == kFloat16;
    const int most_exponent = narrow_range ? 13 : random.Pick({4, 8, 16, 30, 100});
    const int exponent = random.Between(1, most_exponent);
    const bool graded = random.OneIn(3);
    const bool meet_zeros = !random.OneIn(4);
    for (const int64_t k : DrawChannels(format.K, random)) {
      const int own_exponent = graded ? random.Between(0, exponent) : exponent;
      for (int64_t m = 0; m < M; ++m) {
        v.a[m * format.K + k] = std::ldexp(random.SignedSignificand(), own_exponent);
      }
      if (meet_zeros) v.ClearWeights(k);
    }
    const bool uneven_scales = random.OneIn(3);
    for (double& scale : v.scales) {
      if (uneven_scales) scale = std::ldexp(scale, -random.Between(0, 12));
      if (narrow_range) scale /= 1 << format.bits;
    }
    ExpectAsAccurateAsFp32(v);
  });
}

TEST(Level0, IsAsAccurateAsFp32OverTheWholeRangeOfEachType) {
  ForEachSeed(1000, [](Random& random) {
    const MatMulFormat format = DrawLevel0(random);
    const int64_t M = DrawRows(random);
    MatMulValues v(format, M, random);
    Redistribute(v.a, random);
    // The values are below 4, and the weights below 2^(bits - 6).
    const auto range = reference::FloatFormat::Of(format.type);
    const int least = range.min_exponent() - range.fraction_bits;
    const int most = range.max_exponent() - 1;
    const auto draw_exponent = [&](int highest) -> int {
      const int margin = random.Between(0, std::min(30, highest - least));
      return random.Pick<int64_t>(
          {least + margin, highest - margin, random.Between(least, highest)});
    };
    const int a_exponent = draw_exponent(most);
    const int scale_exponent = draw_exponent(std::min(most, most - a_exponent) - format.bits - 2);
    for (double& value : v.a) value = std::ldexp(value, a_exponent);
    for (double& scale : v.scales) scale = std::ldexp(scale, scale_exponent);
    ExpectAsAccurateAsFp32(v);
  });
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
