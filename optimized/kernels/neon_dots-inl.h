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

// These are the signed codes of half a step, as [quad][vector].
using HalfQuads = std::array<std::array<Words, kVectors>, 2>;

// What the three products have in common. kNarrow says that the codes fit a signed byte as they
// are. Each product also has the member
//
//   AddStep<kRows>(quads_of, digits, sums)
//
// which multiplies one step of a tile of kRows rows, and adds to sums[row][vector][digit]. It calls
// quads_of.operator()<half>() for each half of the codes only when it needs that, to save
// registers.
template <bool kNarrow>
struct NeonProduct : ProductTraits {
  static constexpr int kOffset = kNarrow ? 0 : 128;
  static constexpr bool kSquares = false;  // See SquareDot.
};

// Baseline NEON multiplies eight bytes at a time into 16 bits.
template <bool kNarrow>
struct WideningDot : NeonProduct<kNarrow> {
  template <int kRows, int kDigits>
  static HWY_INLINE void AddStep(const auto& quads_of, const uint8_t* digits,
                                 Ints (&sums)[kRows][kVectors][kDigits]) {
    static_assert(kDigits == 1, "FP32 is faster than three digits would be.");
    const HalfQuads halves[] = {quads_of.template operator()<0>(),
                                quads_of.template operator()<1>()};
    ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
      // These hold the products of the first two columns, and of the last two.
      int16x8_t low[kQuadsPerStep];
      int16x8_t high[kQuadsPerStep];
      Unrolled<kQuadsPerStep>([&]<int q>() NBITS_LAMBDA {
        const int8x16_t w = hn::BitCast(kI8, halves[q / 2][q % 2][v]).raw;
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
  static constexpr Run kRun = Run::kHalfStep;

  // The compiler does not know the latency of assembly. `volatile` keeps our order, in which no
  // instruction waits for the one before it.
  template <int kLane>
  static HWY_INLINE void Add(Ints& sum, Words quad, Words digits) {
    asm volatile(".arch_extension dotprod; sdot %0.4s, %1.16b, %2.4b[%3]"
                 : "+w"(sum.raw)
                 : "w"(quad.raw), "w"(digits.raw), "i"(kLane));
  }

  template <int kRows, int kDigits>
  static HWY_INLINE void AddStep(const auto& quads_of, const uint8_t* digits,
                                 Ints (&sums)[kRows][kVectors][kDigits]) {
    // Each half of the step has so many runs, and a vector holds two.
    constexpr int kRuns = kRows * kDigits;
    Words pairs[kRuns];
    Unrolled<2>([&]<int half>() NBITS_LAMBDA {
      for (int i = CeilDiv(half * kRuns, 2); i < CeilDiv((half + 1) * kRuns, 2); ++i)
        pairs[i] = LoadAs(kU32, digits + i * kVectorBytes);
      const HalfQuads quads = quads_of.template operator()<half>();
      Unrolled<2 * kRuns>([&]<int i>() NBITS_LAMBDA {
        constexpr int q = i / kRuns;
        constexpr int kIndex = half * kRuns + i % kRuns;
        for (int v = 0; v < kVectors; ++v) {
          Add<kIndex % 2 * 2 + q>(sums[i % kRows][v][i % kRuns / kRows], quads[q][v],
                                  pairs[kIndex / 2]);
        }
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
  static HWY_INLINE void AddStep(const auto& quads_of, const uint8_t* digits,
                                 Ints (&sums)[kEvenRows][kVectors][kDigits]) {
    Unrolled<2>([&]<int half>() NBITS_LAMBDA {
      const HalfQuads columns = quads_of.template operator()<half>();
      Unrolled<kDigits * kEvenRows / 2>([&]<int i>() NBITS_LAMBDA {
        constexpr int kDigit = i / (kEvenRows / 2);
        constexpr int r = 2 * i % kEvenRows;
        const Words rows =
            LoadAs(kU32, digits + ((half * kDigits + kDigit) * kRows + r) * kStep / 2);
        ForEachAccumulator<2>([&](int side, int v) NBITS_LAMBDA {
          Add(sums[r + side][v][kDigit], rows, columns[side][v]);
        });
      });
    });
  }
};

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
