// How the integer methods stage activations.
//
// Each group of a row gets a unit, and each activation is rounded to a whole number of units. That
// number is written in base 256, and each of its bytes is a digit. Level 4 takes one digit and
// level 0 takes three. A micro-kernel multiplies each digit by the codes apart, with 8-bit dot
// products, and joins the sums at the end of the group.

#if defined(NBITS_OPTIMIZED_KERNELS_DIGITS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NBITS_OPTIMIZED_KERNELS_DIGITS_INL_H_
#undef NBITS_OPTIMIZED_KERNELS_DIGITS_INL_H_
#else
#define NBITS_OPTIMIZED_KERNELS_DIGITS_INL_H_
#endif

#include <algorithm>

#include "optimized/kernels/outliers-inl.h"
#include "optimized/kernels/quads-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {

// Each lane describes the activations of one group of a batch. Spare lanes hold zeros.
struct Magnitudes {
  Floats largest;
  Floats total;
};

template <int kGroupLength>
HWY_INLINE Magnitudes MagnitudesOf(const GroupBatch<kGroupLength>& batch) {
  Floats largest[kLanes];
  Floats total[kLanes];
  Unrolled<kLanes>([&]<int g>() NBITS_LAMBDA {
    largest[g] = total[g] = hn::Zero(kF32);
    if (HWY_UNLIKELY(g >= batch.groups)) return;
    largest[g] = total[g] = hn::Abs(batch.Values(g, 0));
    for (int i = kLanes; i < kGroupLength; i += kLanes) {
      const Floats magnitude = hn::Abs(batch.Values(g, i));
      largest[g] = LargerMagnitude(largest[g], magnitude);
      total[g] = hn::Add(total[g], magnitude);
    }
  });
  return {ReduceEach(largest, LargerMagnitude), SumEach(total)};
}

// The digits of level 4. There is one, and the largest activation of a group is 127 units.
struct OneDigit {
  static constexpr int kDigits = 1;
  static constexpr int kLongestGroup = kMaxGroupLength;
  static constexpr int kLeastGroups = 0;
  static constexpr Safeguard kSafeguard = Safeguard::kNone;

  // A NaN or an infinity among the activations reaches the output through the unit.
  static HWY_INLINE Floats Units(const Magnitudes& groups, int) {
    // Below 2^-119 the unit would be subnormal and its inverse could overflow.
    return hn::Div(LargerMagnitude(groups.largest, hn::Set(kF32, 0x1p-119f)), hn::Set(kF32, 127));
  }

  // Beside 1.5 * 2^23 a float has no bits left for a fraction, and its last ones are the integer.
  static HWY_INLINE Ints RoundedProduct(Floats a, Floats b) {
    const Floats shifter = hn::Set(kF32, 0x1.8p23f);
    return hn::Sub(hn::BitCast(kI32, hn::MulAdd(a, b, shifter)), hn::BitCast(kI32, shifter));
  }
};

// The digits of level 0. There are three, which is as many bits as an FP32 significand has. The
// unit is a power of two, and the products are summed exactly. docs/kernels.md shows that this
// stays within the strict bound.
struct ThreeDigits {
  static constexpr int kDigits = 3;
  // In longer groups the limit on the sum would cost ordinary data a bit of precision.
  static constexpr int kLongestGroup = 64;
  // With fewer groups the error could exceed the strict bound.
  static constexpr int kLeastGroups = 3;
  static constexpr Safeguard kSafeguard = Safeguard::kRounding;

