// Into and out of panels: packing the weights, and writing finished sums to Y.

#include <algorithm>
#include <cstdlib>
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

// The next four are the ways to write a transposed chunk into four rows of a plane, as vector `v`
// of each row. kConsumedBytes is how much of each column the chunk has used, and kWrittenBytes is
// the size of those rows.

struct KeepWords {
  static constexpr int kConsumedBytes = 16;
  static constexpr int kWrittenBytes = 4 * kRowBytes;
  static HWY_INLINE void Store(const Chunk& chunk, int v, uint8_t* rows) {
    for (int i = 0; i < 4; ++i) StoreBytes(chunk[i], rows + i * kRowBytes + v * kVectorBytes);
  }
};

// A word holds two 16-bit values, and each gets half a row.
struct SplitHalves {
  static constexpr int kConsumedBytes = 16;
  static constexpr int kWrittenBytes = 4 * kRowBytes;
  static HWY_INLINE void Store(const Chunk& chunk, int v, uint8_t* rows) {
    const hn::Rebind<uint16_t, decltype(kU32)> halves;
    for (int i = 0; i < 4; ++i) {
      uint8_t* const to = rows + i * kRowBytes + v * kVectorBytes / 2;
      StoreBytes(hn::TruncateTo(halves, chunk[i]), to);
      StoreBytes(hn::TruncateTo(halves, hn::ShiftRight<16>(chunk[i])), to + kRowBytes / 2);
    }
  }
};

// A word is a FLOAT that the 16-bit kType holds exactly.
template <ElementType kType>
struct NarrowFloats {
  static constexpr int kConsumedBytes = 16;
  static constexpr int kWrittenBytes = 2 * kRowBytes;
  static HWY_INLINE void Store(const Chunk& chunk, int v, uint8_t* rows) {
    for (int i = 0; i < 4; ++i)
      StoreFloats(hn::BitCast(kF32, chunk[i]), kType, rows, i * kWidth + v * kLanes);
  }
};

// Three words hold 32 codes of 3 bits, which become four words of 4-bit codes.
struct WidenInt3 {
  static constexpr int kConsumedBytes = 12;
  static constexpr int kWrittenBytes = 4 * kRowBytes;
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
      Convert::Store(chunks[c], v, to + c * Convert::kWrittenBytes);
    });
  }
}

// The columns of one panel, in an operand that has `stride` bytes for each column.
struct Columns {
  Columns(Bytes operand, int64_t column_bytes, int64_t n, int64_t skipped_bytes = 0)
      : first(operand.data() + n * column_bytes + skipped_bytes),
        stride(column_bytes),
        length(column_bytes - skipped_bytes),
        count(std::min<int64_t>(kWidth, std::ssize(operand) / column_bytes - n)) {}

  const uint8_t* first;
  int64_t stride;
  int64_t length;  // There are this many bytes from `first` to the end of its column.
  int count;
};

