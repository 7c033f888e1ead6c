// The 8-bit dot products. A quad is the four bytes of a 32-bit lane, and each of these multiplies a
// quad of unsigned bytes by a quad of signed ones, in every lane. They all have these members:
//
//   Add(sum, unsigned_quad, signed_quad)   returns the sum with the four products added
//   Total(sum)                             returns a finished sum as one 32-bit integer in each
//   lane Negated(sum)                           returns its negative, to which Add can go on adding
//   kOneInstruction                        says whether Add is a single instruction
//   kOffset                                is what Add subtracts from each unsigned byte
//   kLongestGroup                          is the most products that a sum can take
//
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

// This is one instruction with AVX-512 VNNI. Highway emulates it where there is nothing better.
struct QuadDot {
  static constexpr bool kOneInstruction = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL;
  static constexpr int kOffset = 0;
  static constexpr int kLongestGroup = kMaxGroupLength;
  static HWY_INLINE Ints Add(Ints sum, Words unsigned_quad, Words signed_quad) {
    return hn::SumOfMulQuadAccumulate(kI32, hn::BitCast(kU8, unsigned_quad),
                                      hn::BitCast(kI8, signed_quad), sum);
  }
  static HWY_INLINE Ints Negated(Ints sum) { return hn::Neg(sum); }
  static HWY_INLINE Ints Total(Ints sum) { return sum; }
};

#if HWY_TARGET == HWY_AVX2
// This is the same instruction in AVX-VNNI, for which Highway has no target.
struct AvxVnniDot : QuadDot {
  static constexpr bool kOneInstruction = true;
  static HWY_INLINE Ints Add(Ints sum, Words unsigned_quad, Words signed_quad) {
    asm("%{vex%} vpdpbusd %2, %1, %0"
        : "+x"(sum.raw)
        : "x"(unsigned_quad.raw), "x"(signed_quad.raw));
    return sum;
  }
};
#endif

// This is for narrow codes without VNNI. It keeps two 16-bit sums in the halves of each lane, and
// widens them once for each group.
template <int kBits>
struct HalvesDot {
  static constexpr bool kOneInstruction = false;
  static constexpr int kOffset = 0;
  // Each sum takes half of a group's products, and must stay below 2^15.
  static constexpr int kLongestGroup =
      std::min<int>(kMaxGroupLength, std::bit_floor(2U * 32767 / (128 * ((1 << kBits) - 1))));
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

// This is for 8-bit codes without VNNI. A pair of products of up to 255 * 127 would saturate 16
// bits, so 128 is subtracted from the codes and their signs move to the activations.
struct SignedDot {
  static constexpr bool kOneInstruction = false;
  static constexpr int kOffset = 128;
  static constexpr int kLongestGroup = kMaxGroupLength;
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

// The best dot product that the current target has for codes of this width.
template <int kBits>
using FastestDot =
    hwy::If<kHasHalvesDot, hwy::If<IsNarrow(kBits), HalvesDot<kBits>, SignedDot>, QuadDot>;

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
