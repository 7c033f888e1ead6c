// Mutants of MatMulNBits that read the right values and compute badly with them.

#include <algorithm>
#include <cmath>
#include <limits>

#include "conformance/generate/storage.h"
#include "conformance/operators/matmul/mutants.h"

namespace nbits::conformance::model {
namespace {

using namespace exempt;  // NOLINT(google-build-using-namespace)
using P = const MatMul&;
using I = int64_t;
constexpr ElementType kHalf = ElementType::kFloat16;
constexpr ElementType kBrain = ElementType::kBfloat16;

float FlushHalf(float x) { return std::abs(x) < 0x1p-14f ? 0 : x; }

// A `move` stage that changes each activation by itself at level 0.
auto EachAtLevel0(float (*change)(float)) {
  return [=](P p, std::span<float> a) {
    if (!p.level4()) std::ranges::transform(a, a.begin(), change);
  };
}

// A `dot` stage that rounds its running sum to `type(p)` after every `length(p)` terms.
auto RoundingSum(ElementType (*type)(P), I (*length)(P)) {
  return [=](P p, Row a, const Column& c) {
    float sum = 0;
    for (I k = 0, every = length(p); k < p.K; ++k) {
      sum += a[k] * c.weights[k];
      if ((k + 1) % every == 0) sum = Round(type(p), sum);
    }
    return sum;
  };
}

void AddWeights(MatMulMutantList& add) {
  add("whole-zero-points", "rounds floating zero points to integers", {kInt3}).zero_point =
      [](P p, I n, I g) { return std::nearbyint(LoadZeroPoint(p, n, g)); };
  add("clamped-zero-points", "clamps floating zero points to the range of the codes", {kInt3})
      .zero_point = [](P p, I n, I g) {
    return std::clamp<float>(LoadZeroPoint(p, n, g), 0, (1 << p.bits) - 1);
  };
  add("unsigned-difference", "subtracts the zero point in unsigned arithmetic").weight =
      [](P, float q, float z, float s) { return (q - z + (q < z ? 256 : 0)) * s; };
  add("difference-in-8-bits", "keeps code - zero_point in a signed byte", {kBelowEightBits})
      .weight = [](P p, float q, float z, float s) {
    return (p.bits == 8 ? q - z - 256 * std::floor((q - z + 128) / 256) : q - z) * s;
  };
  add("symmetric-codes", "takes the lowest code for the one above it, as symmetric formats may")
      .weight = [](P, float q, float z, float s) { return (std::max(q, 1.0f) - z) * s; };
  add("unscaled-zero-point", "subtracts the zero point after it has scaled the code").weight =
      [](P, float q, float z, float s) { return q * s - z; };
  add("positive-scales", "drops the sign of scales").scale = [](P p, I n, I g) {
    return std::abs(LoadScale(p, n, g));
  };
  add("zero-scale-as-one", "replaces a scale of 0 by 1").scale = [](P p, I n, I g) {
    return LoadScale(p, n, g) == 0 ? 1 : LoadScale(p, n, g);
  };
  add("divides-by-scale", "divides by a scale, and gets NaN from one of 0").weight =
      [](P, float q, float z, float s) { return (q - z) * s + 0 / s; };
  add.last().makes_nan = true;
  add("finite-scales", "replaces scales that are not finite by 0").scale = [](P p, I n, I g) {
    return std::isfinite(LoadScale(p, n, g)) ? LoadScale(p, n, g) : 0;
  };
}

void AddPrecision(MatMulMutantList& add) {
  add("A-in-float16", "narrows activations to FLOAT16 at level 0", {kLevel4, kFloat16}).move =
      EachAtLevel0([](float x) { return Round(kHalf, x); });
  add("A-in-bfloat16", "narrows activations to BFLOAT16 at level 0", {kLevel4, kBfloat16}).move =
      EachAtLevel0([](float x) { return Round(kBrain, x); });
  add("A-in-tf32", "keeps 10 bits of each activation's fraction at level 0", {kLevel4, kNotFloat})
      .move = EachAtLevel0([](float x) { return Truncate(x, 10); });
  add("A-in-two-pieces", "splits activations into only two BFLOAT16 pieces", {kLevel4, kNotFloat})
      .move =
      EachAtLevel0([](float x) { return Truncate(x, 7) + Truncate(x - Truncate(x, 7), 7); });
  add("quantizes-at-level-0", "quantizes activations to 8 bits at level 0", {kLevel4}).move =
      [](P p, std::span<float> a) { QuantizeGroups(a, p.block_size); };
  add("default-level-4", "takes 4 for an omitted accuracy_level", {kLevel4}).move =
      [](P p, std::span<float> a) {
        if (!Given(p.attributes, "accuracy_level")) QuantizeGroups(a, p.block_size);
      };
  add("scales-in-float16", "keeps scales in FLOAT16", {kFloat16}).scale = [](P p, I n, I g) {
    return Round(kHalf, LoadScale(p, n, g));
  };
  add("scales-in-bfloat16", "keeps scales in BFLOAT16 at level 0", {kLevel4, kBfloat16}).scale =
      [](P p, I n, I g) { return Round(p.level4() ? p.type : kBrain, LoadScale(p, n, g)); };
  add("weights-in-bfloat16", "dequantizes to BFLOAT16 at level 0", {kLevel4, kBfloat16}).weight =
      [](P p, float q, float z, float s) {
        return Round(p.level4() ? p.type : kBrain, (q - z) * s);
      };
  add("flushes-float16-A", "flushes subnormal FLOAT16 activations", {kNotFloat16}).activation =
      [](P p, I m, I k) {
        return p.type == kHalf ? FlushHalf(LoadActivation(p, m, k)) : LoadActivation(p, m, k);
      };
  add("flushes-float16-scales", "flushes subnormal FLOAT16 scales", {kNotFloat16}).scale =
      [](P p, I n, I g) {
        return p.type == kHalf ? FlushHalf(LoadScale(p, n, g)) : LoadScale(p, n, g);
      };
  add("sum-in-own-type", "keeps the running sum in the 16-bit type", {kFloat}).dot =
      RoundingSum([](P p) { return p.type; }, [](P) { return I{1}; });
  add("blocks-in-own-type", "keeps the running sum in the 16-bit type between blocks", {kFloat})
      .dot = RoundingSum([](P p) { return p.type; }, [](P p) { return p.block_size; });
  add("sum-in-float16", "keeps the running sum in FLOAT16 whatever the type").dot =
      RoundingSum([](P) { return kHalf; }, [](P) { return I{1}; });
}

void AddIntegerPath(MatMulMutantList& add) {
  add("saturating-pairs", "adds pairs of 8-bit products in a saturating 16-bit lane",
      {kLevel0, kBelowEightBits})
      .dot = IntegerDot{.add_pair = [](double sum, double pair) {
    return sum + std::clamp(pair, -32768.0, 32767.0);
  }};
  add("block-sum-16-bit", "sums a block's integer products in 16 bits",
      {kLevel0, {[](const FastPath& p) { return p.bits == 3; }, "32 products of INT3 fit"}})
      .dot = IntegerDot{
      .add_pair = [](double sum, double pair) { return std::remainder(sum + pair, 0x1p16); }};
  add("block-sum-32-bit", "sums a huge block's integer products in 32 bits").dot = IntegerDot{
      .add_pair = [](double sum, double pair) { return std::remainder(sum + pair, 0x1p32); }};
  add.last().needs_large = "it takes a block of more than 2^16 codes";
  add("divides-by-zero-block",
      "divides by a block's largest activation although it is 0, and gets NaN", {kLevel0})
      .dot =
      IntegerDot{.step = [](P, float largest) { return largest == 0 ? NAN : largest / 127; }};
  add.last().makes_nan = true;
  add("inverse-overflows", "inverts a tiny block maximum, which overflows and gives NaN",
      {kLevel0, kFloat16})
      .dot = IntegerDot{.step = [](P, float largest) {
    return largest > 0 && std::isinf(127 / largest) ? std::numeric_limits<float>::quiet_NaN()
                                                    : largest / 127;
  }};
  add.last().makes_nan = true;
  add("step-with-epsilon", "keeps the quantization step above 1e-5", {kLevel0}).dot =
      IntegerDot{.step = [](P, float largest) { return std::max(largest / 127, 1e-5f); }};
  add("step-in-float16", "keeps the quantization step in FLOAT16", {kLevel0}).dot =
      IntegerDot{.step = [](P, float largest) { return Round(kHalf, largest / 127); }};
  add("seven-bits", "quantizes activations to 7 bits", {kLevel0}).dot =
      IntegerDot{.step = [](P, float largest) { return largest / 63; }};
  add("largest-wraps", "scales activations to 128, which wraps to -128", {kLevel0}).dot =
      IntegerDot{.step = [](P, float largest) { return largest / 128; },
                 .round = [](float x) { return x >= 127.5f ? -128 : std::nearbyint(x); }};
  add("signed-maximum", "takes a block's largest value instead of its largest magnitude", {kLevel0})
      .dot =
      IntegerDot{.largest = [](Row group) { return std::ranges::max(group); },
                 .round = [](float x) { return std::clamp(std::nearbyint(x), -127.0f, 127.0f); }};
  add("maximum-misses-tail", "looks for a block's maximum in whole vectors of 8 only",
      {kLevel0, kWhole})
      .dot = IntegerDot{
      .largest =
          [](Row group) { return IntegerDot::LargestMagnitude(group.first(group.size() / 8 * 8)); },
      .round = [](float x) { return std::clamp(std::nearbyint(x), -127.0f, 127.0f); }};
  add("truncating-quantizer", "truncates activations instead of rounding them", {kLevel0}).dot =
      IntegerDot{.round = [](float x) { return std::trunc(x * (1 + 0x1p-20f)); }};
  add("add-half-quantizer", "adds 0.5 and truncates, which is wrong for negative activations",
      {kLevel0})
      .dot = IntegerDot{.round = [](float x) { return std::trunc(x + 0.5f); }};
  add("unquantized-block-sums",
      "takes products from quantized activations and block sums from unquantized ones", {kLevel0})
      .dot = IntegerDot{.total = [](double, double unrounded) { return unrounded; }};
  add("quantizes-rows", "quantizes a whole row with one step", {kLevel0}).move =
      [](P p, std::span<float> a) {
        if (p.level4()) QuantizeGroups(a, a.size());
      };
  add("quantizes-block-pairs", "quantizes two blocks with one step", {kLevel0}).move =
      [](P p, std::span<float> a) {
        if (p.level4()) QuantizeGroups(a, 2 * p.block_size);
      };
}

void AddResults(MatMulMutantList& add) {
  const auto finishing = [](float (*change)(P, float)) {
    return [=](P p, float product, float bias, float) { return change(p, product + bias); };
  };
  add("truncated-result", "truncates the result to the 16-bit type", {kFloat, kLevel4}).finish =
      finishing([](P p, float y) {
        return p.level4() || p.type == ElementType::kFloat ? y
                                                           : Truncate(y, p.type == kHalf ? 10 : 7);
      });
  add("result-through-float16", "passes the result through FLOAT16", {kFloat16}).finish =
      finishing([](P, float y) { return Round(kHalf, y); });
  add("flushed-result", "flushes subnormal FLOAT16 results", {kNotFloat16}).finish =
      finishing([](P p, float y) { return p.type == kHalf ? FlushHalf(y) : y; });
  add("saturated-result", "saturates a result that overflows").finish = finishing([](P p, float y) {
    const float most = p.type == kHalf ? 65504 : Truncate(std::numeric_limits<float>::max(), 7);
    return std::clamp(y, -most, most);
  });
  add("nan-to-zero", "turns NaN into 0").finish =
      finishing([](P, float y) { return std::isnan(y) ? 0 : y; });
  add("relu", "clamps the result at 0, as a fused ReLU would").finish =
      finishing([](P, float y) { return y < 0 ? 0 : y; });
}

}  // namespace

void AddMatMulArithmeticMutants(MatMulMutantList& add) {
  AddWeights(add);
  AddPrecision(add);
  AddIntegerPath(add);
  AddResults(add);
}

}  // namespace nbits::conformance::model
