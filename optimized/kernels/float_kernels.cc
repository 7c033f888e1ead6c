// MatMulNBits in FP32 arithmetic, for level 0.

#include <algorithm>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimized/kernels/float_kernels.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/readers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

// A code is masked where it lies in its half of a word, which saves shifting it down. So code `i`
// of a step comes out 2^Position(i) times too large, and another factor makes up for it.
template <int kBits>
constexpr int Position(int i) {
  return i * kBits % 16;
}

template <int kBits>
constexpr std::array<float, kStep> kCorrections = [] {
  std::array<float, kStep> corrections;
  for (int i = 0; i < kStep; ++i) corrections[i] = 1.0f / (1 << Position<kBits>(i));
  return corrections;
}();

template <int kBits, int kIndex>
HWY_INLINE Floats UncorrectedCode(const SlabReader<kBits>& reader, int vector) {
  Words word = reader.Word(kIndex * kBits / 32, vector);
  if constexpr (kIndex * kBits % 32 >= 16) word = hn::ShiftRight<16>(word);
  const Words mask = hn::Set(kU32, ((1U << kBits) - 1) << Position<kBits>(kIndex));
  return hn::ConvertTo(kF32, hn::BitCast(kI32, hn::And(word, mask)));
}

// For the direct method the activations take the corrections, which are exact but for underflow.
template <int kBits, bool kDirect>
void Stage(const PanelLayout& layout, int group, const uint8_t* a, int row,
           const StagedTile& tile) {
  float* out = reinterpret_cast<float*>(tile.values) + row * kStep;
  GroupTotals* totals = tile.totals + row;
  const int rows = tile.rows;
  ForEachBatch<kMaxGroup>(
      layout, group, a, [&]<int kGroup>(const GroupBatch<kGroup> batch) NBITS_LAMBDA {
        Floats sums[kLanes] = {};
        for (int g = 0; g < batch.groups; ++g) {
          Floats sum = hn::Zero(kF32);
          for (int step = 0; step < kGroup; step += kStep, out += rows * kStep) {
            batch.Prefetch(g, step);
            for (int i = 0; i < kStep; i += kLanes) {
              const Floats value = batch.Values(g, step + i);
              const Floats correction = hn::LoadU(kF32, kCorrections<kBits>.data() + i);
              hn::Store(kDirect ? hn::Mul(value, correction) : value, kF32, out + i);
              sum = hn::Add(sum, value);
            }
          }
          sums[g] = sum;
        }
        if constexpr (kDirect) {
          const auto sum = LanesOf(SumEach(sums));
          for (int g = 0; g < batch.groups; ++g, totals += rows) totals->sum = sum[g];
        }
      });
}

// For each group: sums += scale * (sum of a * code - zero_point * sum of a).
template <int kBits, int kRows>
void MultiplyDirect(const Slab& slab, const StagedTile& tile, Lookahead lookahead,
                    float* HWY_RESTRICT sums) {
  // Two multiply-adds start in each cycle and take four, so a low tile needs more accumulators.
  constexpr int kChains = kRows <= 2 ? 2 : 1;
  SlabReader<kBits> reader(slab);
  const float* a = reinterpret_cast<const float*>(tile.values);
  const GroupTotals* totals = tile.totals;
  const int group = slab.group;
  for (int64_t k = slab.k, end = k + slab.depth; k < end; k += group, totals += kRows) {
    Floats dots[kRows][kVectors][kChains];
    ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
      for (Floats& dot : dots[r][v]) dot = hn::Zero(kF32);
    });
    for (int step = 0; step < group; step += kStep, a += kRows * kStep, reader.NextStep()) {
      lookahead.Step();
      Unrolled<kStep>([&]<int i>() NBITS_LAMBDA {
        Floats codes[kVectors];
        for (int v = 0; v < kVectors; ++v) codes[v] = UncorrectedCode<kBits, i>(reader, v);
        Unrolled<kRows>([&]<int r>() NBITS_LAMBDA {
          const Floats value = hn::Set(kF32, a[r * kStep + i]);
          for (int v = 0; v < kVectors; ++v) {
            Floats& dot = dots[r][v][i % kChains];
            dot = hn::MulAdd(value, codes[v], dot);
            Pin(dot);
          }
        });
      });
    }
    Floats scales[kVectors];
    Floats zero_points[kVectors];
    reader.LoadBlock(k, scales, zero_points);
    ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
      Floats dot = hn::NegMulAdd(zero_points[v], hn::Set(kF32, totals[r].sum), dots[r][v][0]);
      for (int chain = 1; chain < kChains; ++chain) dot = hn::Add(dot, dots[r][v][chain]);
      AddToSums(dot, scales[v], sums + r * kWidth + v * kLanes);
    });
  }
}

