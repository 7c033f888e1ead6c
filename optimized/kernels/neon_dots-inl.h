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

#include <array>

#include "optimized/kernels/quads-inl.h"

#if HWY_ARCH_ARM_A64
HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {

// Loads vectors that follow each other. One instruction takes four, which leaves the front end
// time for the multiplications.
template <int kCount>
HWY_INLINE std::array<Words, kCount> LoadVectors(const uint8_t* from) {
  std::array<Words, kCount> vectors;
  Unrolled<kCount>([&]<int i>() NBITS_LAMBDA {
    if constexpr (i >= kCount / 4 * 4) {
      vectors[i] = LoadAs(kU32, from + i * kVectorBytes);
    } else if constexpr (i % 4 == 0) {
      const auto four = vld1q_u32_x4(reinterpret_cast<const uint32_t*>(from + i * kVectorBytes));
      for (int j = 0; j < 4; ++j) vectors[i + j] = Words(four.val[j]);
    }
  });
  return vectors;
}

// These are the signed codes of one step, as [quad][vector].
using StepQuads = std::array<Words, kQuadsPerStep * kVectors>;

// What the three products have in common. kNarrow says that the codes fit a signed byte as they
// are. Each product also has the member
//
//   AddStep<kRows>(quads, digits, sums)
//
// which multiplies one step of a tile of kRows rows, and adds to sums[row][vector][digit].
template <bool kNarrow>
struct NeonProduct : ProductTraits {
  static constexpr int kOffset = kNarrow ? 0 : 128;
  static constexpr bool kSquares = false;  // See SquareDot.
};

// Baseline NEON multiplies eight bytes at a time into 16 bits.
template <bool kNarrow>
struct WideningDot : NeonProduct<kNarrow> {
  template <int kRows, int kDigits>
  static HWY_INLINE void AddStep(const StepQuads& quads, const uint8_t* digits,
                                 Ints (&sums)[kRows][kVectors][kDigits]) {
    static_assert(kDigits == 1, "FP32 is faster than three digits would be.");
    ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
      // These hold the products of the first two columns, and of the last two.
      int16x8_t low[kQuadsPerStep];
      int16x8_t high[kQuadsPerStep];
      Unrolled<kQuadsPerStep>([&]<int q>() NBITS_LAMBDA {
        const int8x16_t w = hn::BitCast(kI8, quads[q * kVectors + v]).raw;
        const int8x16_t x =
            hn::BitCast(kI8, hn::Broadcast<q>(LoadAs(kU32, digits + r * kStep))).raw;
        low[q] = vmull_s8(vget_low_s8(w), vget_low_s8(x));
        high[q] = vmull_high_s8(w, x);
      });
      int32x4_t& sum = sums[r][v][0].raw;
      if constexpr (kNarrow) {
        // Eight products of narrow codes fit 16 bits.
        sum = vpadalq_s16(sum, vpaddq_s16(low[0] + low[1] + low[2] + low[3],
                                          high[0] + high[1] + high[2] + high[3]));
      } else {
        sum += vpaddq_s32(Widened(low), Widened(high));
      }
    });
  }

  static HWY_INLINE int32x4_t Widened(const int16x8_t (&p)[kQuadsPerStep]) {
    return vpadalq_s16(vpadalq_s16(vpadalq_s16(vpaddlq_s16(p[0]), p[1]), p[2]), p[3]);
  }
};

// With dotprod, SDOT multiplies each column's quad by the quad in one lane of the digits.
template <bool kNarrow>
struct LaneDot : NeonProduct<kNarrow> {
  static constexpr bool kOneInstruction = true;

  // The compiler does not know the latency of assembly. `volatile` keeps our order, in which no
  // instruction waits for the one before it.
  template <int kLane>
  static HWY_INLINE void Add(Ints& sum, Words quad, Words digits) {
    asm volatile(".arch_extension dotprod; sdot %0.4s, %1.16b, %2.4b[%3]"
                 : "+w"(sum.raw)
                 : "w"(quad.raw), "w"(digits.raw), "i"(kLane));
  }

  template <int kRows, int kDigits>
  static HWY_INLINE void AddStep(const StepQuads& quads, const uint8_t* digits,
                                 Ints (&sums)[kRows][kVectors][kDigits]) {
    const auto lines = LoadVectors<kRows * kDigits>(digits);
    Unrolled<kQuadsPerStep>([&]<int q>() NBITS_LAMBDA {
      ForEachAccumulator<kRows * kDigits>([&](int line, int v) NBITS_LAMBDA {
        Add<q>(sums[line / kDigits][v][line % kDigits], quads[q * kVectors + v], lines[line]);
      });
    });
  }
};

// With i8mm, SMMLA multiplies eight digits of each of two rows by eight codes of each of two
// columns, which is twice the work of SDOT. The four sums are a square:
//
//   [ row 0, column 0 ][ row 0, column 1 ][ row 1, column 0 ][ row 1, column 1 ]
//
// So where the other products keep an even row and the next, this one keeps both rows of a vector's
// first two columns, and both of its last two. An odd last row is paired with whatever follows it
// in the tile's scratch, which has room for an even number of rows. Those sums are dropped.
template <bool kNarrow>
struct SquareDot : NeonProduct<kNarrow> {
  static constexpr bool kOneInstruction = true;
  static constexpr bool kSquares = true;
  static constexpr Run kRun = Run::kHalfStep;

  // Turns two quads of four columns into eight codes of the first two columns, and of the last two.
  static HWY_INLINE void Arrange(Words& first, Words& second) {
    const Words low = hn::InterleaveLower(kU32, first, second);
    second = hn::InterleaveUpper(kU32, first, second);
    first = low;
  }

  static HWY_INLINE void Add(Ints& square, Words rows, Words columns) {
    asm volatile(".arch_extension i8mm; smmla %0.4s, %1.16b, %2.16b"
                 : "+w"(square.raw)
                 : "w"(rows.raw), "w"(columns.raw));
  }

  template <int kRows, int kEvenRows, int kDigits>
  static HWY_INLINE void AddStep(const StepQuads& quads, const uint8_t* digits,
                                 Ints (&sums)[kEvenRows][kVectors][kDigits]) {
    const auto pairs = LoadVectors<kEvenRows * kDigits>(digits);
    Unrolled<2 * kDigits>([&]<int run>() NBITS_LAMBDA {
      constexpr int kHalf = run / kDigits;
      ForEachAccumulator<kEvenRows>([&](int r, int v) NBITS_LAMBDA {
        // With an odd number of rows, every other run starts in the middle of a vector. With three
        // digits there are no registers for all of them at once.
        const Words rows = kRows == kEvenRows && kDigits == 1
                               ? pairs[(run * kRows + r) / 2]
                               : LoadAs(kU32, digits + (run * kRows + r / 2 * 2) * kStep / 2);
        Add(sums[r][v][run % kDigits], rows, quads[(2 * kHalf + r % 2) * kVectors + v]);
      });
    });
  }
};

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
