// GatherBlockQuantized: dequantizes rows straight from the table into the output.

#include <algorithm>
#include <cstdlib>
#include <cstring>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimized/kernels/gather_kernels.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

// Returns one vector's worth of neighbouring codes, and reads no byte beyond them.
template <int kBits>
HWY_INLINE Ints LoadCodes(const uint8_t* from) {
  if constexpr (kBits == 8) {
    return hn::PromoteTo(kI32, hn::LoadU(hn::Rebind<uint8_t, decltype(kI32)>(), from));
  } else {
    // Each lane gets a copy of the word that holds its code, and shifts that down.
    const hn::CappedTag<uint32_t, 32 / kBits> part;
    using Word = hwy::UnsignedFromSize<hn::MaxLanes(part) * kBits / 8>;
    const Words copies = Assemble(kU32, [&](int i) NBITS_LAMBDA {
      const Word word = LoadElement<Word>({from, kLanes * kBits / 8}, i);
      return hn::BitCast(part, hn::Set(hn::Repartition<Word, decltype(part)>(), word));
    });
    const Words shifts =
        hn::And(hn::Mul(hn::Iota(kU32, 0), hn::Set(kU32, kBits)), hn::Set(kU32, 31));
    return hn::BitCast(kI32, hn::And(hn::Shr(copies, shifts), hn::Set(kU32, (1 << kBits) - 1)));
  }
}

template <ElementType kType>
HWY_INLINE Floats LoadScale(Bytes scales, int64_t index) {
  if constexpr (kType == ElementType::kFloat) {
    return hn::Set(kF32, LoadElement<float>(scales, index));
  } else {
    const hn::Rebind<uint16_t, decltype(kF32)> halves;
    return WidenFloat16(kF32, hn::Set(halves, LoadElement<uint16_t>(scales, index)));
  }
}

// The FP32 product of a 9-bit integer and a FLOAT16 is exact, so there is only one rounding. With
// kStream the stores bypass the cache.
template <int kBits, ElementType kType, bool kStream>
HWY_INLINE void DequantizeStep(const uint8_t* codes, Ints zero_point, Floats scale, uint8_t* out) {
  Unrolled<kStep / kLanes>([&]<int part>() NBITS_LAMBDA {
    const Ints centred = hn::Sub(LoadCodes<kBits>(codes + part * kLanes * kBits / 8), zero_point);
    const Floats value = hn::Mul(hn::ConvertTo(kF32, centred), scale);
    // No streaming store is narrower than 16 bytes.
    if constexpr (!kStream || kLanes * FloatBytes(kType) < 16) {
      StoreFloats(value, kType, out, part * kLanes);
    } else if constexpr (kType == ElementType::kFloat) {
      hn::Stream(value, kF32, reinterpret_cast<float*>(out) + part * kLanes);
    } else {
      const hn::Rebind<hwy::float16_t, decltype(kF32)> halves;
      hn::Stream(hn::DemoteTo(halves, value), halves,
                 reinterpret_cast<hwy::float16_t*>(out) + part * kLanes);
    }
  });
}

