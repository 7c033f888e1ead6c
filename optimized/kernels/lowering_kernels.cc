// Rearranges the weights of a MatMulNBits with g_idx, and converts between floating types.
//
// Every column is rearranged in the same way. So a vector's worth of columns is transposed, until
// each vector holds the same byte of all of them. One load then fetches an element for them all,
// and a second transposition turns the result back into columns.

#include <algorithm>
#include <bit>
#include <cstring>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimized/kernels/lowering_kernels.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

using ByteVector = hn::Vec<decltype(kU8)>;

// A square is 16 bytes of 16 columns. Each 128-bit part of 16 vectors holds one.
constexpr int kSide = 16;

// A round moves a cache line of each column, since columns that are a power of two apart evict
// each other from L1.
constexpr int kLineBytes = 64;
constexpr int kRoundBytes = kLineBytes * kVectorBytes;

// Transposes each square of a round in place.
void TransposeSquares(uint8_t* round) {
  for (uint8_t* at = round; at < round + kRoundBytes; at += kSide * kVectorBytes) {
    ByteVector rows[kSide];
    Unrolled<kSide>([&]<int i>() NBITS_LAMBDA { rows[i] = hn::Load(kU8, at + i * kVectorBytes); });
    // Interleaving the two halves rotates the eight bits of each byte's position by one.
    Unrolled<4>([&]<int>() NBITS_LAMBDA {
      ByteVector next[kSide];
      Unrolled<kSide / 2>([&]<int i>() NBITS_LAMBDA {
        next[2 * i] = hn::InterleaveLower(kU8, rows[i], rows[i + kSide / 2]);
        next[2 * i + 1] = hn::InterleaveUpper(kU8, rows[i], rows[i + kSide / 2]);
      });
      Unrolled<kSide>([&]<int i>() NBITS_LAMBDA { rows[i] = next[i]; });
    });
    Unrolled<kSide>([&]<int i>() NBITS_LAMBDA { hn::Store(rows[i], kU8, at + i * kVectorBytes); });
  }
}

// Calls copy(offset in the round, offset in the line, bytes) for the first `bytes` of a column's
// line, as the squares hold it before they are transposed.
template <class Copy>
HWY_INLINE void ForEachPiece(int column, int64_t bytes, const Copy& copy) {
  const int start = column % kSide * kVectorBytes + column / kSide * kSide;
  if (HWY_LIKELY(bytes >= kLineBytes)) {
    for (int at = 0; at < kLineBytes; at += kSide) copy(start + at * kVectorBytes, at, kSide);
    return;
  }
  for (int at = 0; at < bytes; at += kSide) {
    copy(start + at * kVectorBytes, at, std::min<int>(kSide, bytes - at));
  }
}

// Returns byte number `byte` of the new columns. `rows` holds a vector for each byte of the old.
template <int kBits>
HWY_INLINE ByteVector NewByte(std::span<const int64_t> sources, const uint8_t* rows,
                              uint64_t byte) {
  const auto source = [&](uint64_t i) -> uint64_t {
    return sources[std::min<uint64_t>(i, sources.size() - 1)];
  };
  if constexpr (kBits >= 8) {
    constexpr int kSize = kBits / 8;
    return hn::Load(kU8, rows + (source(byte / kSize) * kSize + byte % kSize) * kVectorBytes);
  } else {
    constexpr int kPerByte = 8 / kBits;
    const Words mask = hn::BitCast(kU32, hn::Set(kU8, (1 << kBits) - 1));
    Words packed = hn::Zero(kU32);
    Unrolled<kPerByte>([&]<int i>() NBITS_LAMBDA {
      const uint64_t from = source(byte * kPerByte + i);
      const Words old = LoadAs(kU32, rows + from / kPerByte * kVectorBytes);
      const Words element = hn::And(hn::ShiftRightSame(old, from % kPerByte * kBits), mask);
      packed = hn::Or(packed, hn::ShiftLeft<i * kBits>(element));
    });
    return hn::BitCast(kU8, packed);
  }
}

template <int kBits>
void NewRound(std::span<const int64_t> sources, const uint8_t* rows, int64_t first_byte,
              uint8_t* round) {
  for (int i = 0; i < kLineBytes; ++i) {
    hn::Store(NewByte<kBits>(sources, rows, first_byte + i), kU8, round + i * kVectorBytes);
  }
}

void Rearrange(const Rearrangement& job, int64_t first, uint8_t* rows) {
  const auto [bits, sources, all_columns, from, from_stride, to, to_stride] = job;
  const int columns = std::min<int64_t>(kVectorBytes, all_columns - first);
  for (int64_t done = 0; done < from_stride; done += kLineBytes) {
    uint8_t* const round = rows + done * kVectorBytes;
    if (columns < kVectorBytes || from_stride - done < kLineBytes)
      std::memset(round, 0, kRoundBytes);
    for (int column = 0; column < columns; ++column) {
      const uint8_t* const line = from + (first + column) * from_stride + done;
      hwy::Prefetch(line + 2 * kLineBytes);
      ForEachPiece(column, from_stride - done,
                   [&](int in_round, int in_line, int bytes)
                       NBITS_LAMBDA { std::memcpy(round + in_round, line + in_line, bytes); });
    }
    TransposeSquares(round);
  }

  constexpr std::array kNewRound = {NewRound<2>, NewRound<4>, NewRound<8>, NewRound<16>,
                                    NewRound<32>};
  const auto new_round = kNewRound[std::countr_zero(static_cast<unsigned>(bits)) - 1];
  HWY_ALIGN uint8_t round[kRoundBytes];
  for (int64_t done = 0; done < to_stride; done += kLineBytes) {
    new_round(sources, rows, done, round);
    TransposeSquares(round);
    for (int column = 0; column < columns; ++column) {
      uint8_t* const line = to + (first + column) * to_stride + done;
      hwy::Prefetch(line + 2 * kLineBytes);
      ForEachPiece(column, to_stride - done,
                   [&](int in_round, int in_line, int bytes)
                       NBITS_LAMBDA { std::memcpy(line + in_line, round + in_round, bytes); });
    }
  }
}

void Convert(ElementType from_type, Bytes from, ElementType to_type, uint8_t* to) {
  const int64_t count = std::ssize(from) / FloatBytes(from_type);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    StoreFloats(LoadFloats(from_type, from.data(), i), to_type, to, i);
  }
  if (i == count) return;
  uint8_t edge[kVectorBytes] = {};
  std::ranges::copy(from.subspan(i * FloatBytes(from_type)), edge);
  StoreFloats(LoadFloats(from_type, edge, 0), to_type, edge, 0);
  std::memcpy(to + i * FloatBytes(to_type), edge, (count - i) * FloatBytes(to_type));
}

}  // namespace

void AddLoweringKernels(Kernels& kernels) {
  kernels.lowering = {.width = kVectorBytes, .rearrange = Rearrange, .convert = Convert};
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
