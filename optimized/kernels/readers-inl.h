// How kernels read their two operands: a slab of a panel, and a row of A.

#if defined(NBITS_OPTIMIZED_KERNELS_READERS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NBITS_OPTIMIZED_KERNELS_READERS_INL_H_
#undef NBITS_OPTIMIZED_KERNELS_READERS_INL_H_
#else
#define NBITS_OPTIMIZED_KERNELS_READERS_INL_H_
#endif

#include <algorithm>

#include "optimized/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {

// Returns the kBits-wide unsigned integer that starts at bit `first_bit` of each lane.
template <int kBits>
HWY_INLINE Floats FieldOf(Words words, int first_bit) {
  const Ints shifted = hn::ShiftRightSame(hn::BitCast(kI32, words), first_bit);
  return hn::ConvertTo(kF32, hn::And(shifted, hn::Set(kI32, (1 << kBits) - 1)));
}

// Walks a slab of a panel (see panel.h) step by step and group by group.
template <int kBits>
class SlabReader {
 public:
  static constexpr int kWordsPerStep = kStep * kBits / 32;
  static constexpr int kStepBytes = kWordsPerStep * kRowBytes;

  HWY_INLINE explicit SlabReader(const Slab& slab)
      : codes_(slab.codes),
        scales_(slab.head),
        zero_points_(slab.head + slab.layout->zero_points_offset),
        scale_type_(slab.layout->scale_type),
        type_(slab.layout->type),
        form_(slab.layout->zero_points),
        zero_point_bits_(slab.layout->zero_point_bits()),
        block_shift_(slab.layout->block_shift),
        midpoint_(static_cast<float>(1 << (slab.layout->bits - 1))) {}

  // Returns a word of codes for each column of one vector. Words count from the current step.
  HWY_INLINE Words Word(int64_t word, int vector) const {
    return LoadAs(kU32, codes_ + (word * kVectors + vector) * kVectorBytes);
  }

  HWY_INLINE void NextStep() { codes_ += kStepBytes; }

  // These load the scales of the block that holds `k`, and its zero points. The branches go the
  // same way every time and so cost next to nothing, whereas templates would multiply the kernels
  // by nine.
  HWY_INLINE void LoadScales(int64_t k, Floats (&scales)[kVectors]) const {
    LoadRow(scale_type_, scales_, k >> block_shift_, scales);
  }

  HWY_INLINE void LoadBlock(int64_t k, Floats (&scales)[kVectors],
                            Floats (&zero_points)[kVectors]) const {
    const int64_t block = k >> block_shift_;
    LoadScales(k, scales);
    if (form_ == ZeroPoints::kAbsent) {
      for (Floats& zero_point : zero_points) zero_point = hn::Set(kF32, midpoint_);
    } else if (form_ == ZeroPoints::kFloating) {
      LoadRow(type_, zero_points_, block, zero_points);
    } else {
      const uint64_t bit = block * zero_point_bits_;
      for (int v = 0; v < kVectors; ++v) {
        const Words word = LoadAs(kU32, zero_points_ + (bit / 32 * kVectors + v) * kVectorBytes);
        zero_points[v] = FieldOf<kBits>(word, bit % 32);
      }
    }
  }

 private:
  static HWY_INLINE void LoadRow(ElementType type, const uint8_t* plane, int64_t block,
                                 Floats (&row)[kVectors]) {
    for (int v = 0; v < kVectors; ++v)
      row[v] = LoadFloats(type, plane, block * kWidth + v * kLanes);
  }

  const uint8_t* codes_;
  const uint8_t* scales_;
  const uint8_t* zero_points_;
  ElementType scale_type_;
  ElementType type_;
  ZeroPoints form_;
  int zero_point_bits_;
  int block_shift_;
  float midpoint_;
};

// Staging takes as many groups at a time as a vector has lanes, so that whatever is computed once
// for a group is one lane's work. This is such a batch of a row of A, as floats.
template <int kGroupLength>
struct GroupBatch {
  static constexpr int kLength = kLanes * kGroupLength;

