// The integer methods of 64-bit Arm, and the calls that each takes. Baseline NEON and dotprod use
// the micro-kernel of x86 with products of their own. The sums of i8mm are squares, so it has its
// own micro-kernel.
//
// No Arm CPU has been timed. The scopes come from counting the instructions for the vector pipes.

#include "optimized/kernels/integer_method-inl.h"
#include "optimized/kernels/neon_dots-inl.h"

// Without hwy/foreach_target.h this is compiled for the baseline alone.
#if HWY_ARCH_ARM_A64
HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

// Turns two rows of four columns into two squares (see SquareDot), and two squares back into rows.
HWY_INLINE void SwapHalves(Floats& first, Floats& second) {
  const Floats low = hn::ConcatLowerLower(kF32, second, first);
  second = hn::ConcatUpperUpper(kF32, second, first);
  first = low;
}

// Returns the numbers of four columns as each of their two squares needs them.
HWY_INLINE std::array<Floats, 2> ForSquares(Floats by_column) {
  std::array squares = {by_column, by_column};
  SwapHalves(squares[0], squares[1]);
  return squares;
}

// Adds the products of one step to the squares of a tile. squares[r][v] and squares[r + 1][v] take
// the place of the rows r and r + 1, for an even r.
template <class Product, Form kForm, int kRows, class Quads, int kEvenRows, int kDigits>
HWY_INLINE void AddStepToSquares(const Quads& quads, const uint8_t* a,
                                 Ints (&squares)[kEvenRows][kVectors][kDigits]) {
  Unrolled<2 * kVectors>([&]<int index>() NBITS_LAMBDA {
    constexpr int kHalf = index / kVectors;
    constexpr int v = index % kVectors;
    Words columns[2] = {Product::Signed(quads.template Quad<2 * kHalf>(v)),
                        Product::Signed(quads.template Quad<2 * kHalf + 1>(v))};
    if constexpr (IsDirect(kForm)) Product::Arrange(columns[0], columns[1]);
    Unrolled<kEvenRows * kDigits>([&]<int i>() NBITS_LAMBDA {
      constexpr int r = i % kEvenRows;
      constexpr int kDigit = i / kEvenRows;
      const Words rows = LoadAs(kU32, a + ((kHalf * kDigits + kDigit) * kRows + r / 2 * 2) * 8);
      squares[r][v][kDigit] = Product::Add(squares[r][v][kDigit], rows, columns[r % 2]);
    });
  });
}

// This is Method::multiply for tiles of kRows rows. An odd last row is paired with whatever follows
// it in the tile's scratch, which has room for an even number. Those sums are dropped.
template <class Product, int kBits, Form kForm, int kDigits, int kRows>
void MultiplySquares(const Slab& slab, const StagedTile& tile, Lookahead lookahead,
                     float* HWY_RESTRICT sums, const Shortcuts& shortcuts) {
  constexpr int kEvenRows = RoundUp(kRows, 2);
  hwy::If<IsDirect(kForm), PackedQuads<kBits>, CentredQuads> quads(slab);
  const uint8_t* a = tile.ValuesFor(slab, kDigits);
  const GroupTotals* totals = tile.TotalsFor(slab);
  const int length = slab.group_length;
  Floats held[kEvenRows][kVectors];
  const auto swap_held = [&]() NBITS_LAMBDA {
    ForEachAccumulator<kEvenRows / 2>([&](int pair, int v) NBITS_LAMBDA {
      SwapHalves(held[2 * pair][v], held[2 * pair + 1][v]);
    });
  };
  ForEachAccumulator<kEvenRows>([&](int r, int v) NBITS_LAMBDA {
    held[r][v] = r < kRows ? SumsSoFar(sums + r * kWidth + v * kLanes, shortcuts) : hn::Zero(kF32);
  });
  swap_held();
  for (int64_t k = slab.k, end = k + slab.depth; k < end; k += length, totals += kRows) {
    Ints squares[kEvenRows][kVectors][kDigits];
    ForEachAccumulator<kEvenRows>([&](int r, int v) NBITS_LAMBDA {
      for (Ints& square : squares[r][v]) square = Product::template Start<kDigits>();
    });
    ForEachStep<kForm>(length, lookahead, [&]() NBITS_LAMBDA {
      AddStepToSquares<Product, kForm, kRows>(quads, a, squares);
      a += kRows * kDigits * kStep;
      quads.NextStep();
    });

    Floats scales[kVectors];
    Floats zero_points[kVectors];
    quads.EndGroup(k, scales, zero_points);
    // This is GroupProduct, for squares.
    ForEachAccumulator<kEvenRows>([&](int r, int v) NBITS_LAMBDA {
      // The totals of two rows are a vector: the first one's sum and unit, and then the second's.
      const Floats pair = LoadAs(kF32, reinterpret_cast<const uint8_t*>(totals + r / 2 * 2));
      Floats dot = hn::Mul(Product::template Units<kBits>(squares[r][v]), hn::DupOdd(pair));
      if constexpr (kForm == Form::kPacked) {
        const Floats zero_point = hn::Sub(zero_points[v], hn::Set(kF32, Product::kOffset));
        dot = hn::NegMulAdd(ForSquares(zero_point)[r % 2], hn::DupEven(pair), dot);
      }
      held[r][v] = hn::MulAdd(dot, ForSquares(scales[v])[r % 2], held[r][v]);
    });
  }
  swap_held();
  Floats rows[kRows][kVectors];
  ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA { rows[r][v] = held[r][v]; });
  PutSums(rows, slab, sums, shortcuts);
}

