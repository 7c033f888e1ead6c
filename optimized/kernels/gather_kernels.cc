// GatherBlockQuantized: dequantizes rows straight from the table into the output.
//
// A code, less its zero point, has at most 9 significant bits. Its FP32 product with a 16-bit scale
// is therefore exact, and every element is rounded once.

#include <algorithm>
#include <cstdlib>
#include <cstring>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimized/kernels/gather_kernels.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/gather_codes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

using enum ElementType;

// A step's elements take no more than this in any operand, or in the output.
constexpr int kStepBytes = kStep * sizeof(float);

template <ElementType kType>
HWY_INLINE Floats BroadcastScale(const uint8_t* scale) {
  if constexpr (kType == kFloat) return hn::Set(kF32, LoadElement<float>({scale, 4}, 0));
  const uint16_t bits = LoadElement<uint16_t>({scale, 2}, 0);
  if constexpr (kType == kBfloat16) return hn::BitCast(kF32, hn::Set(kU32, uint32_t{bits} << 16));
  return WidenFloat16(kF32, hn::Set(hn::Rebind<uint16_t, decltype(kF32)>(), bits));
}

// Stores a vector without fetching its cache line. `to` is aligned to the size of the store.
template <ElementType kType>
HWY_INLINE void StreamFloats(Floats value, uint8_t* to) {
  if constexpr (kType == kFloat) {
    hn::Stream(value, kF32, reinterpret_cast<float*>(to));
  } else if constexpr (kLanes * FloatBytes(kType) < 16) {
    StoreFloats(value, kType, to, 0);  // No streaming store is narrower than 16 bytes.
  } else {
    using Half = std::conditional_t<kType == kFloat16, hwy::float16_t, hwy::bfloat16_t>;
    const hn::Rebind<uint16_t, decltype(kF32)> halves;
    hn::Stream(hn::BitCast(halves, hn::DemoteTo(hn::Rebind<Half, decltype(kF32)>(), value)), halves,
               reinterpret_cast<uint16_t*>(to));
  }
}

// Returns where a whole step can be read that starts at `from`, inside `operand`. Near the end of
// the operand that is a copy in `edge`.
HWY_INLINE const uint8_t* Readable(Bytes operand, const uint8_t* from, uint8_t* edge) {
  const int64_t left = operand.data() + operand.size() - from;
  if (HWY_LIKELY(left >= kStepBytes)) return from;
  std::memset(edge, 0, kStepBytes);
  std::memcpy(edge, from, left);
  return edge;
}

// Dequantizes the rows of one call. With `stream` the stores bypass the cache, and each row is a
// whole number of steps.
template <class Codes, ElementType kType>
struct Rows {
  static constexpr int kPerByte = 8 / Codes::kBits;
  static constexpr int kSize = FloatBytes(kType);

  // This is a copy, so that the compiler knows that no store to the output changes it.
  const GatherTable table;
  const uint8_t* output_end;
  bool stream;

  static bool IsOdd(int64_t index) { return Codes::kBits == 4 && index % 2 != 0; }
  static const uint8_t* ByteOf(Bytes packed, uint64_t index) {
    return packed.data() + index / kPerByte;
  }

  // Writes one step. zero_point(i) and scale(i) return those of the vector at element i.
  template <class ZeroPoint, class Scale>
  static HWY_INLINE void Step(const uint8_t* codes, bool odd, const ZeroPoint& zero_point,
                              const Scale& scale, bool streamed, uint8_t* out) {
    Floats values[kStep / kLanes];
    Unrolled<kStep / kLanes>([&]<int part>() NBITS_LAMBDA {
      constexpr int kFirst = part * kLanes;
      const auto code = Codes::Load(codes + kFirst / kPerByte, odd);
      if constexpr (Codes::kInteger) {
        values[part] =
            hn::Mul(hn::ConvertTo(kF32, hn::Sub(code, zero_point(kFirst))), scale(kFirst));
      } else {
        values[part] = hn::Mul(code, scale(kFirst));
      }
    });
    Unrolled<kStep / kLanes>([&]<int part>() NBITS_LAMBDA {
      uint8_t* const to = out + part * kLanes * kSize;
      streamed ? StreamFloats<kType>(values[part], to) : StoreFloats(values[part], kType, to, 0);
    });
  }

