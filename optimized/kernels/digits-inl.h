// What the integer methods share: each activation becomes a whole number of its group's unit,
// written as digits of base 256.

#if defined(NBITS_OPTIMIZED_KERNELS_DIGITS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NBITS_OPTIMIZED_KERNELS_DIGITS_INL_H_
#undef NBITS_OPTIMIZED_KERNELS_DIGITS_INL_H_
#else
#define NBITS_OPTIMIZED_KERNELS_DIGITS_INL_H_
#endif

#include <algorithm>

#include "optimized/kernels/quads-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {

// As integers, NaN and infinity are the largest. They reach the output through the unit.
HWY_INLINE Floats LargerMagnitude(Floats a, Floats b) {
  return hn::BitCast(kF32, hn::Max(hn::BitCast(kI32, a), hn::BitCast(kI32, b)));
}

// Level 4: one digit, and the largest activation is 127 units.
struct OneDigit {
  static constexpr int kDigits = 1;
  static constexpr int kLongestGroup = kMaxGroup;
  static constexpr int kLeastGroups = 0;

  static HWY_INLINE Floats Units(Floats largest, Floats, int) {
    // Below 2^-119 the unit would be subnormal and its inverse could overflow.
    return hn::Div(LargerMagnitude(largest, hn::Set(kF32, 0x1p-119f)), hn::Set(kF32, 127));
  }

  // Beside 1.5 * 2^23 a float has no bits left for a fraction, and its last ones are the integer.
  static HWY_INLINE Ints RoundedProduct(Floats a, Floats b) {
    const Floats shifter = hn::Set(kF32, 0x1.8p23f);
    return hn::Sub(hn::BitCast(kI32, hn::MulAdd(a, b, shifter)), hn::BitCast(kI32, shifter));
  }
};

// Level 0: three digits, as many bits as an FP32 significand has. The unit is a power of two, and
// the products are summed exactly. docs/kernels.md shows that this stays within the strict bound.
struct ThreeDigits {
  static constexpr int kDigits = 3;
  // In longer groups the limit on the sum would cost ordinary data a bit.
  static constexpr int kLongestGroup = 64;
  // Only from so many on is the error sure to be within that of FP32 sums.
  static constexpr int kLeastGroups = 3;

  // The least power of two, from 2^-126 on, that keeps each top digit within 112, which leaves room
  // to add a centred code. Unless `largest_code` is 0, it also keeps the group's product with codes
  // up to that within 2^31.
  static HWY_INLINE Floats Units(Floats largest, Floats total, int largest_code) {
    const Floats sum = hn::Mul(total, hn::Set(kF32, static_cast<float>(largest_code) / 256));
    Floats range = LargerMagnitude(largest, hn::Set(kF32, 0x1p-104f));
    if (largest_code != 0) range = LargerMagnitude(range, hn::Abs(sum));
    range = hn::Mul(range, hn::Set(kF32, 1.143f));  // Just above 128 / 112.
    return hn::Mul(hn::And(range, hn::Inf(kF32)), hn::Set(kF32, 0x1p-22f));
  }

  static HWY_INLINE Ints RoundedProduct(Floats a, Floats b) {
    return hn::NearestInt(hn::Mul(a, b));
  }
};

// The low bytes of the result are the digits of `units`, as this form of product takes them.
template <int kDigits, Form kForm>
HWY_INLINE Words ToDigits(Ints units) {
  const Words number = hn::BitCast(kU32, units);
  if constexpr (kForm == Form::kCentred || kForm == Form::kPaired) {
    const Words raised = hn::Add(number, hn::Set(kU32, 128U << 8 * (kDigits - 1)));
    return kForm == Form::kPaired ? hn::OddEven(number, raised) : raised;  // x1 stays signed.
  } else if constexpr (kDigits == 1) {
    return number;
  } else {
    // Signed. While 128 is added to each, none borrows from the next.
    const Words halves = hn::Set(kU32, 0x808080);
    return hn::Xor(hn::Add(number, halves), halves);
  }
}

// -(128 + x0) x1 of Form::kPaired, in the first lane of each pair.
HWY_INLINE Ints PairStarts(Words digits) {
  const Ints top = hn::ShiftRight<16>(hn::BitCast(kI32, digits));
  return hn::Mul(top, hn::OddEven(hn::Zero(kI32), hn::Neg(hn::Reverse2(kI32, top))));
}

// Of each group of the batch, in its lane.
template <class Digits, int kGroup>
HWY_INLINE Floats UnitsOf(const GroupBatch<kGroup>& batch, int bits) {
  Floats largest[kLanes];
  Floats total[kLanes];
  Unrolled<kLanes>([&]<int g>() NBITS_LAMBDA {
    const int present = std::min(g, batch.groups - 1);
    largest[g] = total[g] = hn::Abs(batch.Values(present, 0));
    for (int i = kLanes; i < kGroup; i += kLanes) {
      const Floats magnitude = hn::Abs(batch.Values(present, i));
      largest[g] = LargerMagnitude(largest[g], magnitude);
      total[g] = hn::Add(total[g], magnitude);
    }
  });
  return Digits::Units(ReduceEach(largest, LargerMagnitude), SumEach(total),
                       bits < 8 ? (1 << bits) - 1 : 0);
}

