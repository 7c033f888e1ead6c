// MatMulNBits for a BFLOAT16 A at level 0, in dot products of BFLOAT16 pairs. On AMD one of those
// does twice the work of an FP32 instruction.
//
// Nothing is rounded that FP32 would not round. `code - zero point` has at most eight significant
// bits, so it is exact in BFLOAT16. The products are exact too, and are summed and scaled in FP32.

#include <algorithm>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimized/kernels/bfloat16_kernels.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/floats-inl.h"

#if HWY_TARGET == HWY_AVX3_DL
HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

constexpr int kValueBytes = 2;
constexpr int kPairsPerStep = kStep / 2;

// Adds the two products in each lane to `sum`. Highway has this only in a target of its own.
HWY_INLINE Floats AddPairs(Floats sum, Words a, Words b) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}

// Stages one row. The instruction takes subnormal operands and sums as zero. There are none if
// every activation is a multiple of 2^-126, as it is from 2^-119 on. A smaller one is staged as
// NaN, so that the review rejects its row.
void Stage(const PanelLayout& layout, int group_length, const uint8_t* a, int row,
           const StagedTile& tile) {
  constexpr uint16_t kLeastSafe = (127 - 119) << 7;
  constexpr uint16_t kNan = 0x7fc0;
  const hn::FixedTag<uint16_t, kStep> step;
  const int64_t K = layout.K;
  const int64_t stride = tile.rows * kStep * kValueBytes;
  uint8_t* out = tile.values + row * kStep * kValueBytes;
  for (int64_t k = 0, depth = RoundUp(K, group_length); k < depth; k += kStep, out += stride) {
    const auto values = hn::LoadN(step, reinterpret_cast<const uint16_t*>(a) + k,
                                  std::clamp<int64_t>(K - k, 0, kStep));
    // Subtracting 1 makes a zero the largest.
    const auto below = hn::Sub(hn::And(values, hn::Set(step, 0x7fff)), hn::Set(step, 1));
    const auto tiny = hn::Lt(below, hn::Set(step, kLeastSafe - 1));
    StoreBytes(hn::IfThenElse(tiny, hn::Set(step, kNan), values), out);
  }
}

// This is Method::expand. It writes centred codes [pair of rows][kWidth][2].
template <int kBits>
void Expand(const Slab& slab) {
  SlabReader<kBits> reader(slab);
  uint8_t* out = slab.expanded;
  for (int64_t k = slab.k, end = k + slab.depth; k < end; k += kStep, reader.NextStep()) {
    Floats scales[kVectors];
    Floats zero_points[kVectors];
    reader.LoadBlock(k, scales, zero_points);
    Unrolled<kPairsPerStep>([&]<int pair>() NBITS_LAMBDA {
      for (int v = 0; v < kVectors; ++v, out += kVectorBytes) {
        // The low half of such a float is zero, and the high half is its BFLOAT16.
        const Words first = hn::BitCast(kU32, CentredCodes<2 * pair>(reader, v, zero_points[v]));
        const Words second =
            hn::BitCast(kU32, CentredCodes<2 * pair + 1>(reader, v, zero_points[v]));
        StoreBytes(hn::Or(hn::ShiftRight<16>(first), second), out);
      }
    });
  }
}

// This is Method::multiply.
template <int kRows>
void Multiply(const Slab& slab, const StagedTile& tile, Lookahead lookahead,
              float* HWY_RESTRICT sums, const Shortcuts&) {
  const SlabReader<4> reader(slab);  // It reads only scales, so any width of code will do.
  const uint8_t* a = tile.ValuesFor(slab, kValueBytes);
  const uint8_t* w = slab.expanded;
  const int length = slab.group_length;
  for (int64_t k = slab.k, end = k + slab.depth; k < end; k += length) {
    Floats dots[kRows][kVectors];
    ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA { dots[r][v] = hn::Zero(kF32); });
    for (int step = 0; step < length; step += kStep, a += kRows * kStep * kValueBytes) {
      lookahead.Step();
      Unrolled<kPairsPerStep>([&]<int pair>() NBITS_LAMBDA {
        Words weights[kVectors];
        for (int v = 0; v < kVectors; ++v) weights[v] = LoadAs(kU32, w + v * kVectorBytes);
        Unrolled<kRows>([&]<int r>() NBITS_LAMBDA {
          const Bytes of_row(a + r * kStep * kValueBytes, kStep * kValueBytes);
          const Words values = hn::Set(kU32, LoadElement<uint32_t>(of_row, pair));
          for (int v = 0; v < kVectors; ++v) dots[r][v] = AddPairs(dots[r][v], values, weights[v]);
        });
        w += kRowBytes;
      });
    }
    Floats scales[kVectors];
    reader.LoadScales(k, scales);
    ForEachAccumulator<kRows>([&](int r, int v) NBITS_LAMBDA {
      AddToSums(dots[r][v], scales[v], sums + r * kWidth + v * kLanes);
    });
  }
}

bool IsBfloat16(const MatMulFormat& format, int64_t) {
  return format.type == ElementType::kBfloat16;
}

}  // namespace

void AddBfloat16Kernels(Kernels& kernels) {
  // Two of the instructions start in each cycle and take six, so twelve accumulators are the least.
  constexpr int kRows = 10;
  // Expanding costs as much as four rows, and each row saves a third of the time of three digits.
  constexpr Scope kScope = {.least_rows = 9, .floating_zero_points = false, .accepts = IsBfloat16};
  ForEachCodeWidth(kernels, [&]<int kBits>(Methods& methods) {
    methods.level0.push_back(
        {.scope = kScope,
         .safeguard = Safeguard::kOverflow,
         .tile_rows = kRows,
         .max_group_length = kMaxGroupLength,
         .value_bytes = kValueBytes,
         .slab_depth = kExpandedBytes / kValueBytes / kWidth,
         .expanded_bytes = kExpandedBytes,
         .stage = StageEachRow<Stage>,
         .expand = Expand<kBits>,
         .multiply = ForEachHeight<kRows>([]<int kHeight>() { return Multiply<kHeight>; })});
  });
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