  // Returns the least power of two, from 2^-126 on, that keeps each top digit within 112, which
  // leaves room to add a centred code. For narrow codes it also keeps the group's sum of products
  // within 2^31. Activations near the largest float give an infinite unit, which the review
  // rejects.
  static HWY_INLINE Floats Units(const Magnitudes& groups, int code_bits) {
    // The range is 2^22 to 2^23 units, so a sum of 256 ranges is less than 2^31 of them.
    constexpr float kUnitsOfRange = 0x1p22f;
    Floats range = LargerMagnitude(groups.largest, hn::Set(kF32, 0x1p-126f * kUnitsOfRange));
    if (IsNarrow(code_bits)) {
      const auto largest_code = static_cast<float>((1 << code_bits) - 1);
      range = LargerMagnitude(range, hn::Mul(groups.total, hn::Set(kF32, largest_code / 256)));
    }
    range = hn::Mul(range, hn::Set(kF32, 1.143f));  // This is just above 128 / 112.
    const Floats power_of_two = hn::And(range, hn::Inf(kF32));
    return hn::Mul(power_of_two, hn::Set(kF32, 1 / kUnitsOfRange));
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
    // The digits are unsigned, so the top one is raised by 128. A pair's x1 stays signed.
    const Words raised = hn::Add(number, hn::Set(kU32, 128U << 8 * (kDigits - 1)));
    return kForm == Form::kPaired ? hn::OddEven(number, raised) : raised;
  } else if constexpr (kDigits == 1) {
    return number;
  } else {
    // The digits are signed. While 128 is added to each, none borrows from the next.
    const Words halves = hn::Set(kU32, 0x808080);
    return hn::Xor(hn::Add(number, halves), halves);
  }
}

// Returns the term -(128 + x0) x1 of Form::kPaired, in the first lane of each pair.
HWY_INLINE Ints PairStarts(Words digits) {
  const Ints top = hn::ShiftRight<16>(hn::BitCast(kI32, digits));
  return hn::Mul(top, hn::OddEven(hn::Zero(kI32), hn::Neg(hn::Reverse2(kI32, top))));
}

// Adds the noise that is expected in each group of a batch to that of its block, in the row's
// notes. An activation that is rounded to a unit has an error of variance unit^2 / 12. `sums` are
// those that the kernel multiplies by zero points in FP32, which rounds them by about 2^-24.
template <int kGroupLength>
HWY_INLINE void NoteNoise(const PanelLayout& layout, const GroupBatch<kGroupLength>& batch,
                          Floats largest, Floats units, Floats sums, RowNotes& notes) {
  const Floats factor = hn::Set(kF32, notes.normalizer * (1 / AcceptedNoise(layout.type)));
  const Floats unit = hn::Mul(units, factor);
  const Floats sum_error = hn::Mul(hn::Mul(sums, factor), hn::Set(kF32, 0x1p-24f));
  const Floats noise = hn::MulAdd(hn::Mul(unit, unit), hn::Set(kF32, kGroupLength / 12.0f),
                                  hn::MulAdd(sum_error, sum_error, hn::Set(kF32, kLeastNoise)));
  // A group of zeros is exact. The lanes beyond the batch's groups are not used.
  const auto exact =
      hn::Or(hn::Eq(largest, hn::Zero(kF32)), hn::Not(hn::FirstN(kF32, batch.groups)));
  const Floats noises = hn::IfThenZeroElse(exact, noise);
  if (layout.block_size == kGroupLength) {
    hn::StoreU(noises, kF32, &notes.noise[batch.k / kGroupLength]);
    return;
  }
  const auto of_group = LanesOf(noises);
  for (int g = 0; g < batch.groups; ++g) {
    notes.noise[(batch.k + g * kGroupLength) >> layout.block_shift] += of_group[g];
  }
}

// Writes one digit of the activations from `step` on into a staged group, in the order of kRun.
template <Run kRun, int kDigits, int kGroupLength, class V>
HWY_INLINE void StoreStep(V bytes, int step, int digit, int row, int64_t rows, uint8_t* group) {
  if constexpr (kRun == Run::kHalfStep) {
    constexpr int kLength = kStep / 2;
    const hn::Half<hn::DFromV<V>> half;
    uint8_t* const to = group + (step * kDigits + digit * kLength) * rows + row * kLength;
    StoreBytes(hn::LowerHalf(half, bytes), to);
    StoreBytes(hn::UpperHalf(half, bytes), to + kDigits * kLength * rows);
  } else {
    constexpr int kLength = kRun == Run::kGroup ? kGroupLength : kStep;
    StoreBytes(bytes, group + ((step / kLength * rows + row) * kDigits + digit) * kLength +
                          step % kLength);
  }
}

