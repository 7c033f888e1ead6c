// MatMulNBits in FP32 arithmetic, for level 0.

#include <algorithm>
#include <bit>
#include <utility>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimized/kernels/float_kernels.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

// Returns the pedestal of code `i` of a half: a float that gives `pedestal + code` when its bits
// are ORed with the half. Its exponent makes the code's lowest bit worth 1, and it has ones
// wherever the other codes are.
template <int kBits>
constexpr float Pedestal(int i) {
  const auto power_of_two = static_cast<float>(1 << (23 - i * kBits));
  return std::bit_cast<float>(std::bit_cast<uint32_t>(power_of_two) |
                              (0xffff ^ CodeMask<kBits>(i)));
}

// Stages one row. Only the direct method needs the groups' sums.
template <bool kWithSums>
void Stage(const PanelLayout& layout, int group_length, const uint8_t* a, int row,
           const StagedTile& tile) {
  float* out = reinterpret_cast<float*>(tile.values) + row * kStep;
  GroupTotals* totals = tile.totals + row;
  const int rows = tile.rows;
  ForEachBatch<kMaxGroupLength>(
      layout, group_length, a,
      [&]<int kGroupLength>(const GroupBatch<kGroupLength> batch) NBITS_LAMBDA {
        Floats sums[kLanes] = {};
        for (int g = 0; g < batch.groups; ++g) {
          Floats sum = hn::Zero(kF32);
          for (int step = 0; step < kGroupLength; step += kStep, out += rows * kStep) {
            batch.Prefetch(g, step);
            for (int i = 0; i < kStep; i += kLanes) {
              const Floats value = batch.Values(g, step + i);
              hn::Store(value, kF32, out + i);
              sum = hn::Add(sum, value);
            }
          }
          sums[g] = sum;
        }
        if constexpr (kWithSums) {
          const auto sum = LanesOf(SumEach(sums));
          for (int g = 0; g < batch.groups; ++g, totals += rows) totals->sum = sum[g];
        }
      });
}

// The direct method. With a zero point split into its nearest whole number and a fraction, each
// group does
//
//   sums += scale * sum of a * (code - whole) - scale * fraction * sum of a
//
// Neither term is much larger than the true products, so nothing cancels that would not cancel
// anyway. Centring a code costs no more than converting it would: one OR turns it into the float
// `pedestal + code`, and subtracting `pedestal + whole` from that is exact.
template <int kBits, int kRows>
void MultiplyDirect(const Slab& slab, const StagedTile& tile, Lookahead lookahead,
                    float* HWY_RESTRICT sums, const Shortcuts&) {
  // Two multiply-adds start in each cycle and take four, so a low tile needs more accumulators.
  constexpr int kChains = kRows <= 2 ? 2 : 1;
  constexpr int kCodes = kCodesPerHalf<kBits>;
  SlabReader<kBits> reader(slab);
  const float* a = reinterpret_cast<const float*>(tile.ValuesFor(slab, sizeof(float)));
  const GroupTotals* totals = tile.TotalsFor(slab);
  const int length = slab.group_length;
  const bool has_fractions = slab.layout->zero_points == ZeroPoints::kFloating;
  for (int64_t k = slab.k, end = k + slab.depth; k < end; k += length, totals += kRows) {
    Floats scales[kVectors];
    Floats wholes[kVectors];
    reader.LoadBlock(k, scales, wholes);
    if (has_fractions) {
      for (int v = 0; v < kVectors; ++v) {
        const Floats zero_point = std::exchange(wholes[v], hn::Round(wholes[v]));
        const Floats offset = hn::Mul(hn::Sub(wholes[v], zero_point), scales[v]);
        for (int r = 0; r < kRows; ++r) {
          AddToSums(hn::Set(kF32, totals[r].sum), offset, sums + r * kWidth + v * kLanes);
        }
      }
    }
    Floats centres[kCodes][kVectors];
    Unrolled<kCodes>([&]<int i>() NBITS_LAMBDA {
      for (int v = 0; v < kVectors; ++v)
        centres[i][v] = hn::Add(wholes[v], hn::Set(kF32, Pedestal<kBits>(i)));
    });

    Floats dots[kRows][kVectors][kChains];
    ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
      for (Floats& dot : dots[r][v]) dot = hn::Zero(kF32);
    });
    for (int step = 0; step < length; step += kStep, a += kRows * kStep, reader.NextStep()) {
      lookahead.Step();
      Unrolled<kStep / kCodes>([&]<int half>() NBITS_LAMBDA {
        Floats halves[kVectors];
        for (int v = 0; v < kVectors; ++v) {
          halves[v] = hn::BitCast(kF32, hn::And(HalfWord<half>(reader, v), hn::Set(kU32, 0xffff)));
          Pin(halves[v]);
        }
        Unrolled<kCodes>([&]<int i>() NBITS_LAMBDA {
          const Floats pedestal = hn::Set(kF32, Pedestal<kBits>(i));
          Floats centred[kVectors];
          for (int v = 0; v < kVectors; ++v)
            centred[v] = hn::Sub(hn::Or(halves[v], pedestal), centres[i][v]);
          Unrolled<kRows>([&]<int r>() NBITS_LAMBDA {
            const Floats value = hn::Set(kF32, a[r * kStep + half * kCodes + i]);
            for (int v = 0; v < kVectors; ++v) {
              Floats& dot = dots[r][v][i % kChains];
              dot = hn::MulAdd(value, centred[v], dot);
              Pin(dot);
            }
          });
        });
      });
    }
    ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
      Floats dot = dots[r][v][0];
      for (int chain = 1; chain < kChains; ++chain) dot = hn::Add(dot, dots[r][v][chain]);
      AddToSums(dot, scales[v], sums + r * kWidth + v * kLanes);
    });
  }
}

