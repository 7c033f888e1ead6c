#include "optimized/accuracy.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/testing.h"
#include "reference/floating.h"
#include "reference/matmul_nbits.h"

namespace nbits::optimized {
namespace {

using enum ElementType;

// A row needs enough columns for its error to be more than chance.
MatMulFormat DrawLevel0(Random& random) {
  MatMulFormat format = DrawFormat(random);
  format.accuracy_level = 0;
  format.N = random.Between(32, 70);
  if (random.OneIn(2)) format.type = kFloat;
  return format;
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

}  // namespace

double Gated(Random& random) {
  const double gate = random.Bell();
  return gate / (1 + std::exp(-gate)) * random.Bell();
}

MatMulValues DrawOutliers(Random& random) {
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
  return v;
}

MatMulValues DrawAnyMagnitudes(Random& random) {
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
    return random.Pick<int64_t>({least + margin, highest - margin, random.Between(least, highest)});
  };
  const int a_exponent = draw_exponent(most);
  const int scale_exponent = draw_exponent(std::min(most, most - a_exponent) - format.bits - 2);
  for (double& value : v.a) value = std::ldexp(value, a_exponent);
  for (double& scale : v.scales) scale = std::ldexp(scale, scale_exponent);
  return v;
}

Yardsticks::Yardsticks(const TestNode& test) {
  const auto problem = Must(CheckMatMul(test.node));
  const MatMulWeights& w = problem->weights;
  columns_ = w.N;
  const std::vector<double> a = reference::LoadFloats(w.type, problem->a);
  exact_.resize(problem->M * w.N);
  fp32_.resize(exact_.size());
  for (int64_t n = 0; n < w.N; ++n) {
    const std::vector<double> column = reference::Column(w, n);
    for (int64_t m = 0; m < problem->M; ++m) {
      float sum = 0;
      for (int64_t first = 0; first < w.K; first += 128) {
        float part = 0;
        for (int64_t k = first; k < std::min(w.K, first + 128); ++k) {
          exact_[m * w.N + n] += a[m * w.K + k] * column[k];
          part += static_cast<float>(a[m * w.K + k]) * static_cast<float>(column[k]);
        }
        sum += part;
      }
      fp32_[m * w.N + n] = reference::RoundTo(w.type, sum);
    }
  }
}

// Each row's error, as a Euclidean norm, may be five times that of FP32. Where few products count,
// FP32 can be exact by luck, so its error is taken as at least 3 * 2^-24 of the result. That is
// what it typically has after 100 products.
std::string Yardsticks::Fault(const Tensor& output) const {
  const auto y = reference::LoadFloats(output.type, output.bytes);
  for (int64_t m = 0; m < std::ssize(exact_) / columns_; ++m) {
    double error = 0;
    double fp32_error = 0;
    double result = 0;
    for (int64_t i = m * columns_; i < (m + 1) * columns_; ++i) {
      if (!std::isfinite(fp32_[i])) return "the test itself overflows";
      error = std::hypot(error, y.at(i) - exact_[i]);
      fp32_error = std::hypot(fp32_error, fp32_[i] - exact_[i]);
      result = std::hypot(result, exact_[i]);
    }
    const double allowed = 5 * std::max(fp32_error, 3 * 0x1p-24 * result);
    if (!(error <= allowed))
      return Format("row {} has the error {}, expected up to {}", m, error, allowed);
  }
  return "";
}

}  // namespace nbits::optimized
