// Into and out of panels: packing the weights, and writing finished sums to Y.

#include <algorithm>
#include <cstring>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimized/kernels/panel_kernels.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

// The unit of transposition is a chunk: 16 bytes of each of a vector's columns.
constexpr int kChunkBytes = 16;
using Chunk = Words[4];

// A round packs a cache line of each column.
constexpr int kLineBytes = 64;
constexpr int kChunks = kLineBytes / kChunkBytes;
constexpr int kRoundBytes = kWidth * kLineBytes;

// Transposes the 4 x 4 words in each 128-bit part.
HWY_INLINE void TransposeParts(Chunk& chunk) {
  const hn::Repartition<uint64_t, decltype(kU32)> u64;
  const auto low01 = hn::BitCast(u64, hn::InterleaveLower(kU32, chunk[0], chunk[1]));
  const auto low23 = hn::BitCast(u64, hn::InterleaveLower(kU32, chunk[2], chunk[3]));
  const auto high01 = hn::BitCast(u64, hn::InterleaveUpper(kU32, chunk[0], chunk[1]));
  const auto high23 = hn::BitCast(u64, hn::InterleaveUpper(kU32, chunk[2], chunk[3]));
  chunk[0] = hn::BitCast(kU32, hn::InterleaveLower(u64, low01, low23));
  chunk[1] = hn::BitCast(kU32, hn::InterleaveUpper(u64, low01, low23));
  chunk[2] = hn::BitCast(kU32, hn::InterleaveLower(u64, high01, high23));
  chunk[3] = hn::BitCast(kU32, hn::InterleaveUpper(u64, high01, high23));
}

// The ways to write a transposed chunk into four rows of a plane, as vector `v` of each.

struct KeepWords {
  static constexpr int kConsumedBytes = 16;
  static HWY_INLINE void Store(const Chunk& chunk, int v, uint8_t* rows) {
    for (int i = 0; i < 4; ++i) StoreBytes(chunk[i], rows + i * kRowBytes + v * kVectorBytes);
  }
};

// A word holds two 16-bit values, and each gets half a row.
struct SplitHalves {
  static constexpr int kConsumedBytes = 16;
  static HWY_INLINE void Store(const Chunk& chunk, int v, uint8_t* rows) {
    const hn::Rebind<uint16_t, decltype(kU32)> halves;
    for (int i = 0; i < 4; ++i) {
      uint8_t* const to = rows + i * kRowBytes + v * kVectorBytes / 2;
      StoreBytes(hn::TruncateTo(halves, chunk[i]), to);
      StoreBytes(hn::TruncateTo(halves, hn::ShiftRight<16>(chunk[i])), to + kRowBytes / 2);
    }
  }
};

// Three words hold 32 codes of 3 bits, which become four words of 4-bit codes.
struct WidenInt3 {
  static constexpr int kConsumedBytes = 12;
  static HWY_INLINE void Store(const Chunk& w, int v, uint8_t* rows) {
    KeepWords::Store(
        {Spread(w[0]), Spread(hn::Or(hn::ShiftRight<24>(w[0]), hn::ShiftLeft<8>(w[1]))),
         Spread(hn::Or(hn::ShiftRight<16>(w[1]), hn::ShiftLeft<16>(w[2]))),
         Spread(hn::ShiftRight<8>(w[2]))},
        v, rows);
  }

  // Moves apart the halves of the low 24 bits, then their halves, then theirs.
  static HWY_INLINE Words Spread(Words w) {
    const auto keep = [](Words x, uint32_t mask)
                          NBITS_LAMBDA { return hn::And(x, hn::Set(kU32, mask)); };
    w = hn::Or(keep(w, 0x00000fff), keep(hn::ShiftLeft<4>(w), 0x0fff0000));
    w = hn::Or(keep(w, 0x003f003f), keep(hn::ShiftLeft<2>(w), 0x3f003f00));
    return hn::Add(w, keep(w, 0x38383838));
  }
};

// Loading each 128-bit part of a vector from its own column does the half of the transpose that
// would cross parts. A line is used up at once, since in B the columns are often a power of two
// apart and evict each other from L1.
template <class Convert>
HWY_INLINE void PackRound(const uint8_t* from, int64_t stride, uint8_t* to, Lookahead& lookahead) {
  for (int v = 0; v < kVectors; ++v, from += kLanes * stride) {
    Chunk chunks[kChunks];
    Unrolled<4 * kChunks>([&]<int index>() NBITS_LAMBDA {
      constexpr int kColumn = index / kChunks;
      constexpr int kChunk = index % kChunks;
      if constexpr (kChunk == 0) lookahead.Step();
      chunks[kChunk][kColumn] = Assemble(kU32, [&](int part) NBITS_LAMBDA {
        return LoadAs(hn::Full128<uint32_t>(),
                      from + (part * 4 + kColumn) * stride + kChunk * Convert::kConsumedBytes);
      });
    });
    Unrolled<kChunks>([&]<int c>() NBITS_LAMBDA {
      TransposeParts(chunks[c]);
      Convert::Store(chunks[c], v, to + c * 4 * kRowBytes);
    });
  }
}

