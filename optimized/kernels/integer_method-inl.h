// The micro-kernel of the integer methods, for any dot product, form and number of digits. Arm has
// its own, in neon_kernels.cc.

#if defined(NBITS_OPTIMIZED_KERNELS_INTEGER_METHOD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NBITS_OPTIMIZED_KERNELS_INTEGER_METHOD_INL_H_
#undef NBITS_OPTIMIZED_KERNELS_INTEGER_METHOD_INL_H_
#else
#define NBITS_OPTIMIZED_KERNELS_INTEGER_METHOD_INL_H_
#endif

#include <algorithm>

#include "optimized/kernels/digits-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {

// Adds the products of one step. A line is one digit of one row of the tile, and each line has its
// own accumulators.
template <class Product, Form kForm, int kDigits, class Quads, int kLines>
HWY_INLINE void AddStep(const Quads& quads, const uint8_t* a, Ints (&dots)[kLines][kVectors]) {
  Words w[kQuadsPerStep][kVectors];
  Unrolled<kQuadsPerStep>([&]<int q>() NBITS_LAMBDA {
    for (int v = 0; v < kVectors; ++v) w[q][v] = quads.template Quad<q>(v);
    Unrolled<kLines>([&]<int line>() NBITS_LAMBDA {
      const auto digits = [&](int quad) NBITS_LAMBDA {
        return hn::Set(kU32, LoadElement<uint32_t>({a + line * kStep, kStep}, quad));
      };
      const Words x = digits(q);
      const Words x_before = digits(q & ~1);
      for (int v = 0; v < kVectors; ++v) {
        Ints& dot = dots[line][v];
        if constexpr (IsDirect(kForm)) {
          dot = Product::Add(dot, w[q][v], x);
        } else if constexpr (kForm == Form::kCentred || line % kDigits < kDigits - 1) {
          dot = Product::Add(dot, x, w[q][v]);
        } else if constexpr (q % 2 == 1) {
          dot = Product::Add(dot, AddBytes(x_before, w[q][v]), AddBytes(x, w[q - 1][v]));
        }
        Pin(dot);
      }
    });
  });
}

// Returns how many steps a kernel takes between two branches. With two, a block of 32 is straight
// code, which is a tenth faster. The other forms also serve blocks of 16.
constexpr int StepsAtOnce(Form form) { return form == Form::kSymmetric ? 2 : 1; }

// This is Method::multiply for tiles of kRows rows. If kHoldsSums is set, the sums stay in
// registers for the whole slab.
template <class Product, int kBits, Form kForm, int kDigits, int kRows, bool kHoldsSums>
void MultiplyDigits(const Slab& slab, const StagedTile& tile, Lookahead lookahead,
                    float* HWY_RESTRICT sums, const Shortcuts& shortcuts) {
  hwy::If<IsDirect(kForm), PackedQuads<kBits>, CentredQuads> quads(slab);
  const uint8_t* a = tile.ValuesFor(slab, kDigits);
  const GroupTotals* totals = tile.TotalsFor(slab);
  const int length = std::min(slab.group_length, Product::kLongestGroup);
  Floats held[kRows][kVectors];
  if constexpr (kHoldsSums) {
    ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
      held[r][v] = SumsSoFar(sums + r * kWidth + v * kLanes, shortcuts);
    });
  }
  for (int64_t k = slab.k, end = k + slab.depth; k < end; k += length, totals += kRows) {
    Ints dots[kRows * kDigits][kVectors];
    ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
      for (int i = 0; i < kDigits; ++i)
        dots[r * kDigits + i][v] = i == 0 ? quads.Start(v) : hn::Zero(kI32);
      if constexpr (kForm == Form::kPaired || kForm == Form::kSymmetric)
        dots[(r + 1) * kDigits - 1][v] = hn::Set(kI32, totals[r].start);
    });
    const auto add_steps = [&]() NBITS_LAMBDA {
      Unrolled<StepsAtOnce(kForm)>([&]<int>() NBITS_LAMBDA {
        lookahead.Step();
        AddStep<Product, kForm, kDigits>(quads, a, dots);
        a += kRows * kDigits * kStep;
        quads.NextStep();
      });
    };
    // The first steps stand apart so that the compiler drops their additions to zero.
    add_steps();
    constexpr int kStride = StepsAtOnce(kForm) * kStep;
    for (int done = kStride; done < length; done += kStride) add_steps();

    Floats scales[kVectors];
    Floats zero_points[kVectors];
    quads.EndGroup(k, scales, zero_points);
    if constexpr (Product::kOffset != 0) {
      for (Floats& z : zero_points) z = hn::Sub(z, hn::Set(kF32, Product::kOffset));
    }
    ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
      Ints by_digit[kDigits];
      for (int i = 0; i < kDigits; ++i) by_digit[i] = Product::Total(dots[r * kDigits + i][v]);
      const Floats dot =
          GroupProduct<kForm>(JoinDigits<kBits>(by_digit), totals[r], zero_points[v]);
      if constexpr (kHoldsSums) {
        held[r][v] = hn::MulAdd(dot, scales[v], held[r][v]);
      } else {
        AddToSums(dot, scales[v], sums + r * kWidth + v * kLanes);
      }
    });
  }
  if constexpr (kHoldsSums) PutSums(held, slab, sums, shortcuts);
}

// Returns the method for tiles of up to kRows rows. Product is one of dots-inl.h, and Digits is
// OneDigit or ThreeDigits. With a kLeastRows above 1, it takes only calls that are one such tile.
template <class Product, int kBits, class Digits, Form kForm, int kRows, int kLeastRows = 1>
Method IntegerMethod(const Scope& scope = {}) {
  // A quarter of the registers is left for quads and activations.
  constexpr bool kHoldsSums =
      Product::kOneInstruction && kRows * kVectors * (Digits::kDigits + 1) <= kRegisters * 3 / 4;
  Method method = DigitsMethod<Product, kBits, Digits, kForm>(scope, kRows);
  method.scope.least_group_length = std::max(scope.least_group_length, StepsAtOnce(kForm) * kStep);
  if constexpr (kLeastRows > 1) {
    method.scope.least_rows = kLeastRows;
    method.scope.most_rows = kRows;
  }
  method.takes_shortcuts = kHoldsSums;
  method.multiply = ForEachHeight<kRows>([]<int kHeight>() {
    return MultiplyDigits<Product, BitsAsRead(kForm, kBits), kForm, Digits::kDigits,
                          std::max(kHeight, kLeastRows), kHoldsSums>;
  });
  return method;
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
