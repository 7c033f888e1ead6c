// MatMulNBits in integer dot products, which do four times the work of an FP32 instruction. So they
// pay at level 4, where an activation is one digit, and still at level 0, where it is three.

#include <algorithm>
#include <cstring>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimized/kernels/integer_kernels.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/digits-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

// Adds one step's products. Each digit of each row is a line, with its own accumulators.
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
        if constexpr (kForm == Form::kPacked) {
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

// For each group: sums += scale * (unit * sum of digits * codes - zero_point * sum of a).
template <class Product, Form kForm, int kDigits, class Quads, int kRows>
void Multiply(const Slab& slab, const StagedTile& tile, Lookahead lookahead,
              float* HWY_RESTRICT sums) {
  Quads quads(slab);
  const uint8_t* a = tile.values;
  const GroupTotals* totals = tile.totals;
  const int group = slab.group;
  for (int64_t k = slab.k, end = k + slab.depth; k < end; k += group, totals += kRows) {
    Ints dots[kRows * kDigits][kVectors];
    ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
      for (int i = 0; i < kDigits; ++i)
        dots[r * kDigits + i][v] = i == 0 ? quads.Start(v) : hn::Zero(kI32);
      if constexpr (kForm == Form::kPaired)
        dots[(r + 1) * kDigits - 1][v] = hn::Set(kI32, totals[r].start);
    });
    const auto add_step = [&]() NBITS_LAMBDA {
      lookahead.Step();
      AddStep<Product, kForm, kDigits>(quads, a, dots);
      a += kRows * kDigits * kStep;
      quads.NextStep();
    };
    // The first step stands apart so that the compiler drops its additions to zero.
    add_step();
    for (int step = kStep; step < std::min(group, Product::kLongestGroup); step += kStep) {
      add_step();
    }

    Floats scales[kVectors];
    Floats zero_points[kVectors];
    quads.EndGroup(k, scales, zero_points);
    if constexpr (Product::kOffset != 0) {
      for (Floats& z : zero_points) z = hn::Sub(z, hn::Set(kF32, Product::kOffset));
    }
    ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
      Ints by_digit[kDigits];
      for (int i = 0; i < kDigits; ++i) by_digit[i] = Product::Total(dots[r * kDigits + i][v]);
      const Floats units = JoinDigits<Quads::kNarrow>(by_digit);

      // Scaling by a power of two is one more thing that AMD does beside its multipliers.
      Floats dot = kForm == Form::kPaired
                       ? hn::MulByFloorPow2(units, hn::Set(kF32, totals[r].exponent))
                       : hn::Mul(units, hn::Set(kF32, totals[r].unit));
      if constexpr (kForm == Form::kPacked) {
        dot = hn::NegMulAdd(zero_points[v], hn::Set(kF32, totals[r].sum), dot);
      }
      AddToSums(dot, scales[v], sums + r * kWidth + v * kLanes);
    });
  }
}

template <class Product, int kBits, class Digits, Form kForm, int kRows>
Method IntegerMethod(const Scope& scope = {}) {
  using Quads = hwy::If<kForm == Form::kPacked, PackedQuads<kBits>, CentredQuads>;
  Method method = DigitsMethod<Product, kBits, Digits, kForm>(scope, kRows);
  method.multiply = ForEachHeight<kRows>(
      []<int kHeight>() { return Multiply<Product, kForm, Digits::kDigits, Quads, kHeight>; });
  return method;
}

// Centring saves one instruction in eleven or in thirty, and so repays expanding only with many
// rows.
constexpr Scope kManyRows = {.least_rows = 25};

template <class Product, int kBits>
void AddLevel4(std::vector<Method>& methods) {
  // Half the registers accumulate. The rest hold quads, activations and products on their way.
  constexpr int kRows = kRegisters / 2 / kVectors;
  methods.push_back(IntegerMethod<Product, kBits, OneDigit, Form::kPacked, kRows>());
  if constexpr (kBits < 8) {
    // Twelve accumulators keep the multipliers busy. The rescaling of more would no longer overlap
    // with the next group's products.
    constexpr int kCentredRows = Product::kOneInstruction ? 6 : std::min(kRows, 6);
    methods.push_back(
        IntegerMethod<Product, kBits, OneDigit, Form::kCentred, kCentredRows>(kManyRows));
  }
}

// Three digits unpack faster than floats, which decides for a single tile. They also multiply
// faster if one instruction does it, unless blocks are so small that rescaling takes all the gain.
template <class Product, int kBits>
void AddLevel0(std::vector<Method>& methods) {
  // Three quarters of the registers accumulate if a product needs none of its own.
  constexpr int kRows = kRegisters * (Product::kOneInstruction ? 3 : 2) / 4 / kVectors / 3;
  const auto direct = IntegerMethod<Product, kBits, ThreeDigits, Form::kPacked, kRows>;
  methods.push_back(direct({.most_rows = kRows}));
  if constexpr (Product::kOneInstruction) {
    methods.push_back(direct({.least_block_size = 2 * kStep}));
    if constexpr (kBits < 8) {
      methods.push_back(IntegerMethod<Product, kBits, ThreeDigits, Form::kCentred, kRows>(
          {.least_rows = kManyRows.least_rows, .least_block_size = 2 * kStep}));
    }
  }
}

template <class Product, int kBits>
void AddMethods(Methods& methods) {
  AddLevel4<Product, kBits>(methods.level4);
  if constexpr (Product::kOneInstruction || (kHasHalvesDot && kBits < 8)) {
    AddLevel0<Product, kBits>(methods.level0);
  }
}

}  // namespace

void AddIntegerKernels(Kernels& kernels) {
  Unrolled<3>([&]<int i>() { AddMethods<Dot<2 << i>, 2 << i>(kernels.methods[i]); });
}

#if HWY_TARGET == HWY_AVX2
void AddVexKernels(Kernels& kernels) {
  Unrolled<3>([&]<int i>() { AddMethods<VexQuadDot, 2 << i>(kernels.methods[i]); });
}
#endif

#if HWY_TARGET == HWY_AVX3_DL
void AddPairedKernels(Kernels& kernels) {
  // Pairs save a fifth, which repays expanding from nine rows on, with any block size.
  Unrolled<2>([&]<int i>() {
    kernels.methods[i].level0.push_back(
        IntegerMethod<QuadDot, 2 << i, ThreeDigits, Form::kPaired, 2>({.least_rows = 9}));
  });
}
#endif

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
