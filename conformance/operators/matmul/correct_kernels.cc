// Correct variants of MatMulNBits' model kernel, which the suites must never blame.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "conformance/generate/storage.h"
#include "conformance/operators/matmul/mutants.h"

namespace nbits::conformance::model {
namespace {

using enum ElementType;

float Flush(float x) { return std::abs(x) < std::numeric_limits<float>::min() ? 0 : x; }

float DoubleDot(const MatMul&, Row a, const Column& c) {
  double sum = 0;
  for (size_t k = 0; k < a.size(); ++k) {
    sum += double{a[k]} * (double{c.codes[k]} - c.zero_points[k]) * c.scales[k];
  }
  return static_cast<float>(sum);
}

float BackwardFmaDot(const MatMul&, Row a, const Column& c) {
  float sum = 0;
  for (size_t k = a.size(); k-- > 0;) sum = std::fma(a[k], c.weights[k], sum);
  return sum;
}

float LaneDot(const MatMul&, Row a, const Column& c) {
  float lanes[16] = {};
  for (size_t k = 0; k < a.size(); ++k) lanes[k % 16] += a[k] * c.weights[k];
  for (int half = 8; half > 0; half /= 2) {
    for (int i = 0; i < half; ++i) lanes[i] += lanes[i + half];
  }
  return lanes[0];
}

// Calls visit(first, end) for each block.
void ForEachWholeBlock(const MatMul& p, const auto& visit) {
  for (int64_t k = 0; k < p.K; k += p.block_size) visit(k, std::min(p.K, k + p.block_size));
}

// Does the same, but where g_idx divides a block, visits each run that has one scale.
void ForEachBlock(const MatMul& p, const auto& visit) {
  ForEachWholeBlock(p, [&](int64_t first, int64_t end) { ForEachRun(p, first, end, visit); });
}

float BlockScaleDot(const MatMul& p, Row a, const Column& c) {
  float sum = 0;
  ForEachBlock(p, [&](int64_t first, int64_t end) {
    float block = 0;
    for (int64_t k = first; k < end; ++k) block += a[k] * (c.codes[k] - c.zero_points[k]);
    sum += block * c.scales[first];
  });
  return sum;
}

// The worst order: all of the codes' terms, and only then the zero points'.
float BlockSumDot(const MatMul& p, Row a, const Column& c) {
  float sum = 0;
  for (size_t k = 0; k < a.size(); ++k) sum += a[k] * (c.codes[k] * c.scales[k]);
  ForEachBlock(p, [&](int64_t first, int64_t end) {
    float total = 0;
    for (int64_t k = first; k < end; ++k) total += a[k];
    sum -= total * (c.zero_points[first] * c.scales[first]);
  });
  return sum;
}

// As a BFLOAT16 matrix unit would: each activation in three pieces, rescaled for each block.
float SplitDot(const MatMul& p, Row a, const Column& c) {
  float sum = 0;
  ForEachBlock(p, [&](int64_t first, int64_t end) {
    float pieces[3] = {};
    for (int64_t k = first; k < end; ++k) {
      float rest = a[k];
      for (float& piece : pieces) {
        piece += Flush(Truncate(rest, 7)) * (c.codes[k] - c.zero_points[k]);
        rest -= Truncate(rest, 7);
      }
    }
    sum += (pieces[2] + pieces[1] + pieces[0]) * c.scales[first];
  });
  return sum;
}

float FlushingDot(const MatMul&, Row a, const Column& c) {
  float sum = 0;
  for (size_t k = 0; k < a.size(); ++k) sum = Flush(sum + Flush(Flush(a[k]) * Flush(c.weights[k])));
  return sum;
}

// Moves every activation nearly as far as level 4 allows, each so that it raises the result.
float WorstCaseDot(const MatMul& p, Row a, const Column& c) {
  if (!p.level4()) return Dot(p, a, c);
  double sum = 0;
  ForEachWholeBlock(p, [&](int64_t first, int64_t end) {
    const double half_step = IntegerDot::LargestMagnitude(a.subspan(first, end - first)) / 254.0;
    for (int64_t k = first; k < end; ++k) {
      const double d = std::min<double>(std::abs(a[k]), half_step);
      sum += (a[k] + std::copysign(d, c.weights[k])) * c.weights[k];
    }
  });
  return static_cast<float>(sum);
}

float DotIn(ElementType type, Row a, const Column& c) {
  float sum = 0;
  for (size_t k = 0; k < a.size(); ++k) sum = Round(type, sum + Round(type, a[k] * c.weights[k]));
  return sum;
}

ElementType LevelType(const MatMul& p) {
  return p.accuracy_level == 2 ? kFloat16 : p.accuracy_level == 3 ? kBfloat16 : kFloat;
}

void RoundToLevelType(const MatMul& p, std::span<float> a) {
  for (float& x : a) x = Round(LevelType(p), x);
}

// As a kernel would that sorts the weights by g_idx, and then quantizes as usual.
void QuantizeByGIdx(const MatMul& p, std::span<float> a) {
  if (!p.level4() || !p.grouped) return;
  std::vector<float> steps(p.blocks());
  for (int64_t k = 0; k < p.K; ++k) {
    float& step = steps[LoadGroup(p, k)];
    step = std::max(step, std::abs(a[k]) / 127);
  }
  for (int64_t k = 0; k < p.K; ++k) {
    const float step = steps[LoadGroup(p, k)];
    a[k] = step < 0x1p-126f ? 0 : std::nearbyint(a[k] / step) * step;
  }
}

void QuantizeWholeRow(const MatMul& p, std::span<float> a) {
  if (!p.level4()) return;
  const float step = IntegerDot::LargestMagnitude(a) / 127;
  for (float& x : a) x = step < 0x1p-126f ? 0 : std::nearbyint(x / step) * Round(kBfloat16, step);
}

}  // namespace

std::vector<CorrectKernel> CorrectMatMulKernels() {
  using judge::Profile;
  std::vector<CorrectKernel> all;
  const auto add = [&](std::string_view name, Profile profile = Profile::kStrict) -> MatMulStages& {
    return *all.emplace_back(matmul::kName, name, profile, MatMulStages())
                .kernel.target<MatMulStages>();
  };
  const auto round_weight = [](const MatMul& p, float q, float z, float s) {
    return Round(p.type, std::fma(q, s, -z * s));
  };
  const auto round_product = [](const MatMul& p, float product, float bias, float) {
    return Round(p.type, product) + bias;
  };

  add("ascending");
  add("double").dot = DoubleDot;
  add("descending-fma").dot = BackwardFmaDot;
  add("sixteen-lanes").dot = LaneDot;
  add("block-scales").dot = BlockScaleDot;
  add("block-sums").dot = BlockSumDot;
  add("split-bfloat16").dot = SplitDot;
  add("flush-subnormals").dot = FlushingDot;
  add("rounded-weights").weight = round_weight;
  add("rounded-product").finish = round_product;
  add("integer-blocks").dot = IntegerDot{};
  add("integer-sixteens").dot =
      IntegerDot{.longest_group = 16, .round = [](float steps) { return std::round(steps); }};
  MatMulStages& worst = add("every-liberty");
  worst.weight = round_weight;
  worst.dot = WorstCaseDot;
  worst.finish = round_product;
  // The next two differ from the first only on nodes of the onnxruntime dialect.
  MatMulStages& level_type = add("operands-in-level-type");
  level_type.move = RoundToLevelType;
  level_type.weight = [](const MatMul& p, float q, float z, float s) {
    return Round(LevelType(p), (q - z) * s);
  };
  MatMulStages& sorted = add("sorted-groups-and-cast-zero-points");
  sorted.move = QuantizeByGIdx;
  sorted.zero_point = [](const MatMul& p, int64_t n, int64_t g) {
    return Round(p.type, LoadZeroPoint(p, n, g));
  };

  MatMulStages& narrow = add("all-in-own-type", Profile::kRelaxed);
  narrow.weight = [](const MatMul& p, float q, float z, float s) {
    return Round(p.type, Round(p.type, q * s) - Round(p.type, z * s));
  };
  narrow.dot = [](const MatMul& p, Row a, const Column& c) { return DotIn(p.type, a, c); };
  MatMulStages& all_in_level_type = add("all-in-level-type", Profile::kRelaxed);
  all_in_level_type.move = RoundToLevelType;
  all_in_level_type.weight = [](const MatMul& p, float q, float z, float s) {
    const ElementType type = LevelType(p);
    return Round(type, Round(type, q - z) * Round(type, s));
  };
  all_in_level_type.dot = [](const MatMul& p, Row a, const Column& c) {
    return DotIn(p.accuracy_level == 2 ? kFloat16 : kFloat, a, c);
  };
  add("row-quantized", Profile::kRelaxed).move = QuantizeWholeRow;
  MatMulStages& short_scales = add("bfloat16-scales", Profile::kRelaxed);
  short_scales.move = QuantizeWholeRow;
  short_scales.scale = [](const MatMul& p, int64_t n, int64_t g) {
    return Round(p.level4() ? kBfloat16 : kFloat, LoadScale(p, n, g));
  };
  return all;
}

}  // namespace nbits::conformance::model
