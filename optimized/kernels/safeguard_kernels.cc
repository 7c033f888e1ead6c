// The kernels that keep level 0 accurate: outliers, the review, and the plain FP32 product that
// rejected rows take. safeguards.h explains how they work together.

#include <algorithm>
#include <bit>
#include <limits>
#include <span>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimized/kernels/safeguard_kernels.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/readers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

// Dequantizes single rows of a slab, in any order.
template <int kBits>
class WeightRows {
 public:
  HWY_INLINE explicit WeightRows(const Slab& slab) : reader_(slab), first_k_(slab.k) {}

  HWY_INLINE void SelectBlockOf(int64_t k) { reader_.LoadBlock(k, scales_, zero_points_); }

  // Adds `a` times row `k` of W to `sums`. The row must be in the selected block.
  HWY_INLINE void MultiplyAdd(float a, int64_t k, Floats (&sums)[kVectors]) const {
    const uint64_t bit = (k - first_k_) * kBits;
    for (int v = 0; v < kVectors; ++v) {
      const Floats code = FieldOf<kBits>(reader_.Word(bit / 32, v), bit % 32);
      const Floats weight = hn::Mul(hn::Sub(code, zero_points_[v]), scales_[v]);
      sums[v] = hn::MulAdd(hn::Set(kF32, a), weight, sums[v]);
    }
  }

 private:
  SlabReader<kBits> reader_;
  int64_t first_k_;
  Floats scales_[kVectors];
  Floats zero_points_[kVectors];
};

template <int kBits>
void AddOutliers(const Slab& slab, std::span<const RowNotes> rows, float* outlier_sums) {
  WeightRows<kBits> weights(slab);
  const int64_t begin = slab.k;
  const int64_t end = begin + slab.depth;
  for (size_t r = 0; r < rows.size(); ++r, outlier_sums += kWidth) {
    const auto outliers = rows[r].outliers.first(rows[r].outlier_count);
    if (outliers.empty()) continue;
    Floats sums[kVectors];
    for (int v = 0; v < kVectors; ++v) {
      sums[v] = begin == 0 ? hn::Zero(kF32) : hn::Load(kF32, outlier_sums + v * kLanes);
    }
    auto outlier = std::ranges::lower_bound(outliers, begin, {}, &Outlier::k);
    for (; outlier != outliers.end() && outlier->k < end; ++outlier) {
      weights.SelectBlockOf(outlier->k);
      weights.MultiplyAdd(outlier->value, outlier->k, sums);
    }
    for (int v = 0; v < kVectors; ++v) hn::Store(sums[v], kF32, outlier_sums + v * kLanes);
  }
}

// Each group is summed apart, so the result does not depend on where slabs begin.
template <int kBits>
void MultiplyPlainly(const Slab& slab, const uint8_t* a, float* sums) {
  const PanelLayout& layout = *slab.layout;
  WeightRows<kBits> weights(slab);
  for (int64_t k = slab.k; k < slab.k + slab.depth; k += slab.group_length) {
    // The padding beyond K is skipped. Its weights could overflow, and 0 times infinity is not 0.
    const int count = std::min<int64_t>(slab.group_length, layout.K - k);
    HWY_ALIGN float values[kMaxGroupLength];
    Widen(layout.type, a + k * FloatBytes(layout.type), count, slab.group_length, values);
    weights.SelectBlockOf(k);
    Floats dots[kVectors];
    for (Floats& dot : dots) dot = hn::Zero(kF32);
    for (int i = 0; i < count; ++i) weights.MultiplyAdd(values[i], k + i, dots);
    for (int v = 0; v < kVectors; ++v) AddToSums(dots[v], sums + v * kLanes);
  }
}

// The margin is the sum of the squared sums, less the sum over the blocks of noise times gain. An
// infinity or a NaN anywhere makes it infinite or NaN, even where the normalizer is 0.
uint32_t Review(const PanelLayout& layout, const uint8_t* head, std::span<const RowNotes> rows,
                const float* outlier_sums, float* sums) {
  constexpr auto kInfinityBits = std::bit_cast<uint32_t>(std::numeric_limits<float>::infinity());
  const uint8_t* const gains = head + layout.gains_offset;
  uint32_t rejected = 0;
  for (size_t r = 0; r < rows.size(); ++r, sums += kWidth) {
    const RowNotes& row = rows[r];
    // The noise comes first, because it need not wait for the micro-kernel's last additions.
    Floats margins = hn::Zero(kF32);
#pragma GCC unroll 1
    for (size_t block = 0; block < row.noise.size(); block += kLanes) {
      margins = hn::NegMulAdd(hn::LoadU(kF32, &row.noise[block]),
                              LoadFloats(kGainType, gains, block), margins);
    }
    if (row.outlier_count > 0) {
      for (int i = 0; i < kWidth; i += kLanes)
        AddToSums(hn::Load(kF32, outlier_sums + r * kWidth + i), sums + i);
    }
    for (int i = 0; i < kWidth; i += kLanes) {
      const Floats sum = hn::Mul(hn::Load(kF32, sums + i), hn::Set(kF32, row.normalizer));
      margins = hn::MulAdd(sum, sum, margins);
    }
    // As unsigned integers, NaN and the negative numbers all come after infinity.
    if (std::bit_cast<uint32_t>(hn::ReduceSum(kF32, margins)) >= kInfinityBits) rejected |= 1U << r;
  }
  return rejected;
}

}  // namespace

void AddSafeguardKernels(Kernels& kernels) {
  kernels.review = Review;
  ForEachCodeWidth(kernels, []<int kBits>(Methods& methods) {
    methods.add_outliers = AddOutliers<kBits>;
    methods.multiply_plainly = MultiplyPlainly<kBits>;
  });
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