// `upcoming` is the next row that will be read, which the hardware has no way to guess.
template <int kBits, ElementType kType, bool kStream>
HWY_INLINE void DequantizeRow(const GatherProblem& p, int64_t blocks, int64_t row, int64_t upcoming,
                              uint8_t* HWY_RESTRICT out) {
  constexpr int kPerByte = 8 / kBits;
  constexpr int kSize = FloatBytes(kType);
  const int64_t length = p.row_length;
  const int64_t block_size = p.block_size;
  const uint8_t* codes = p.data.data() + row * (length / kPerByte);
  const int64_t ahead = (upcoming - row) * (length / kPerByte);
  const Bytes scales = p.scales.subspan(row * blocks * kSize);
  const uint8_t* zero_points =
      p.zero_points.empty() ? nullptr : p.zero_points.data() + row * CeilDiv(blocks, kPerByte);
  for (int64_t line = 0; line < blocks * kSize; line += 64) {
    hwy::Prefetch(p.scales.data() + upcoming * blocks * kSize + line);
  }
  if (zero_points) hwy::Prefetch(p.zero_points.data() + upcoming * CeilDiv(blocks, kPerByte));

  int64_t left = length;
  for (uint64_t block = 0; left > 0; ++block) {
    const int packed = zero_points ? zero_points[block / kPerByte] >> (block % kPerByte * kBits)
                                   : 1 << (kBits - 1);
    const Ints zero_point = hn::Set(kI32, packed & ((1 << kBits) - 1));
    const Floats scale = LoadScale<kType>(scales, block);
    int64_t count = std::min(left, block_size);
    left -= count;
    for (; count >= kStep; count -= kStep, codes += kStep / kPerByte, out += kStep * kSize) {
      hwy::Prefetch(codes + ahead);
      DequantizeStep<kBits, kType, kStream>(codes, zero_point, scale, out);
    }
    if (HWY_UNLIKELY(count > 0)) {
      uint8_t edge_codes[kStep] = {};
      uint8_t edge_out[kStep * kSize];
      std::memcpy(edge_codes, codes, count / kPerByte);
      DequantizeStep<kBits, kType, false>(edge_codes, zero_point, scale, edge_out);
      std::memcpy(out, edge_out, count * kSize);
    }
  }
}

// Returns the row of the table that output row `i` comes from, or -1 if its index is out of range.
HWY_INLINE int64_t SourceRow(const GatherProblem& p, int64_t i) {
  const int64_t position = p.rows_per_slice == 1 ? i : i / p.rows_per_slice;
  int64_t slice = p.index_type == ElementType::kInt32 ? LoadElement<int32_t>(p.indices, position)
                                                      : LoadElement<int64_t>(p.indices, position);
  if (slice < 0) slice += p.slices;
  return slice < 0 || slice >= p.slices ? -1 : (slice - position) * p.rows_per_slice + i;
}

template <int kBits, ElementType kType, bool kStream>
void GatherRows(const GatherProblem& p, int64_t begin, int64_t end, uint8_t* output) {
  const int64_t row_bytes = p.row_length * FloatBytes(kType);
  const int64_t blocks = p.blocks();
  int64_t row = SourceRow(p, begin);
  for (int64_t i = begin; i < end; ++i) {
    const int64_t next = i + 1 < end ? SourceRow(p, i + 1) : row;
    if (row < 0) {
      std::memset(output + i * row_bytes, 0, row_bytes);
    } else {
      DequantizeRow<kBits, kType, kStream>(p, blocks, row, next < 0 ? row : next,
                                           output + i * row_bytes);
    }
    row = next;
  }
}

// WidthIndex gives the position.
template <ElementType kType, bool kStream>
constexpr std::array kByWidth = {GatherRows<2, kType, kStream>, GatherRows<4, kType, kStream>,
                                 GatherRows<8, kType, kStream>};

template <bool kStream>
auto KernelFor(const GatherFormat& format) {
  switch (format.type) {
    case ElementType::kFloat:
      return kByWidth<ElementType::kFloat, kStream>[WidthIndex(format.bits)];
    case ElementType::kFloat16:
      return kByWidth<ElementType::kFloat16, kStream>[WidthIndex(format.bits)];
    default:
      std::abort();  // optimized/supported.h lets no other type through.
  }
}

void Gather(const GatherProblem& p, int64_t begin, int64_t end, bool uncached, uint8_t* output) {
  // Streaming stores need whole, aligned vectors.
  const auto misalignment =
      (reinterpret_cast<uintptr_t>(output) | p.row_length * FloatBytes(p.type)) %
      (kStep * FloatBytes(p.type));
  const bool stream = uncached && misalignment == 0;
  (stream ? KernelFor<true>(p) : KernelFor<false>(p))(p, begin, end, output);
  if (stream) hwy::FlushStream();
}

}  // namespace

void AddGatherKernels(Kernels& kernels) { kernels.gather = Gather; }

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