  // Writes the last `count` elements of a row, which are less than a step. Where there is room it
  // writes a whole step, and the next row overwrites the excess.
  template <class ZeroPoint, class Scale>
  HWY_INLINE void LastStep(const uint8_t* codes, bool odd, const ZeroPoint& zero_point,
                           const Scale& scale, int64_t count, uint8_t* out) const {
    uint8_t edge_codes[kStepBytes];
    uint8_t edge_out[kStepBytes];
    const bool room = output_end - out >= kStep * kSize;
    Step(Readable(table.codes, codes, edge_codes), odd, zero_point, scale, false,
         room ? out : edge_out);
    if (!room) std::memcpy(out, edge_out, count * kSize);
  }

  // Writes a row whose blocks are whole steps, apart from the last. `next` is the row that will be
  // read after it, which the hardware has no way to guess.
  template <bool kOdd, bool kStream>
  HWY_INLINE void InBlocks(const Place& row, const Place& next, int64_t blocks,
                           uint8_t* HWY_RESTRICT out) const {
    for (int64_t line = 0; line < blocks * kSize; line += 64) {
      hwy::Prefetch(table.scales.data() + next.scale * kSize + line);
    }
    if (!table.zero_points.empty()) hwy::Prefetch(ByteOf(table.zero_points, next.zero_point));
    const uint8_t* codes = ByteOf(table.codes, row.code);
    const int64_t ahead = ByteOf(table.codes, next.code) - codes;
    const uint8_t* scales = table.scales.data() + row.scale * kSize;
    int64_t zero_point_index = row.zero_point;
    for (int64_t left = table.row_length; left > 0; scales += kSize, ++zero_point_index) {
      Ints zero_points = hn::Set(kI32, table.default_zero_point);
      if constexpr (Codes::kInteger) {
        if (!table.zero_points.empty()) {
          zero_points = hn::Set(kI32, Codes::LoadOne(table.zero_points.data(), zero_point_index));
        }
      }
      const Floats block_scale = BroadcastScale<kType>(scales);
      const auto zero_point = [&](int) NBITS_LAMBDA { return zero_points; };
      const auto scale = [&](int) NBITS_LAMBDA { return block_scale; };
      int64_t count = std::min(left, table.block_size);
      left -= count;
      for (; count >= kStep; count -= kStep, codes += kStep / kPerByte, out += kStep * kSize) {
        hwy::Prefetch(codes + ahead);
        Step(codes, kOdd, zero_point, scale, kStream, out);
      }
      if (!kStream && HWY_UNLIKELY(count > 0)) {
        return LastStep(codes, kOdd, zero_point, scale, count, out);
      }
    }
  }

  // Writes a row in which each element has a scale and a zero point of its own.
  HWY_INLINE void ByElement(const Place& row, const Place& next, uint8_t* HWY_RESTRICT out) const {
    const bool has_zero_points = Codes::kInteger && !table.zero_points.empty();
    const uint8_t* codes = ByteOf(table.codes, row.code);
    const uint8_t* scales = table.scales.data() + row.scale * kSize;
    const uint8_t* zero_points =
        has_zero_points ? ByteOf(table.zero_points, row.zero_point) : codes;
    const int64_t codes_ahead = ByteOf(table.codes, next.code) - codes;
    const int64_t scales_ahead = (next.scale - row.scale) * kSize;
    const bool odd = IsOdd(row.code);
    const bool odd_zero_points = IsOdd(row.zero_point);
    const auto scale = [&](int i) NBITS_LAMBDA { return LoadFloats(kType, scales, i); };
    const auto zero_point = [&](int i) NBITS_LAMBDA {
      if constexpr (Codes::kInteger) {
        if (has_zero_points) return Codes::Load(zero_points + i / kPerByte, odd_zero_points);
      }
      return hn::Set(kI32, table.default_zero_point);
    };
    int64_t left = table.row_length;
    for (; left >= kStep; left -= kStep, out += kStep * kSize) {
      hwy::Prefetch(codes + codes_ahead);
      hwy::Prefetch(scales + scales_ahead);
      Step(codes, odd, zero_point, scale, stream, out);
      codes += kStep / kPerByte;
      zero_points += kStep / kPerByte;
      scales += kStep * kSize;
    }
    if (left == 0) return;
    uint8_t edge_scales[kStepBytes];
    uint8_t edge_zero_points[kStepBytes];
    scales = Readable(table.scales, scales, edge_scales);
    if (has_zero_points) zero_points = Readable(table.zero_points, zero_points, edge_zero_points);
    LastStep(codes, odd, zero_point, scale, left, out);
  }