  // Returns a vector of one group's activations, from its element `i` on. They are zero beyond K.
  HWY_INLINE Floats Values(int group, int i) const {
    return LoadFloats(ElementType::kFloat, floats, group * kGroupLength + i);
  }

  // Staging reads in bursts, which the hardware alone does not keep up with.
  HWY_INLINE void Prefetch(int group, int i) const {
    hwy::Prefetch(upcoming + (group * kGroupLength + i) * element_bytes);
  }

  const uint8_t* floats;
  const uint8_t* upcoming;  // This is a later part of A, which is prefetched.
  int64_t element_bytes;    // This is the size of an element of A.
  int64_t k;                // The batch starts at this activation.
  int groups;               // The last batch of a row may have fewer than kLanes.
};

// Writes `count` elements of `from` as floats, and then zeros up to `padded_count`.
HWY_NOINLINE inline void Widen(ElementType type, const uint8_t* from, int64_t count,
                               int64_t padded_count, float* to) {
  const int64_t whole = count / kLanes * kLanes;
  for (int64_t i = 0; i < whole; i += kLanes) hn::Store(LoadFloats(type, from, i), kF32, to + i);
  if (whole == padded_count) return;
  hn::Store(LoadFirst(type, from + whole * FloatBytes(type), count - whole), kF32, to + whole);
  std::fill(to + whole + kLanes, to + padded_count, 0.0f);
}

// Calls body(batch) for each batch of a row of A. `group_length` is at most kGroupLength. It
// becomes part of the batch's type, because the body's loops are short and need to be unrolled.
template <int kGroupLength, class Body>
HWY_INLINE void ForEachBatch(const PanelLayout& layout, int group_length, const uint8_t* a,
                             const Body& body) {
  if constexpr (kGroupLength > kStep) {
    if (group_length < kGroupLength)
      return ForEachBatch<kGroupLength / 2>(layout, group_length, a, body);
  }
  constexpr int kLength = GroupBatch<kGroupLength>::kLength;
  const int size = FloatBytes(layout.type);
  HWY_ALIGN float widened[kLength];
  for (int64_t k = 0; k < layout.K; k += kLength, a += kLength * size) {
    const int count = std::min<int64_t>(kLength, layout.K - k);
    const int groups = CeilDiv(count, kGroupLength);
    GroupBatch<kGroupLength> batch = {a, a + std::max(kLength * size, kLeadBytes), size, k, groups};
    if (layout.type != ElementType::kFloat || count % kGroupLength != 0) {
      Widen(layout.type, a, count, groups * kGroupLength, widened);
      batch.floats = reinterpret_cast<const uint8_t*>(widened);
    }
    body(batch);
  }
}

// Makes a Method::stage of a function that stages one row.
template <auto kStageRow>
void StageEachRow(const PanelLayout& layout, int group_length, const uint8_t* a,
                  const StagedTile& tile) {
  for (int row = 0; row < tile.rows; ++row, a += layout.K * FloatBytes(layout.type)) {
    kStageRow(layout, group_length, a, row, tile);
  }
}

// Reduces each of kLanes vectors with `join`, and returns the result for vectors[i] in lane i. That
// takes three operations for each vector, where reducing them one by one takes up to eight. It
// overwrites `vectors`.
template <class V, class Join>
HWY_INLINE V ReduceEach(V (&vectors)[kLanes], const Join& join) {
  const hn::DFromV<V> d;
  Unrolled<kLanes - 1>([&]<int i>() NBITS_LAMBDA {
    const V low = vectors[2 * i % kLanes];
    const V high = vectors[(2 * i + 1) % kLanes];
    vectors[i % kLanes] = join(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
  });
  return vectors[kLanes - 2];
}

template <class V>
HWY_INLINE V SumEach(V (&vectors)[kLanes]) {
  return ReduceEach(vectors, [](V a, V b) NBITS_LAMBDA { return hn::Add(a, b); });
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
