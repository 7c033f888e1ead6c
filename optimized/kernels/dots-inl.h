// The dot product of two quads, four unsigned bytes and four signed ones, in every 32-bit lane.
// Sums wrap around, so only a group's total has to fit.

#if defined(NBITS_OPTIMIZED_KERNELS_DOTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NBITS_OPTIMIZED_KERNELS_DOTS_INL_H_
#undef NBITS_OPTIMIZED_KERNELS_DOTS_INL_H_
#else
#define NBITS_OPTIMIZED_KERNELS_DOTS_INL_H_
#endif

#include <algorithm>

#include "optimized/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {

// One instruction, with VNNI. Highway emulates it where there is nothing better.
struct QuadDot {
  static constexpr bool kOneInstruction = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL;
  static constexpr int kOffset = 0;  // What Add takes off each unsigned byte.
  static constexpr int kLongestGroup = kMaxGroup;
  static HWY_INLINE Ints Add(Ints sum, Words unsigned_quad, Words signed_quad) {
    return hn::SumOfMulQuadAccumulate(kI32, hn::BitCast(kU8, unsigned_quad),
                                      hn::BitCast(kI8, signed_quad), sum);
  }
  static HWY_INLINE Ints Negated(Ints sum) { return hn::Neg(sum); }
  static HWY_INLINE Ints Total(Ints sum) { return sum; }
};

#if HWY_TARGET == HWY_AVX2
// The same instruction in AVX-VNNI, for which Highway has no target.
struct VexQuadDot : QuadDot {
  static constexpr bool kOneInstruction = true;
  static HWY_INLINE Ints Add(Ints sum, Words unsigned_quad, Words signed_quad) {
    asm("%{vex%} vpdpbusd %2, %1, %0"
        : "+x"(sum.raw)
        : "x"(unsigned_quad.raw), "x"(signed_quad.raw));
    return sum;
  }
};
#endif

// Narrow codes without VNNI: two 16-bit sums in each lane, widened once for each group.
template <int kBits>
struct HalvesDot {
  static constexpr bool kOneInstruction = false;
  static constexpr int kOffset = 0;
  // Each sum takes half of a group's products, and must stay below 2^15.
  static constexpr int kLongestGroup =
      std::min<int>(kMaxGroup, std::bit_floor(2U * 32767 / (128 * ((1 << kBits) - 1))));
  static HWY_INLINE Ints Add(Ints sum, Words unsigned_quad, Words signed_quad) {
    const auto pairs = hn::SatWidenMulPairwiseAdd(kI16, hn::BitCast(kU8, unsigned_quad),
                                                  hn::BitCast(kI8, signed_quad));
    return hn::BitCast(kI32, hn::Add(hn::BitCast(kI16, sum), pairs));
  }
  static HWY_INLINE Ints Negated(Ints sum) {
    return hn::BitCast(kI32, hn::Neg(hn::BitCast(kI16, sum)));
  }
  static HWY_INLINE Ints Total(Ints sum) {
    return hn::WidenMulPairwiseAdd(kI32, hn::BitCast(kI16, sum), hn::Set(kI16, 1));
  }
};

// 8-bit codes without VNNI. A pair of products up to 255 * 127 would saturate, so the codes are
// centred and their signs move to the activations.
struct SignedDot {
  static constexpr bool kOneInstruction = false;
  static constexpr int kOffset = 128;
  static constexpr int kLongestGroup = kMaxGroup;
  static HWY_INLINE Ints Add(Ints sum, Words codes, Words a) {
    const auto centred = hn::BitCast(kI8, hn::Xor(codes, hn::Set(kU32, 0x80808080)));
    const auto pairs = hn::SatWidenMulPairwiseAdd(
        kI16, hn::BitCast(kU8, hn::Abs(centred)),
        hn::IfNegativeThenNegOrUndefIfZero(centred, hn::BitCast(kI8, a)));
    return hn::Add(sum, hn::WidenMulPairwiseAdd(kI32, pairs, hn::Set(kI16, 1)));
  }
  static HWY_INLINE Ints Total(Ints sum) { return sum; }
};

inline constexpr bool kHasHalvesDot = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;

template <int kBits>
using Dot = hwy::If<kHasHalvesDot, hwy::If<kBits == 8, SignedDot, HalvesDot<kBits>>, QuadDot>;

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