// Returns activation `i` of a row's step in every lane. Arm's multiplication can take it from a
// lane of a vector, so there one load serves four.
template <int i>
HWY_INLINE Floats Activation(const float* step) {
  if constexpr (HWY_ARCH_ARM) return hn::Broadcast<i % 4>(hn::Load(kF32, step + i / 4 * 4));
  return hn::Set(kF32, step[i]);
}

// The expanding method is an ordinary matrix product of a tile and a dequantized slab.
template <int kRows>
void MultiplyExpanded(const Slab& slab, const StagedTile& tile, Lookahead lookahead,
                      float* HWY_RESTRICT sums, const Shortcuts&) {
  const float* a = reinterpret_cast<const float*>(tile.ValuesFor(slab, sizeof(float)));
  const float* w = reinterpret_cast<const float*>(slab.expanded);
  Floats dots[kRows][kVectors];
  ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA { dots[r][v] = hn::Zero(kF32); });
  for (const float* end = w + slab.depth * kWidth; w < end; a += kRows * kStep) {
    lookahead.Step();
    Unrolled<kStep>([&]<int i>() NBITS_LAMBDA {
      ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
        const Floats weights = hn::Load(kF32, w + i * kWidth + v * kLanes);
        dots[r][v] = hn::MulAdd(Activation<i>(a + r * kStep), weights, dots[r][v]);
      });
    });
    w += kStep * kWidth;
  }
  ForEachAccumulator<kRows>(
      [&](int r, int v) NBITS_LAMBDA { AddToSums(dots[r][v], sums + r * kWidth + v * kLanes); });
}

template <int kBits>
void AddMethods(Methods& methods) {
  // Half the registers accumulate in the direct kernel, which needs the rest to unpack, and three
  // quarters in the other. On Arm that also keeps a vector of activations for each row.
  constexpr int kDirectRows = kRegisters / 2 / kVectors;
  constexpr int kExpandedRows = HWY_ARCH_ARM ? 8 : kRegisters * 3 / 4 / kVectors;
  methods.level0.push_back({.safeguard = Safeguard::kOverflow,
                            .tile_rows = kDirectRows,
                            .max_group_length = kMaxGroupLength,
                            .value_bytes = sizeof(float),
                            .slab_depth = kPackedBytes * 8 / kBits / kWidth,
                            .stage = StageEachRow<Stage</*kWithSums=*/true>>,
                            .multiply = ForEachHeight<kDirectRows>(
                                []<int kRows>() { return MultiplyDirect<kBits, kRows>; })});
  // Expanding costs as much as unpacking for three tiles does.
  methods.level0.push_back({.scope = {.least_rows = 3 * kDirectRows + 1},
                            .tile_rows = kExpandedRows,
                            .max_group_length = kMaxGroupLength,
                            .value_bytes = sizeof(float),
                            .slab_depth = kExpandedBytes / sizeof(float) / kWidth,
                            .expanded_bytes = kExpandedBytes,
                            .stage = StageEachRow<Stage</*kWithSums=*/false>>,
                            .expand = Dequantize<kBits, kVectors>,
                            .multiply = ForEachHeight<kExpandedRows>(
                                []<int kRows>() { return MultiplyExpanded<kRows>; })});
}

}  // namespace

void AddFloatKernels(Kernels& kernels) {
  ForEachCodeWidth(kernels, []<int kBits>(Methods& methods) { AddMethods<kBits>(methods); });
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