template <class Convert>
void PackPlane(const Columns& columns, MutableBytes plane, Bytes upcoming) {
  constexpr int kRoundBytes = kChunks * Convert::kWrittenBytes;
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

// A gain needs the mean square of `code - zero point`. That is estimated as the sum of the mean
// squared distances of the codes and of the zero points from the middle of the codes' range.
HWY_INLINE Floats DistanceFromMiddle(Floats values, int bits) {
  return hn::Sub(values, hn::Set(kF32, static_cast<float>(1 << (bits - 1))));
}

// Returns the sum of the squared distances from the middle of the first `count` integers in each of
// `columns` words.
HWY_INLINE float SquaredDistances(const uint8_t* words, int columns, int count, int bits) {
  Floats squares = hn::Zero(kF32);
  for (int first = 0; first < columns; first += kLanes) {
    const auto present = hn::FirstN(kF32, columns - first);
    Ints rest = LoadAs(kI32, words + first * sizeof(uint32_t));
    for (int i = 0; i < count; ++i, rest = hn::ShiftRightSame(rest, bits)) {
      const Floats value = hn::ConvertTo(kF32, hn::And(rest, hn::Set(kI32, (1 << bits) - 1)));
      const Floats distance = hn::IfThenElseZero(present, DistanceFromMiddle(value, bits));
      squares = hn::MulAdd(distance, distance, squares);
    }
  }
  return hn::ReduceSum(kF32, squares);
}

// Returns the mean squared distance of a panel's codes from the middle. Reading them all would take
// as long as packing them, so it takes a few from each column, at different places along K. A
// sample can be too small by chance, so the result is at least what normally distributed weights
// give: a standard deviation of a fifth of the range.
float CodeVariance(const MatMulWeights& w, int64_t n, int columns) {
  const float least_deviation = static_cast<float>(1 << w.bits) / 5;
  const float least = least_deviation * least_deviation;
  // Eight codes fill whole bytes. Leaving out the last eight keeps a word inside the column.
  const int64_t places = w.K / 8 - 1;
  if (places < 1) return least;
  const int64_t stride = w.code_stride();
  uint8_t words[kRowBytes] = {};
  for (int column = 0; column < columns; ++column) {
    const int64_t at = (n + column) * stride + places * column / kWidth * w.bits;
    std::memcpy(words + column * sizeof(uint32_t), &w.codes[at], sizeof(uint32_t));
  }
  const int count = std::min(8, 32 / w.bits);
  return std::max(least, SquaredDistances(words, columns, count, w.bits) / (columns * count));
}

// This is like LoadFloats, but elements beyond the end of the array are zero.
HWY_INLINE Floats LoadWithin(ElementType type, Bytes array, int64_t index) {
  const int size = FloatBytes(type);
  return LoadFirst(type, &array[index * size],
                   std::min<int64_t>(kLanes, array.size() / size - index));
}

// Writes the gains of the panel at column `n`. It reads the operands, in which a column's blocks
// are neighbours, so each lane sums up one block.
template <ElementType kType>
void WriteGains(const MatMulWeights& w, const PanelLayout& layout, int64_t n, uint8_t* head) {
  const int64_t blocks = layout.blocks();
  const int columns = std::min<int64_t>(kWidth, w.N - n);
  const bool floating = w.zero_points == ZeroPoints::kFloating;
  float mean_square = CodeVariance(w, n, columns);
  if (w.zero_points == ZeroPoints::kPacked) {
    // These cannot stray far, so those of the first block stand for all.
    mean_square += SquaredDistances(head + layout.zero_points_offset, columns, 1, w.bits) / columns;
  }
  const Floats variance = hn::Set(kF32, mean_square);
  // The usual panel needs no care: it is whole, and a vector that starts in it ends in `scales`.
  const bool usual = !floating && (n + kWidth) * blocks + kLanes <= w.N * blocks;
  for (int64_t first = 0; first < blocks; first += kLanes) {
    int64_t at = n * blocks + first;
    Floats gains = hn::Zero(kF32);
    if (usual) {
      Floats squares[2] = {gains, gains};
      Unrolled<kWidth>([&]<int column>() NBITS_LAMBDA {
        const Floats scale = LoadFloats(kType, w.scales.data(), at);
        squares[column % 2] = hn::MulAdd(scale, scale, squares[column % 2]);
        at += blocks;
      });
      gains = hn::Mul(hn::Add(squares[0], squares[1]), variance);
    } else {
      for (int column = 0; column < columns; ++column, at += blocks) {
        const Floats scale = LoadWithin(kType, w.scales, at);
        const Floats distance =
            floating ? DistanceFromMiddle(LoadWithin(kType, w.zero_point_bytes, at), w.bits)
                     : hn::Zero(kF32);
        gains = hn::MulAdd(hn::Mul(scale, scale), hn::MulAdd(distance, distance, variance), gains);
      }
    }
    // The lanes beyond the last block have read the next column.
    gains = hn::IfThenElseZero(hn::FirstN(kF32, std::min<int64_t>(kLanes, blocks - first)), gains);
    gains = hn::Add(gains, hn::Set(kF32, kLeastGain));
    StoreFloats(gains, kGainType, head + layout.gains_offset, first);
  }
}

template <ElementType kType>
bool HoldsExactly(Bytes floats) {
  for (int64_t i = 0; i * sizeof(float) < floats.size(); i += kLanes) {
    const Floats values = LoadWithin(ElementType::kFloat, floats, i);
    uint8_t narrow[kVectorBytes];
    StoreFloats(values, kType, narrow, 0);
    const Floats restored = LoadFloats(kType, narrow, 0);
    if (!hn::AllTrue(kU32, hn::Eq(hn::BitCast(kU32, restored), hn::BitCast(kU32, values))))
      return false;
  }
  return true;
}

ElementType NarrowestType(Bytes floats) {
  using enum ElementType;
  if (HoldsExactly<kBfloat16>(floats)) return kBfloat16;
  return HoldsExactly<kFloat16>(floats) ? kFloat16 : kFloat;
}

void PackHead(const MatMulWeights& w, const PanelLayout& layout, int64_t n, uint8_t* head) {
  const auto pack = [&](auto plane, Bytes operand, int64_t stride, int64_t begin, int64_t end) {
    plane(Columns(operand, stride, n), {head + begin, head + end},
          PanelSource(operand, stride, n + kWidth, kWidth));
  };
  const auto words = PackPlane<KeepWords>;
  const auto floats = FloatBytes(w.type) == 4 ? words : PackPlane<SplitHalves>;
  const auto narrowed = layout.scale_type == ElementType::kFloat16
                            ? PackPlane<NarrowFloats<ElementType::kFloat16>>
                            : PackPlane<NarrowFloats<ElementType::kBfloat16>>;
  pack(layout.scale_type == w.type ? floats : narrowed, w.scales, w.scale_stride(), 0,
       layout.zero_points_offset);
  if (w.zero_points != ZeroPoints::kAbsent) {
    pack(w.zero_points == ZeroPoints::kFloating ? floats : words, w.zero_point_bytes,
         w.zero_point_stride(), layout.zero_points_offset, layout.gains_offset);
  }
  if (layout.gains_offset == layout.head_bytes) return;
  switch (w.type) {
    case ElementType::kFloat:
      return WriteGains<ElementType::kFloat>(w, layout, n, head);
    case ElementType::kFloat16:
      return WriteGains<ElementType::kFloat16>(w, layout, n, head);
    case ElementType::kBfloat16:
      return WriteGains<ElementType::kBfloat16>(w, layout, n, head);
    default:
      std::abort();  // optimized/supported.h lets no other type through.
  }
}

void PackCodes(const MatMulWeights& w, int64_t n, int64_t k, MutableBytes codes, Bytes upcoming) {
  const Columns from(w.codes, w.code_stride(), n, k * w.bits / 8);
  (w.bits == 3 ? PackPlane<WidenInt3> : PackPlane<KeepWords>)(from, codes, upcoming);
}

void Finish(const MatMulFormat& format, const float* sums, int rows, int columns,
            const uint8_t* bias, uint8_t* y) {
  const ElementType type = format.type;
  const int size = FloatBytes(type);
  const int64_t stride = format.N * size;
  for (int first = 0; first < columns; first += kLanes) {
    const int count = std::min(kLanes, columns - first);
    const Floats addend = bias ? LoadFirst(type, bias + first * size, count) : NoBias();
    for (int row = 0; row < rows; ++row) {
      const Floats sum = hn::Add(hn::Load(kF32, sums + row * kWidth + first), addend);
      StoreFirst(sum, type, y + row * stride + first * size, count);
    }
  }
}

}  // namespace

void AddPanelKernels(Kernels& kernels) {
  kernels.target = HWY_TARGET;
  kernels.panel_width = kWidth;
  kernels.narrowest_type = NarrowestType;
  kernels.pack_head = PackHead;
  kernels.pack_codes = PackCodes;
  kernels.finish = Finish;
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
