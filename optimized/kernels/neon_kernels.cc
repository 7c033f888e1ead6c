// The integer methods of 64-bit Arm: their micro-kernel, and the calls that each takes.
//
// They share the panels, the staging and the expanded slabs with x86. The micro-kernel is their
// own, because a vector has only four lanes: with blocks of 32, what happens between two groups
// would take as long as the products.
//
// No Arm CPU has been timed. The scopes come from counting the instructions for the vector pipes.

#include "optimized/kernels/digits-inl.h"
#include "optimized/kernels/neon_dots-inl.h"

// Without hwy/foreach_target.h this is compiled for the baseline alone.
#if HWY_ARCH_ARM_A64
HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

// The sum of a single digit does not start from zero, but from the bits of this float, its
// pedestal. The sum stays below 2^22, so the bits end as the float `pedestal + sum`. A subtraction
// then takes the place of a conversion, which costs twice as much on Arm's cores.
constexpr float kPedestal = 0x1.8p23f;

// Returns what the sum of a group starts from. It is loaded anew for each sum, because the load
// pipes have time for that. The compiler would copy a register, which takes a vector pipe.
template <int kDigits>
HWY_INLINE Ints Start() {
  constexpr float kStart = kDigits == 1 ? kPedestal : 0;
  static constexpr float32x4_t kStarts = {kStart, kStart, kStart, kStart};
  Ints start;
  asm volatile("ld1 {%0.4s}, %1" : "=w"(start.raw) : "Q"(kStarts));
  return start;
}

// Returns half of the current step's codes as the product takes them. An expanded slab has them so.
template <class Product, Form kForm, int kHalf>
HWY_INLINE HalfQuads QuadsOf(const auto& reader) {
  HalfQuads quads;
  for (int v = 0; v < kVectors; ++v) {
    const Words offsets = hn::Set(kU32, 0x01010101U * Product::kOffset);
    quads[0][v] = hn::Xor(reader.template Quad<2 * kHalf>(v), offsets);
    quads[1][v] = hn::Xor(reader.template Quad<2 * kHalf + 1>(v), offsets);
    if constexpr (IsDirect(kForm)) Product::Arrange(quads[0][v], quads[1][v]);
  }
  return quads;
}

// Turns each two rows of a tile into squares (see SquareDot), or squares back into rows.
template <int kRows>
HWY_INLINE void SwapHalves(Floats (&tile)[kRows][kVectors]) {
  ForEachAccumulator<kRows / 2>([&](int pair, int v) NBITS_LAMBDA {
    const Floats first = tile[2 * pair][v];
    const Floats second = tile[2 * pair + 1][v];
    tile[2 * pair][v] = hn::ConcatLowerLower(kF32, second, first);
    tile[2 * pair + 1][v] = hn::ConcatUpperUpper(kF32, second, first);
  });
}

// Returns the number of each lane's column, for the sums at index kRow.
template <class Product, int kRow>
HWY_INLINE Floats ByColumn(Floats columns) {
  if constexpr (!Product::kSquares) return columns;
  return kRow % 2 == 0 ? hn::ConcatLowerLower(kF32, columns, columns)
                       : hn::ConcatUpperUpper(kF32, columns, columns);
}

// Returns a member of the totals of each lane's row, for the sums at index kRow. Member 0 is the
// sum and member 1 the unit. The totals of two rows are one vector.
template <class Product, int kRows, int kRow, int kMember>
HWY_INLINE Floats ByRow(const GroupTotals* totals) {
  const auto* from = reinterpret_cast<const uint8_t*>(totals + kRow / 2 * 2);
  const Floats pair = (kRow | 1) < kRows
                          ? LoadAs(kF32, from)
                          : hn::ResizeBitCast(kF32, LoadAs(hn::Full64<float>(), from));
  if constexpr (!Product::kSquares) return hn::Broadcast<kRow % 2 * 2 + kMember>(pair);
  return kMember == 0 ? hn::DupEven(pair) : hn::DupOdd(pair);
}

