// The 8-bit dot products of x86. A quad is the four bytes of a 32-bit lane, and each of these
// multiplies a quad of unsigned bytes by a quad of signed ones, in every lane. Besides what
// ProductTraits lists, they have these members:
//
//   Add(sum, unsigned_quad, signed_quad)   returns the sum with the four products added
//   Negated(sum)                           returns its negative, to which Add can go on adding
//
// Sums wrap around, so only a group's total has to fit. neon_dots-inl.h has Arm's products.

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

// How the staged digits of a tile are ordered. A run is the digits of one row that lie together.
enum class Run {
  kStep,      // [step][row][digit][16 bytes]
  kGroup,     // [group][row][digit][group length], as a matrix unit loads them
  kHalfStep,  // [half of a step][digit][row][8 bytes], so that a vector holds two rows
};

// What the integer methods need to know about a way to multiply bytes. Each such way derives from
// this, and hides the members that do not hold for it.
struct ProductTraits {
  // A vector of quads is multiplied and added by a single instruction.
  static constexpr bool kOneInstruction = false;
  static constexpr int kOffset = 0;                      // It subtracts this from each code.
  static constexpr int kLongestGroup = kMaxGroupLength;  // A sum can take so many products.
  static constexpr Run kRun = Run::kStep;

  // Returns a finished sum as one 32-bit integer in each lane.
  static HWY_INLINE Ints Total(Ints sum) { return sum; }
  // Rearranges two neighbouring vectors of quads as the product wants them.
  static HWY_INLINE void Arrange(Words&, Words&) {}
};

// This is one instruction with AVX-512 VNNI. Highway emulates it where there is nothing better.
struct QuadDot : ProductTraits {
  static constexpr bool kOneInstruction = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL;
  static HWY_INLINE Ints Add(Ints sum, Words unsigned_quad, Words signed_quad) {
    return hn::SumOfMulQuadAccumulate(kI32, hn::BitCast(kU8, unsigned_quad),
                                      hn::BitCast(kI8, signed_quad), sum);
  }
  static HWY_INLINE Ints Negated(Ints sum) { return hn::Neg(sum); }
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
struct HalvesDot : ProductTraits {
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
struct SignedDot : ProductTraits {
  static constexpr int kOffset = 128;
  static HWY_INLINE Ints Add(Ints sum, Words codes, Words a) {
    const auto centred = hn::BitCast(kI8, hn::Xor(codes, hn::Set(kU32, 0x80808080)));
    const auto pairs = hn::SatWidenMulPairwiseAdd(
        kI16, hn::BitCast(kU8, hn::Abs(centred)),
        hn::IfNegativeThenNegOrUndefIfZero(centred, hn::BitCast(kI8, a)));
    return hn::Add(sum, hn::WidenMulPairwiseAdd(kI32, pairs, hn::Set(kI16, 1)));
  }
};

inline constexpr bool kHasHalvesDot = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;

// The best dot product that the current target has for codes of this width.
template <int kBits>
using FastestDot =
    hwy::If<kHasHalvesDot, hwy::If<IsNarrow(kBits), HalvesDot<kBits>, SignedDot>, QuadDot>;

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