  static void Write(const GatherTable& table, std::span<const Place> places, bool stream,
                    MutableBytes output) {
    const Rows rows = {table, output.data() + output.size(), stream};
    const int64_t row_bytes = table.row_length * kSize;
    const int64_t blocks = CeilDiv(table.row_length, table.block_size);
    uint8_t* out = output.data();
    for (size_t i = 0; i < places.size(); ++i, out += row_bytes) {
      const Place& row = places[i];
      const Place& next = i + 1 < places.size() && places[i + 1].exists() ? places[i + 1] : row;
      if (!row.exists()) {
        std::memset(out, 0, row_bytes);
      } else if (Codes::kBits != 2 && rows.table.block_size == 1) {
        rows.ByElement(row, next, out);
      } else if (IsOdd(row.code)) {
        rows.template InBlocks</*kOdd=*/true, /*kStream=*/false>(row, next, blocks, out);
      } else if (stream) {
        rows.template InBlocks</*kOdd=*/false, /*kStream=*/true>(row, next, blocks, out);
      } else {
        rows.template InBlocks</*kOdd=*/false, /*kStream=*/false>(row, next, blocks, out);
      }
    }
  }
};

// optimized/supported.h lets no other types through than those that these two name.

template <class Codes>
auto WriterFor(ElementType type) {
  switch (type) {
    case kFloat:
      return Rows<Codes, kFloat>::Write;
    case kFloat16:
      return Rows<Codes, kFloat16>::Write;
    case kBfloat16:
      return Rows<Codes, kBfloat16>::Write;
    default:
      std::abort();
  }
}

auto WriterFor(const GatherTable& table) {
  switch (table.data_type) {
    case kUint8:
    case kUint4:
      if (table.bits == 2) return WriterFor<IntegerCodes<2>>(table.type);
      if (table.bits == 4) return WriterFor<IntegerCodes<4>>(table.type);
      return WriterFor<IntegerCodes<8>>(table.type);
    case kInt4:
      return WriterFor<IntegerCodes<4, /*kSigned=*/true>>(table.type);
    case kFloat4E2M1:
      return WriterFor<Float4Codes>(table.type);
    case kFloat8E4M3Fn:
      return WriterFor<Float8Codes<kFloat8E4M3Fn>>(table.type);
    case kFloat8E4M3Fnuz:
      return WriterFor<Float8Codes<kFloat8E4M3Fnuz>>(table.type);
    case kFloat8E5M2:
      return WriterFor<Float8Codes<kFloat8E5M2>>(table.type);
    case kFloat8E5M2Fnuz:
      return WriterFor<Float8Codes<kFloat8E5M2Fnuz>>(table.type);
    default:
      std::abort();
  }
}

void Gather(const GatherTable& table, std::span<const Place> rows, bool uncached,
            MutableBytes output) {
  // Streaming stores need whole, aligned vectors.
  const int size = FloatBytes(table.type);
  const auto misalignment =
      (reinterpret_cast<uintptr_t>(output.data()) | table.row_length * size) % (kStep * size);
  const bool stream = uncached && misalignment == 0;
  WriterFor(table)(table, rows, stream, output);
  if (stream) hwy::FlushStream();
}

}  // namespace

void AddGatherKernels(Kernels& kernels) { kernels.gather = Gather; }

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
