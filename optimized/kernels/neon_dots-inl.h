// The 8-bit products of 64-bit Arm. All of them multiply signed codes by signed digits.
//
// Highway has no target for dotprod or i8mm alone. So the two instructions are written in assembly,
// and everything around them is baseline NEON.

#if defined(NBITS_OPTIMIZED_KERNELS_NEON_DOTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NBITS_OPTIMIZED_KERNELS_NEON_DOTS_INL_H_
#undef NBITS_OPTIMIZED_KERNELS_NEON_DOTS_INL_H_
#else
#define NBITS_OPTIMIZED_KERNELS_NEON_DOTS_INL_H_
#endif

#include "optimized/kernels/digits-inl.h"

#if HWY_ARCH_ARM_A64
HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {

// With blocks of 32, what a kernel does between two groups takes a good share of the vector pipes.
// So the sum of a single digit does not start from zero, but from the bits of the float 1.5 * 2^23,
// its pedestal. It is then that float plus the sum, which is always below 2^22. A subtraction takes
// the place of a conversion, which would cost twice as much on Arm's cores.
inline constexpr float kPedestal = 0x1.8p23f;

// What the three products below have in common. kNarrow says that the codes fit a signed byte as
// they are.
template <bool kNarrow>
struct NeonProduct : ProductTraits {
  static constexpr bool kSigned = true;
  static constexpr int kOffset = kNarrow ? 0 : 128;

  // Subtracts kOffset from each code.
  static HWY_INLINE Words Signed(Words codes) {
    return hn::Xor(codes, hn::Set(kU32, 0x01010101U * kOffset));
  }

  // Returns what a group's sum starts from. It is loaded anew for each sum, because the load pipes
  // have time for that, whereas copying a register would take a vector pipe.
  template <int kDigits>
  static HWY_INLINE Ints Start() {
    constexpr int32_t kBits = kDigits == 1 ? std::bit_cast<int32_t>(kPedestal) : 0;
    static constexpr int32x4_t kStart = {kBits, kBits, kBits, kBits};
    return Ints(*static_cast<const volatile int32x4_t*>(&kStart));
  }

  // This is JoinDigits, for sums that have started from Start().
  template <int kBits, int kDigits>
  static HWY_INLINE Floats Units(const Ints (&by_digit)[kDigits]) {
    if constexpr (kDigits > 1) return JoinDigits<kBits>(by_digit);
    return hn::Sub(hn::BitCast(kF32, by_digit[0]), hn::Set(kF32, kPedestal));
  }
};

// Baseline NEON multiplies eight bytes at a time into 16 bits.
template <bool kNarrow>
struct WideningDot : NeonProduct<kNarrow> {
  // Adds the products of a step's quads and of its digits, whose lane q goes with quads[q].
  static HWY_INLINE Ints AddStep(Ints sum, const Words (&quads)[kQuadsPerStep], Words digits) {
    // These hold the products of the first two columns, and of the last two.
    int16x8_t low[kQuadsPerStep];
    int16x8_t high[kQuadsPerStep];
    Unrolled<kQuadsPerStep>([&]<int q>() NBITS_LAMBDA {
      const int8x16_t w = hn::BitCast(kI8, quads[q]).raw;
      const int8x16_t x = hn::BitCast(kI8, hn::Broadcast<q>(digits)).raw;
      low[q] = vmull_s8(vget_low_s8(w), vget_low_s8(x));
      high[q] = vmull_high_s8(w, x);
    });
    if constexpr (kNarrow) {
      // Eight products of narrow codes fit 16 bits.
      const int16x8_t pairs =
          vpaddq_s16(low[0] + low[1] + low[2] + low[3], high[0] + high[1] + high[2] + high[3]);
      return Ints(vpadalq_s16(sum.raw, pairs));
    }
    const auto widened = [](const int16x8_t(&p)[kQuadsPerStep]) NBITS_LAMBDA {
      return vpadalq_s16(vpadalq_s16(vpadalq_s16(vpaddlq_s16(p[0]), p[1]), p[2]), p[3]);
    };
    return hn::Add(sum, Ints(vpaddq_s32(widened(low), widened(high))));
  }
};

// With dotprod, SDOT multiplies each column's quad by one lane of the digits.
template <bool kNarrow>
struct LaneDot : NeonProduct<kNarrow> {
  static constexpr bool kOneInstruction = true;

  template <int kLane>
  static HWY_INLINE Ints Add(Ints sum, Words quad, Words digits) {
    asm(".arch_extension dotprod; sdot %0.4s, %1.16b, %2.4b[%3]"
        : "+w"(sum.raw)
        : "w"(quad.raw), "w"(digits.raw), "i"(kLane));
    return sum;
  }

  static HWY_INLINE Ints AddStep(Ints sum, const Words (&quads)[kQuadsPerStep], Words digits) {
    Unrolled<kQuadsPerStep>([&]<int q>() NBITS_LAMBDA { sum = Add<q>(sum, quads[q], digits); });
    return sum;
  }
};

// With i8mm, SMMLA multiplies eight digits of each of two rows by eight codes of each of two
// columns, which is twice the work of SDOT. The four sums are a square:
//
//   [ row 0, column 0 ][ row 0, column 1 ][ row 1, column 0 ][ row 1, column 1 ]
template <bool kNarrow>
struct SquareDot : NeonProduct<kNarrow> {
  static constexpr bool kOneInstruction = true;
  static constexpr Run kRun = Run::kHalfStep;

  // Turns two quads of four columns into the first two columns and the last two.
  static HWY_INLINE void Arrange(Words& first, Words& second) {
    const Words low = hn::InterleaveLower(kU32, first, second);
    second = hn::InterleaveUpper(kU32, first, second);
    first = low;
  }

  static HWY_INLINE Ints Add(Ints square, Words rows, Words columns) {
    asm(".arch_extension i8mm; smmla %0.4s, %1.16b, %2.16b"
        : "+w"(square.raw)
        : "w"(rows.raw), "w"(columns.raw));
    return square;
  }
};

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