// Writes the digits and the totals of one batch of a row. The lowest digits are number 0.
template <class Digits, Form kForm, Run kRun, int kGroupLength>
HWY_INLINE void StageBatch(const PanelLayout& layout, const GroupBatch<kGroupLength> batch,
                           const Magnitudes& magnitudes, int row, const StagedTile& tile) {
  constexpr int kDigits = Digits::kDigits;
  const hn::Full128<uint8_t> step_bytes;
  const auto order = LoadAs(step_bytes, kQuadOrders[WidthIndex(layout.code_bits)].data());
  const int64_t rows = tile.rows;
  uint8_t* out = tile.values + batch.k * rows * kDigits;
  GroupTotals* totals = tile.totals + batch.k / kGroupLength * rows + row;

  const Floats units = Digits::Units(magnitudes, layout.code_bits);
  const auto inverse = LanesOf(hn::Div(hn::Set(kF32, 1), units));
  Ints sums[kLanes] = {};
  for (int g = 0; g < batch.groups; ++g, out += rows * kDigits * kGroupLength) {
    Ints sum = hn::Zero(kI32);
    for (int step = 0; step < kGroupLength; step += kStep) {
      batch.Prefetch(g, step);
      Words digits[kStep / kLanes];
      for (int part = 0; part < kStep / kLanes; ++part) {
        const Floats value = batch.Values(g, step + part * kLanes);
        const Ints whole = Digits::RoundedProduct(value, hn::Set(kF32, inverse[g]));
        digits[part] = ToDigits<kDigits, kForm>(whole);
        sum = hn::Add(sum, kForm == Form::kPaired ? PairStarts(digits[part]) : whole);
      }
      Unrolled<kDigits>([&]<int digit>() NBITS_LAMBDA {
        const auto bytes = Assemble(step_bytes, [&](int part) NBITS_LAMBDA {
          return hn::TruncateTo(hn::Rebind<uint8_t, decltype(kU32)>(),
                                hn::ShiftRight<8 * digit>(digits[part]));
        });
        StoreStep<kRun, kDigits, kGroupLength>(hn::TableLookupBytes(bytes, order), step, digit, row,
                                               rows, out);
      });
    }
    if constexpr (IsDirect(kForm) || kForm == Form::kPaired) sums[g] = sum;
  }

  const Ints whole_sums = SumEach(sums);
  const Floats float_sums =
      kForm == Form::kPacked ? hn::Mul(hn::ConvertTo(kF32, whole_sums), units) : hn::Zero(kF32);
  const auto start =
      LanesOf(kForm == Form::kSymmetric ? hn::ShiftLeftSame(hn::Neg(whole_sums), layout.bits - 1)
                                        : whole_sums);
  const auto sum = LanesOf(float_sums);
  const auto unit = LanesOf(units);
  const auto exponent = LanesOf(hn::GetExponent(units));
  for (int g = 0; g < batch.groups; ++g, totals += rows) {
    if constexpr (kForm == Form::kPaired) {
      *totals = {.start = start[g], .exponent = exponent[g]};
    } else {
      totals->unit = unit[g];
      if constexpr (kForm == Form::kPacked) totals->sum = sum[g];
      if constexpr (kForm == Form::kSymmetric) totals->start = start[g];
    }
  }
  if constexpr (Digits::kSafeguard == Safeguard::kRounding) {
    NoteNoise(layout, batch, magnitudes.largest, units, float_sums, tile.notes[row]);
  }
}