// Adds the product of a tile and a slab to `held`, which stays in registers.
template <class Product, int kBits, Form kForm, int kDigits, int kRows, int kHeldRows>
HWY_INLINE void AddGroups(const Slab& slab, const StagedTile& tile, Lookahead lookahead,
                          Floats (&held)[kHeldRows][kVectors]) {
  // A single tile streams two steps' codes and a part of the head. Many tiles share that stream.
  constexpr int kLines = IsDirect(kForm) ? 2 * PackedQuads<kBits>::kStepBytes / 64 + 1 : 1;
  hwy::If<IsDirect(kForm), PackedQuads<kBits>, CentredQuads> reader(slab);
  const uint8_t* a = tile.ValuesFor(slab, kDigits);
  const GroupTotals* totals = tile.TotalsFor(slab);
  const int length = slab.group_length;
  for (int64_t k = slab.k, end = k + slab.depth; k < end; k += length, totals += kRows) {
    Ints sums[kHeldRows][kVectors][kDigits];
    ForEachAccumulator<kHeldRows>([&](int r, int v) NBITS_LAMBDA {
      for (Ints& sum : sums[r][v]) sum = Start<kDigits>();
    });
    const auto add_step = [&]() NBITS_LAMBDA {
      Product::template AddStep<kRows>(
          [&]<int kHalf>() NBITS_LAMBDA { return QuadsOf<Product, kForm, kHalf>(reader); }, a,
          sums);
      a += kRows * kDigits * kStep;
      reader.NextStep();
    };
    int done = 0;
    do {
      lookahead.Leap<kLines>(length == kStep ? 1 : 2);
      add_step();
      if (length > kStep) add_step();
    } while ((done += 2 * kStep) < length);

    Floats scales[kVectors];
    Floats zero_points[kVectors];
    reader.EndGroup(k, scales, zero_points);
    const Floats pedestal = kDigits == 1 ? hn::BitCast(kF32, Start<1>()) : hn::Zero(kF32);
    // This is the formula of GroupProduct.
    Unrolled<kHeldRows * kVectors>([&]<int i>() NBITS_LAMBDA {
      constexpr int r = i / kVectors;
      constexpr int v = i % kVectors;
      const Floats units = kDigits == 1 ? hn::Sub(hn::BitCast(kF32, sums[r][v][0]), pedestal)
                                        : JoinDigits<kBits>(sums[r][v]);
      Floats dot = hn::Mul(units, ByRow<Product, kRows, r, 1>(totals));
      if constexpr (kForm == Form::kPacked) {
        const Floats zero_point = hn::Sub(zero_points[v], hn::Set(kF32, Product::kOffset));
        dot = hn::NegMulAdd(ByColumn<Product, r>(zero_point), ByRow<Product, kRows, r, 0>(totals),
                            dot);
      }
      held[r][v] = hn::MulAdd(dot, ByColumn<Product, r>(scales[v]), held[r][v]);
    });
  }
}

// Calls body(value). That is compiled once more for each of kUsual, with a constant for the value,
// so that the compiler drops every test of it from the loops.
template <auto... kUsual, class Body>
HWY_INLINE void Specialized(auto value, const Body& body) {
  if (!((value == kUsual && (body(kUsual), true)) || ...)) body(value);
}