// A row's run of activations is staged as its lowest digits, then the next, and so on. A run is a
// step, or for AMX a group.
template <class Digits, Form kForm>
void StageDigits(const PanelLayout& layout, int group, const uint8_t* a, int row,
                 const StagedTile& tile) {
  constexpr int kDigits = Digits::kDigits;
  const hn::Full128<uint8_t> step_bytes;
  const auto order = LoadAs(step_bytes, kQuadOrders[WidthIndex(layout.code_bits)].data());
  uint8_t* out = tile.values;
  GroupTotals* totals = tile.totals + row;
  const int64_t rows = tile.rows;
  ForEachBatch<Digits::kLongestGroup>(
      layout, group, a, [&]<int kGroup>(const GroupBatch<kGroup> batch) NBITS_LAMBDA {
        constexpr int kRun = kForm == Form::kMatrix ? kGroup : kStep;
        const Floats units = UnitsOf<Digits>(batch, layout.code_bits);
        const auto inverse = LanesOf(hn::Div(hn::Set(kF32, 1), units));
        Ints sums[kLanes] = {};
        for (int g = 0; g < batch.groups; ++g, out += rows * kDigits * kGroup) {
          Ints sum = hn::Zero(kI32);
          for (int step = 0; step < kGroup; step += kStep) {
            batch.Prefetch(g, step);
            Words digits[kStep / kLanes];
            for (int part = 0; part < kStep / kLanes; ++part) {
              const Floats value = batch.Values(g, step + part * kLanes);
              const Ints whole = Digits::RoundedProduct(value, hn::Set(kF32, inverse[g]));
              digits[part] = ToDigits<kDigits, kForm>(whole);
              sum = hn::Add(sum, kForm == Form::kPaired ? PairStarts(digits[part]) : whole);
            }
            uint8_t* const to = out + (step / kRun * rows + row) * kDigits * kRun + step % kRun;
            Unrolled<kDigits>([&]<int digit>() NBITS_LAMBDA {
              const auto bytes = Assemble(step_bytes, [&](int part) NBITS_LAMBDA {
                return hn::TruncateTo(hn::Rebind<uint8_t, decltype(kU32)>(),
                                      hn::ShiftRight<8 * digit>(digits[part]));
              });
              StoreBytes(hn::TableLookupBytes(bytes, order), to + digit * kRun);
            });
          }
          if constexpr (kForm == Form::kPacked || kForm == Form::kPaired) sums[g] = sum;
        }

        const Ints whole_sums = SumEach(sums);
        const auto start = LanesOf(whole_sums);
        const auto sum = LanesOf(hn::Mul(hn::ConvertTo(kF32, whole_sums), units));
        const auto unit = LanesOf(units);
        const auto exponent = LanesOf(hn::GetExponent(units));
        for (int g = 0; g < batch.groups; ++g, totals += rows) {
          if constexpr (kForm == Form::kPaired) {
            *totals = {.start = start[g], .exponent = exponent[g]};
          } else {
            totals->unit = unit[g];
            if constexpr (kForm == Form::kPacked) totals->sum = sum[g];
          }
        }
      });
}

// Joins the sums of products with each digit. Staging keeps the whole within 32 bits for narrow
// codes.
template <bool kNarrow, int kDigits>
HWY_INLINE Floats JoinDigits(const Ints (&by_digit)[kDigits]) {
  if constexpr (kDigits == 1) {
    return hn::ConvertTo(kF32, by_digit[0]);
  } else {
    const Ints low = hn::Add(by_digit[0], hn::ShiftLeft<8>(by_digit[1]));
    if constexpr (kNarrow) return hn::ConvertTo(kF32, hn::Add(low, hn::ShiftLeft<16>(by_digit[2])));
    return hn::MulAdd(hn::ConvertTo(kF32, by_digit[2]), hn::Set(kF32, 0x1p16f),
                      hn::ConvertTo(kF32, low));
  }
}

// All of an integer method but its micro-kernels.
template <class Product, int kBits, class Digits, Form kForm>
Method DigitsMethod(Scope scope, int tile_rows) {
  scope.least_groups = Digits::kLeastGroups;
  Method method = {.scope = scope,
                   .tile_rows = tile_rows,
                   .max_group = std::min(Product::kLongestGroup, Digits::kLongestGroup),
                   .value_bytes = Digits::kDigits,
                   .slab_depth = kPackedBytes * 8 / kBits / kWidth,
                   .stage = StageDigits<Digits, kForm>};
  if constexpr (kForm != Form::kPacked) {
    method.scope.floating_zero_points = false;
    method.slab_depth = kExpandedBytes / kWidth;
    method.expanded_bytes = method.slab_depth / kStep * CentredQuads::kMostStepBytes;
    method.expand = CentredQuads::Expand<Product, kBits, Digits::kDigits, kForm>;
  }
  return method;
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
