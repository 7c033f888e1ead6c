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

// The unit of transposition: 16 bytes of each column of a panel.
constexpr int kChunkBytes = 16;
using Chunk = Words[4][kVectors];  // [word][vector]

// A cache line of each column is copied here first. In B they are often a power of two apart, and
// would evict each other from L1 between one chunk and the next.
constexpr int kLineBytes = 64;
using Lines = uint8_t[kWidth][kLineBytes];

// Loading each 128-bit part of a vector from its own column does the half of the transpose that
// would cross parts. What is left is a 4 x 4 transpose within each part.
HWY_INLINE void LoadTransposed(const Lines& lines, int offset, Chunk& chunk) {
  const hn::Repartition<uint64_t, decltype(kU32)> u64;
  Unrolled<kVectors>([&]<int v>() NBITS_LAMBDA {
    Words in[4];
    Unrolled<4>([&]<int i>() NBITS_LAMBDA {
      in[i] = Assemble(kU32, [&](int part) NBITS_LAMBDA {
        return LoadAs(hn::Full128<uint32_t>(), &lines[v * kLanes + part * 4 + i][offset]);
      });
    });
    const auto low01 = hn::BitCast(u64, hn::InterleaveLower(kU32, in[0], in[1]));
    const auto low23 = hn::BitCast(u64, hn::InterleaveLower(kU32, in[2], in[3]));
    const auto high01 = hn::BitCast(u64, hn::InterleaveUpper(kU32, in[0], in[1]));
    const auto high23 = hn::BitCast(u64, hn::InterleaveUpper(kU32, in[2], in[3]));
    chunk[0][v] = hn::BitCast(kU32, hn::InterleaveLower(u64, low01, low23));
    chunk[1][v] = hn::BitCast(kU32, hn::InterleaveUpper(u64, low01, low23));
    chunk[2][v] = hn::BitCast(kU32, hn::InterleaveLower(u64, high01, high23));
    chunk[3][v] = hn::BitCast(kU32, hn::InterleaveUpper(u64, high01, high23));
  });
}

// The ways to turn a chunk into its 16 * kWidth bytes of a plane.

struct KeepWords {
  static constexpr int kConsumedBytes = 16;
  static HWY_INLINE void Apply(Chunk&) {}
};

// A word holds two 16-bit values, and each gets a row of its own.
struct SplitHalves {
  static constexpr int kConsumedBytes = 16;
  static HWY_INLINE void Apply(Chunk& chunk) {
    for (auto& row : chunk) {
      const auto left = hn::BitCast(kU16, row[0]);
      const auto right = hn::BitCast(kU16, row[1]);
      row[0] = hn::BitCast(kU32, hn::ConcatEven(kU16, right, left));
      row[1] = hn::BitCast(kU32, hn::ConcatOdd(kU16, right, left));
    }
  }
};

// Three words hold 32 codes of 3 bits, which become four words of 4-bit codes.
struct WidenInt3 {
  static constexpr int kConsumedBytes = 12;
  static HWY_INLINE void Apply(Chunk& chunk) {
    for (int v = 0; v < kVectors; ++v) {
      const Words w0 = chunk[0][v];
      const Words w1 = chunk[1][v];
      const Words w2 = chunk[2][v];
      chunk[0][v] = Spread(w0);
      chunk[1][v] = Spread(hn::Or(hn::ShiftRight<24>(w0), hn::ShiftLeft<8>(w1)));
      chunk[2][v] = Spread(hn::Or(hn::ShiftRight<16>(w1), hn::ShiftLeft<16>(w2)));
      chunk[3][v] = Spread(hn::ShiftRight<8>(w2));
    }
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

template <class Convert>
HWY_INLINE void PackLines(const Lines& lines, uint8_t* to) {
  for (int c = 0; c < kLineBytes / kChunkBytes; ++c, to += kChunkBytes * kWidth) {
    Chunk chunk;
    LoadTransposed(lines, c * Convert::kConsumedBytes, chunk);
    Convert::Apply(chunk);
    Unrolled<4 * kVectors>([&]<int i>() NBITS_LAMBDA {
      StoreBytes(chunk[i / kVectors][i % kVectors], to + i * kVectorBytes);
    });
  }
}

// Fills a plane from `columns` columns that are `stride` bytes apart.
template <class Convert>
void PackPlane(const uint8_t* from, int64_t stride, int columns, uint8_t* to, const uint8_t* end) {
  constexpr int kConsumedBytes = kLineBytes / kChunkBytes * Convert::kConsumedBytes;
  HWY_ALIGN Lines lines;
  for (int64_t offset = 0; to < end; offset += kConsumedBytes, to += sizeof(Lines)) {
    if (columns == kWidth && offset + kLineBytes <= stride) {
      for (int column = 0; column < kWidth; ++column) {
        hwy::Prefetch(from + (stride + offset) * kWidth + column * kLineBytes);  // The next panel.
        std::memcpy(lines[column], from + column * stride + offset, kLineBytes);
      }
    } else {
      std::memset(lines, 0, sizeof(lines));
      for (int column = 0; column < columns; ++column) {
        std::memcpy(lines[column], from + column * stride + offset,
                    std::min<int64_t>(kLineBytes, stride - offset));
      }
    }
    if (to + sizeof(Lines) <= end) {
      PackLines<Convert>(lines, to);
    } else {
      HWY_ALIGN uint8_t packed[sizeof(Lines)];
      PackLines<Convert>(lines, packed);
      std::memcpy(to, packed, end - to);
    }
  }
}

void Pack(const MatMulWeights& w, const PanelLayout& layout, int64_t n, uint8_t* panel) {
  const int columns = std::min<int64_t>(kWidth, w.N - n);
  const auto pack = [&](auto plane, Bytes operand, int64_t stride, int64_t begin, int64_t end) {
    plane(operand.data() + n * stride, stride, columns, panel + begin, panel + end);
  };
  const auto words = PackPlane<KeepWords>;
  const auto floats = FloatBytes(w.type) == 4 ? words : PackPlane<SplitHalves>;
  pack(floats, w.scales, w.scale_stride(), 0, layout.zero_points_offset);
  pack(w.zero_points == ZeroPoints::kFloating ? floats : words, w.zero_point_bytes,
       w.zero_point_stride(), layout.zero_points_offset, layout.codes_offset);
  pack(w.bits == 3 ? PackPlane<WidenInt3> : words, w.codes, w.code_stride(), layout.codes_offset,
       layout.bytes);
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
  kernels.pack = Pack;
  kernels.finish = Finish;
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