// Returns the i8mm method for tiles of up to kRows rows.
template <int kBits, class Digits, Form kForm, int kRows>
Method SquaresMethod(const Scope& scope) {
  using Product = SquareDot<IsNarrow(kBits)>;
  Method method = DigitsMethod<Product, kBits, Digits, kForm>(scope, kRows);
  method.row_multiple = 2;
  method.takes_shortcuts = true;
  method.multiply = ForEachHeight<kRows>([]<int kHeight>() {
    return MultiplySquares<Product, BitsAsRead(kForm, kBits), kForm, Digits::kDigits, kHeight>;
  });
  return method;
}

// A tile of so many rows fills the registers with its sums, a step's quads and their digits.
constexpr int kRowsOfOneDigit = 4;
constexpr int kRowsOfThreeDigits = 2;

}  // namespace

void AddIntegerKernels(Kernels& kernels) {
  ForEachCodeWidth(kernels, []<int kBits>(Methods& methods) {
    using Product = WideningDot<IsNarrow(kBits)>;
    methods.level4.push_back(IntegerMethod<Product, kBits, OneDigit, Form::kPacked, 2>());
  });
}

void AddDotprodKernels(Kernels& kernels) {
  ForEachCodeWidth(kernels, []<int kBits>(Methods& methods) {
    using Product = LaneDot<IsNarrow(kBits)>;
    // Three digits unpack faster than floats, but multiply no faster.
    methods.level0.push_back(
        IntegerMethod<Product, kBits, ThreeDigits, Form::kPacked, kRowsOfThreeDigits>(
            {.most_rows = 6}));
    methods.level4.push_back(
        IntegerMethod<Product, kBits, OneDigit, Form::kPacked, kRowsOfOneDigit>());
    if constexpr (IsNarrow(kBits)) {
      methods.level4.push_back(
          IntegerMethod<Product, kBits, OneDigit, Form::kSigned, kRowsOfOneDigit>(
              {.least_rows = 9}));
    }
  });
}

void AddI8mmKernels(Kernels& kernels) {
  ForEachCodeWidth(kernels, []<int kBits>(Methods& methods) {
    methods.level0.push_back(SquaresMethod<kBits, ThreeDigits, Form::kPacked, kRowsOfThreeDigits>(
        {.least_rows = 2, .most_rows = 24}));
    methods.level4.push_back(
        SquaresMethod<kBits, OneDigit, Form::kPacked, kRowsOfOneDigit>({.least_rows = 4}));
    if constexpr (IsNarrow(kBits)) {
      methods.level0.push_back(
          SquaresMethod<kBits, ThreeDigits, Form::kSigned, kRowsOfThreeDigits>({.least_rows = 5}));
      methods.level4.push_back(
          SquaresMethod<kBits, OneDigit, Form::kSigned, kRowsOfOneDigit>({.least_rows = 5}));
    }
  });
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