// This is Method::multiply for tiles of kRows rows.
template <class Product, int kBits, Form kForm, int kDigits, int kRows>
void Multiply(const Slab& slab, const StagedTile& tile, Lookahead lookahead,
              float* HWY_RESTRICT sums, const Shortcuts& shortcuts) {
  Floats held[Product::kSquares ? RoundUp(kRows, 2) : kRows][kVectors];
  ForEachAccumulator<std::size(held)>([&](int r, int v) NBITS_LAMBDA {
    held[r][v] = r < kRows ? SumsSoFar(sums + r * kWidth + v * kLanes, shortcuts) : hn::Zero(kF32);
  });
  if constexpr (Product::kSquares) SwapHalves(held);

  // These copies take the constants.
  PanelLayout layout = *slab.layout;
  Slab known = slab;
  known.layout = &layout;
  const auto add_groups = [&](int length) NBITS_LAMBDA {
    known.group_length = length;
    AddGroups<Product, kBits, kForm, kDigits, kRows>(known, tile, lookahead, held);
  };
  if constexpr (kDigits > 1 || kBits != 4) {
    add_groups(slab.group_length);
  } else if constexpr (kRows > 1 || !IsDirect(kForm)) {
    Specialized<32>(slab.group_length, add_groups);
  } else {
    // A single row has so few products that even the tests of the head's format count.
    using enum ElementType;
    Specialized<kFloat, kFloat16, kBfloat16>(layout.scale_type, [&](ElementType type) NBITS_LAMBDA {
      Specialized<ZeroPoints::kAbsent>(layout.zero_points, [&](ZeroPoints form) NBITS_LAMBDA {
        layout.scale_type = type;
        layout.zero_points = form;
        Specialized<32>(slab.group_length, add_groups);
      });
    });
  }

  if constexpr (Product::kSquares) SwapHalves(held);
  Floats rows[kRows][kVectors];
  ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA { rows[r][v] = held[r][v]; });
  PutSums(rows, slab, sums, shortcuts);
}

template <template <bool> class ProductFor, int kBits, class Digits, Form kForm>
Method NeonMethod(const Scope& scope = {}) {
  using Product = ProductFor<IsNarrow(kBits)>;
  // So many rows fill the registers with their sums, beside what multiplying and unpacking take.
  constexpr int kRows = Digits::kDigits > 1 || !Product::kOneInstruction ? 2
                        : IsDirect(kForm)                                ? 4
                                                                         : 6;
  Method method = DigitsMethod<Product, kBits, Digits, kForm>(scope, kRows);
  method.row_multiple = Product::kSquares ? 2 : 1;
  method.takes_shortcuts = true;
  method.multiply = ForEachHeight<kRows>([]<int kHeight>() {
    return Multiply<Product, BitsAsRead(kForm, kBits), kForm, Digits::kDigits, kHeight>;
  });
  return method;
}

}  // namespace

void AddIntegerKernels(Kernels& kernels) {
  ForEachCodeWidth(kernels, []<int kBits>(Methods& methods) {
    methods.level4.push_back(NeonMethod<WideningDot, kBits, OneDigit, Form::kPacked>());
  });
}

void AddDotprodKernels(Kernels& kernels) {
  ForEachCodeWidth(kernels, []<int kBits>(Methods& methods) {
    // Three digits unpack faster than floats, but multiply no faster.
    methods.level0.push_back(
        NeonMethod<LaneDot, kBits, ThreeDigits, Form::kPacked>({.most_rows = 6}));
    methods.level4.push_back(NeonMethod<LaneDot, kBits, OneDigit, Form::kPacked>());
    if constexpr (IsNarrow(kBits)) {
      methods.level4.push_back(
          NeonMethod<LaneDot, kBits, OneDigit, Form::kSigned>({.least_rows = 9}));
    }
  });
}

void AddI8mmKernels(Kernels& kernels) {
  ForEachCodeWidth(kernels, []<int kBits>(Methods& methods) {
    methods.level0.push_back(NeonMethod<SquareDot, kBits, ThreeDigits, Form::kPacked>(
        {.least_rows = 2, .most_rows = 24}));
    methods.level4.push_back(
        NeonMethod<SquareDot, kBits, OneDigit, Form::kPacked>({.least_rows = 4}));
    if constexpr (IsNarrow(kBits)) {
      methods.level0.push_back(
          NeonMethod<SquareDot, kBits, ThreeDigits, Form::kSigned>({.least_rows = 5}));
      methods.level4.push_back(
          NeonMethod<SquareDot, kBits, OneDigit, Form::kSigned>({.least_rows = 5}));
    }
  });
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