// Part of an operand that has `stride` bytes for each column.
struct Columns {
  Columns(Bytes operand, int64_t column_bytes, int64_t n, int64_t skipped_bytes = 0)
      : first(operand.data() + n * column_bytes + skipped_bytes),
        stride(column_bytes),
        length(column_bytes - skipped_bytes),
        count(std::min<int64_t>(kWidth, std::ssize(operand) / column_bytes - n)) {}

  const uint8_t* first;
  int64_t stride;
  int64_t length;  // From `first` to the end of its column.
  int count;
};

template <class Convert>
void PackPlane(const Columns& columns, MutableBytes plane, Bytes upcoming) {
  const int64_t size = std::ssize(plane);
  Lookahead lookahead(upcoming, CeilDiv(size, kRoundBytes) * kVectors * 4);
  HWY_ALIGN uint8_t edge_lines[kWidth][kLineBytes];
  HWY_ALIGN uint8_t edge_rows[kRoundBytes];
  for (int64_t read = 0, written = 0; written < size;
       read += kChunks * Convert::kConsumedBytes, written += kRoundBytes) {
    const uint8_t* from = columns.first + read;
    int64_t stride = columns.stride;
    if (columns.count < kWidth || read + kLineBytes > columns.length) {
      std::memset(edge_lines, 0, sizeof(edge_lines));
      for (int i = 0; i < columns.count; ++i) {
        std::memcpy(edge_lines[i], from + i * stride,
                    std::min<int64_t>(kLineBytes, columns.length - read));
      }
      from = edge_lines[0];
      stride = kLineBytes;
    }
    const bool whole = written + kRoundBytes <= size;
    PackRound<Convert>(from, stride, whole ? &plane[written] : edge_rows, lookahead);
    if (!whole) std::memcpy(&plane[written], edge_rows, size - written);
  }
}

void PackHead(const MatMulWeights& w, const PanelLayout& layout, int64_t n, uint8_t* head) {
  const auto pack = [&](auto plane, Bytes operand, int64_t stride, int64_t begin, int64_t end) {
    plane(Columns(operand, stride, n), {head + begin, head + end},
          PanelSource(operand, stride, n + kWidth, kWidth));
  };
  const auto words = PackPlane<KeepWords>;
  const auto floats = FloatBytes(w.type) == 4 ? words : PackPlane<SplitHalves>;
  pack(floats, w.scales, w.scale_stride(), 0, layout.zero_points_offset);
  if (w.zero_points == ZeroPoints::kAbsent) return;
  pack(w.zero_points == ZeroPoints::kFloating ? floats : words, w.zero_point_bytes,
       w.zero_point_stride(), layout.zero_points_offset, layout.head_bytes);
}

void PackCodes(const MatMulWeights& w, int64_t n, int64_t k, MutableBytes codes, Bytes upcoming) {
  const Columns from(w.codes, w.code_stride(), n, k * w.bits / 8);
  (w.bits == 3 ? PackPlane<WidenInt3> : PackPlane<KeepWords>)(from, codes, upcoming);
}

HWY_INLINE void FinishRow(ElementType type, const float* sums, const uint8_t* bias, uint8_t* y) {
  for (int i = 0; i < kWidth; i += kLanes) {
    const Floats sum = hn::Load(kF32, sums + i);
    StoreFloats(bias ? hn::Add(sum, LoadFloats(type, bias, i)) : sum, type, y, i);
  }
}

void Finish(const MatMulFormat& format, const float* sums, int rows, int columns,
            const uint8_t* bias, uint8_t* y) {
  const ElementType type = format.type;
  const int64_t stride = format.N * FloatBytes(type);
  if (columns == kWidth) {
    for (int row = 0; row < rows; ++row)
      FinishRow(type, sums + row * kWidth, bias, y + row * stride);
    return;
  }
  const int bytes = columns * FloatBytes(type);
  HWY_ALIGN uint8_t edge_bias[kWidth * sizeof(float)] = {};
  HWY_ALIGN uint8_t edge_y[kWidth * sizeof(float)];
  if (bias) std::memcpy(edge_bias, bias, bytes);
  for (int row = 0; row < rows; ++row) {
    FinishRow(type, sums + row * kWidth, edge_bias, edge_y);
    std::memcpy(y + row * stride, edge_y, bytes);
  }
}

}  // namespace

void AddPanelKernels(Kernels& kernels) {
  kernels.target = HWY_TARGET;
  kernels.panel_width = kWidth;
  kernels.pack_head = PackHead;
  kernels.pack_codes = PackCodes;
  kernels.finish = Finish;
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