// Stages one row.
template <class Digits, Form kForm, Run kRun>
void StageDigits(const PanelLayout& layout, int group_length, const uint8_t* a, int row,
                 const StagedTile& tile) {
  if constexpr (Digits::kSafeguard == Safeguard::kNone) {
    ForEachBatch<Digits::kLongestGroup>(layout, group_length, a, [&](auto batch) NBITS_LAMBDA {
      StageBatch<Digits, kForm, kRun>(layout, batch, MagnitudesOf(batch), row, tile);
    });
  } else {
    OutlierFilter filter(layout, a, tile.notes[row]);
    HWY_ALIGN float kept[GroupBatch<Digits::kLongestGroup>::kLength];
    do {
      std::ranges::fill(tile.notes[row].noise, 0.0f);
      ForEachBatch<Digits::kLongestGroup>(layout, group_length, a, [&](auto batch) NBITS_LAMBDA {
        Magnitudes magnitudes = MagnitudesOf(batch);
        if (HWY_UNLIKELY(filter.HasOutlier(magnitudes.largest))) {
          filter.SetAside(batch.floats, batch.k, batch.groups * group_length, kept);
          batch.floats = reinterpret_cast<const uint8_t*>(kept);
          magnitudes = MagnitudesOf(batch);
        }
        StageBatch<Digits, kForm, kRun>(layout, batch, magnitudes, row, tile);
      });
    } while (filter.StartOver());
  }
}

// Joins a group's sums of products, one for each digit, and returns the whole in units. Staging
// keeps the whole within 32 bits for narrow codes.
template <int kBits, int kDigits>
HWY_INLINE Floats JoinDigits(const Ints (&by_digit)[kDigits]) {
  if constexpr (kDigits == 1) {
    return hn::ConvertTo(kF32, by_digit[0]);
  } else {
    const Ints low = hn::Add(by_digit[0], hn::ShiftLeft<8>(by_digit[1]));
    return IsNarrow(kBits) ? hn::ConvertTo(kF32, hn::Add(low, hn::ShiftLeft<16>(by_digit[2])))
                           : hn::MulAdd(hn::ConvertTo(kF32, by_digit[2]), hn::Set(kF32, 0x1p16f),
                                        hn::ConvertTo(kF32, low));
  }
}

// Returns a group's product for one row of a tile and one vector of columns, before its scale.
// `units` is the sum of digits * codes, and the result is
//
//   unit * units - zero_point * sum of activations
//
// Only Form::kPacked has the last term. The other forms have the zero points in their integer sums.
template <Form kForm>
HWY_INLINE Floats GroupProduct(Floats units, const GroupTotals& totals, Floats zero_point) {
  // Scaling by a power of two is one more thing that AMD does beside its multipliers.
  const Floats dot = kForm == Form::kPaired
                         ? hn::MulByFloorPow2(units, hn::Set(kF32, totals.exponent))
                         : hn::Mul(units, hn::Set(kF32, totals.unit));
  return kForm == Form::kPacked ? hn::NegMulAdd(zero_point, hn::Set(kF32, totals.sum), dot) : dot;
}

// Returns an integer method that lacks only its micro-kernels.
template <class Product, int kBits, class Digits, Form kForm>
Method DigitsMethod(Scope scope, int tile_rows) {
  scope.least_groups = Digits::kLeastGroups;
  Method method = {.scope = scope,
                   .safeguard = Digits::kSafeguard,
                   .tile_rows = tile_rows,
                   .max_group_length = std::min(Product::kLongestGroup, Digits::kLongestGroup),
                   .value_bytes = Digits::kDigits,
                   .slab_depth = kPackedBytes * 8 / kBits / kWidth,
                   .stage = StageEachRow<StageDigits<Digits, kForm, Product::kRun>>};
  if constexpr (!IsDirect(kForm)) {
    static_assert(IsNarrow(kBits));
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
