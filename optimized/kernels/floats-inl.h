// How the floating-point methods turn codes into floats.

#if defined(NBITS_OPTIMIZED_KERNELS_FLOATS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NBITS_OPTIMIZED_KERNELS_FLOATS_INL_H_
#undef NBITS_OPTIMIZED_KERNELS_FLOATS_INL_H_
#else
#define NBITS_OPTIMIZED_KERNELS_FLOATS_INL_H_
#endif

#include <algorithm>

#include "optimized/kernels/readers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {

// Each half of a word holds this many codes.
template <int kBits>
constexpr int kCodesPerHalf = 16 / kBits;

// Returns half number kHalf of the current step's words, in the low 16 bits of each lane. The high
// bits are of no use.
template <int kHalf, int kBits>
HWY_INLINE Words HalfWord(const SlabReader<kBits>& reader, int vector) {
  return hn::ShiftRight<kHalf % 2 * 16>(reader.Word(kHalf / 2, vector));
}

// Codes are masked where they lie in their half of a word, which saves shifting each one down. This
// is the mask of code `i`.
template <int kBits>
constexpr uint32_t CodeMask(int i) {
  return ((1U << kBits) - 1) << i * kBits;
}

// Returns `code - zero point` for row kRow of the current step, and one vector of columns.
template <int kRow, int kBits>
HWY_INLINE Floats CentredCodes(const SlabReader<kBits>& reader, int vector, Floats zero_points) {
  constexpr int kInHalf = kRow % kCodesPerHalf<kBits>;
  const Words in_place = hn::And(HalfWord<kRow / kCodesPerHalf<kBits>>(reader, vector),
                                 hn::Set(kU32, CodeMask<kBits>(kInHalf)));
  const Floats shift_down = hn::Set(kF32, 1.0f / (1 << kInHalf * kBits));
  return hn::MulSub(hn::ConvertTo(kF32, hn::BitCast(kI32, in_place)), shift_down, zero_points);
}

// This is Method::expand. It dequantizes the first kUsed vectors of a slab's columns to floats
// [k][kUsed * kLanes].
template <int kBits, int kUsed>
void Dequantize(const Slab& slab) {
  constexpr int kColumns = kUsed * kLanes;
  SlabReader<kBits> reader(slab);
  float* const first = reinterpret_cast<float*>(slab.expanded);
  float* out = first;
  const int length = slab.group_length;
  const int64_t end = slab.k + slab.depth;
  for (int64_t k = slab.k; k < end; k += length) {
    Floats scales[kVectors];
    Floats zero_points[kVectors];
    reader.LoadBlock(k, scales, zero_points);
    for (int step = 0; step < length; step += kStep, out += kStep * kColumns, reader.NextStep()) {
      Unrolled<kStep>([&]<int i>() NBITS_LAMBDA {
        for (int v = 0; v < kUsed; ++v) {
          const Floats centred = CentredCodes<i>(reader, v, zero_points[v]);
          hn::Store(hn::Mul(centred, scales[v]), kF32, out + i * kColumns + v * kLanes);
        }
      });
    }
  }
  // Padding could overflow where the real weights do not, and 0 times infinity is not 0.
  if (end > slab.layout->K) std::fill(first + (slab.layout->K - slab.k) * kColumns, out, 0.0f);
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