// Dequantizes a slab to floats [k][kWidth].
template <int kBits>
void Expand(const Slab& slab) {
  SlabReader<kBits> reader(slab);
  float* const first = reinterpret_cast<float*>(slab.expanded);
  float* out = first;
  const int group = slab.group;
  const int64_t end = slab.k + slab.depth;
  for (int64_t k = slab.k; k < end; k += group) {
    Floats scales[kVectors];
    Floats zero_points[kVectors];
    reader.LoadBlock(k, scales, zero_points);
    for (int step = 0; step < group; step += kStep, out += kStep * kWidth, reader.NextStep()) {
      Unrolled<kStep>([&]<int i>() NBITS_LAMBDA {
        for (int v = 0; v < kVectors; ++v) {
          const Floats centred = hn::MulSub(UncorrectedCode<kBits, i>(reader, v),
                                            hn::Set(kF32, kCorrections<kBits>[i]), zero_points[v]);
          hn::Store(hn::Mul(centred, scales[v]), kF32, out + i * kWidth + v * kLanes);
        }
      });
    }
  }
  // Padding could overflow where the real weights do not, and 0 times infinity is not 0.
  if (end > slab.layout->K) std::fill(first + (slab.layout->K - slab.k) * kWidth, out, 0.0f);
}

// The plain matrix product of a tile and a dequantized slab.
template <int kRows>
void MultiplyExpanded(const Slab& slab, const StagedTile& tile, Lookahead lookahead,
                      float* HWY_RESTRICT sums) {
  const float* a = reinterpret_cast<const float*>(tile.values);
  const float* w = reinterpret_cast<const float*>(slab.expanded);
  Floats dots[kRows][kVectors];
  ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA { dots[r][v] = hn::Zero(kF32); });
  for (const float* end = w + slab.depth * kWidth; w < end; a += kRows * kStep) {
    lookahead.Step();
    Unrolled<kStep>([&]<int i>() NBITS_LAMBDA {
      ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
        const Floats weights = hn::Load(kF32, w + i * kWidth + v * kLanes);
        dots[r][v] = hn::MulAdd(hn::Set(kF32, a[r * kStep + i]), weights, dots[r][v]);
      });
    });
    w += kStep * kWidth;
  }
  ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
    float* sum = sums + r * kWidth + v * kLanes;
    hn::Store(hn::Add(hn::Load(kF32, sum), dots[r][v]), kF32, sum);
  });
}

template <int kBits>
void AddMethods(Methods& methods) {
  // Half the registers accumulate in the direct kernel, which needs the rest to unpack, and three
  // quarters in the other.
  constexpr int kDirectRows = kRegisters / 2 / kVectors;
  constexpr int kExpandedRows = kRegisters * 3 / 4 / kVectors;
  methods.level0.push_back({.tile_rows = kDirectRows,
                            .max_group = kMaxGroup,
                            .value_bytes = sizeof(float),
                            .slab_depth = kPackedBytes * 8 / kBits / kWidth,
                            .stage = Stage<kBits, true>,
                            .multiply = ForEachHeight<kDirectRows>(
                                []<int kRows>() { return MultiplyDirect<kBits, kRows>; })});
  // Expanding costs as much as unpacking for three tiles does.
  methods.level0.push_back({.scope = {.least_rows = 3 * kDirectRows + 1},
                            .tile_rows = kExpandedRows,
                            .max_group = kMaxGroup,
                            .value_bytes = sizeof(float),
                            .slab_depth = kExpandedBytes / sizeof(float) / kWidth,
                            .expanded_bytes = kExpandedBytes,
                            .stage = Stage<kBits, false>,
                            .expand = Expand<kBits>,
                            .multiply = ForEachHeight<kExpandedRows>(
                                []<int kRows>() { return MultiplyExpanded<kRows>; })});
}

}  // namespace

void AddFloatKernels(Kernels& kernels) {
  Unrolled<3>([&]<int i>() { AddMethods<2 << i>(kernels.methods[i]); });
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
