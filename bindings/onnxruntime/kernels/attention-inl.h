// Attention, softmax(scale * Q K' + mask) V, without ever storing the whole matrix of scores.
//
// With many queries each lane of a vector holds one query. Keys and values are then read where they
// are, one element at a time, and the softmax needs no sum across lanes. With few queries that
// would leave most lanes idle, so there the lanes hold neighbouring elements of a head.

#if defined(NBITS_BINDINGS_ONNXRUNTIME_KERNELS_ATTENTION_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NBITS_BINDINGS_ONNXRUNTIME_KERNELS_ATTENTION_INL_H_
#undef NBITS_BINDINGS_ONNXRUNTIME_KERNELS_ATTENTION_INL_H_
#else
#define NBITS_BINDINGS_ONNXRUNTIME_KERNELS_ATTENTION_INL_H_
#endif

#include <hwy/cache_control.h>

#include <algorithm>
#include <limits>

#include "bindings/onnxruntime/kernels/kernels.h"
#include "bindings/onnxruntime/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::onnxruntime::HWY_NAMESPACE {

// The largest score starts here and not at minus infinity, so that a run of keys which are all
// masked by minus infinity gets weights of 0 and not NaN.
inline constexpr float kLowestScore = std::numeric_limits<float>::lowest();
inline constexpr float kHiddenScore = -std::numeric_limits<float>::infinity();

// Goes through the keys a block at a time, and rescales its sums whenever a block raises the
// largest score. Each of its arrays is a matrix with one column for each query.
template <int kVectors>
class ManyQueries {
 public:
  explicit ManyQueries(const AttentionTile& tile) : tile_(tile) {}

  void Run() {
    Start();
    for (int64_t first = 0; first < most_visible_; first += kBlockKeys) {
      const int keys = std::min<int64_t>(kBlockKeys, most_visible_ - first);
      Score(first, keys);
      if (tile_.queries[0].mask) AddMasks(first, keys);
      if (first + keys > least_visible_) HideUnseen(first, keys);
      Weigh(keys);
      AddValues(first, keys);
    }
    Finish();
  }

 private:
  static constexpr int kColumns = kVectors * kLanes;
  // The accumulators of so many rows take half of the registers.
  static constexpr int kRows = HWY_ARCH_X86 && kLanes < 16 ? 4 : 8;
  // A block's scores, keys and values stay in the L1 cache.
  static constexpr int kBlockKeys = 64;
  static_assert(kHeadSizeMultiple % kRows == 0 && kBlockKeys % kRows == 0);

  using Row = float[kColumns];

  static HWY_INLINE Floats Load(const Row& row, int v) { return hn::Load(kF32, row + v * kLanes); }
  static HWY_INLINE void Store(Floats x, Row& row, int v) { hn::Store(x, kF32, row + v * kLanes); }

  // Spare columns repeat the last query.
  const Query& QueryOf(size_t column) const {
    return tile_.queries[std::min(column, tile_.queries.size() - 1)];
  }

  void Start() {
    for (int column = 0; column < kColumns; ++column) {
      const Query& query = QueryOf(column);
      for (int64_t i = 0; i < tile_.head_size; ++i) queries_[i][column] = query.input[i];
      least_visible_ = std::min(least_visible_, query.visible);
      most_visible_ = std::max(most_visible_, query.visible);
      one_mask_ &= query.mask == tile_.queries[0].mask;
      largest_[column] = kLowestScore;
      total_[column] = 0;
    }
    for (int64_t i = 0; i < tile_.head_size; ++i) {
      for (int v = 0; v < kVectors; ++v) {
        Store(hn::Mul(Load(queries_[i], v), Splat(tile_.scale)), queries_[i], v);
        Store(hn::Zero(kF32), sums_[i], v);
      }
    }
  }

  // Sets c[r] = start(r) + the sum over i < depth of a(r, i) * b[i], for kRows rows.
  template <class Start, class Element>
  static HWY_INLINE void Multiply(const Start& start, const Element& a, const Row* b, int64_t depth,
                                  Row* c) {
    Floats sums[kRows * kVectors];
    HWY_UNROLL(16)
    for (int j = 0; j < kRows * kVectors; ++j) sums[j] = start(j / kVectors, j % kVectors);
    for (int64_t i = 0; i < depth; ++i) {
      HWY_UNROLL(16)
      for (int j = 0; j < kRows * kVectors; ++j)
        sums[j] = hn::MulAdd(Splat(a(j / kVectors, i)), Load(b[i], j % kVectors), sums[j]);
    }
    HWY_UNROLL(16)
    for (int j = 0; j < kRows * kVectors; ++j) Store(sums[j], c[j / kVectors], j % kVectors);
  }

  void Score(int64_t first, int keys) {
    for (int key = 0; key < keys; key += kRows) {
      const float* rows[kRows];  // Spare rows repeat the last key.
      for (int r = 0; r < kRows; ++r)
        rows[r] = tile_.keys + (first + std::min(key + r, keys - 1)) * tile_.key_stride;
      Multiply([](int, int) NBITS_VECTOR_LAMBDA { return hn::Zero(kF32); },
               [&](int r, int64_t i) { return rows[r][i]; }, queries_, tile_.head_size,
               scores_ + key);
    }
  }

  void AddMasks(int64_t first, int keys) {
    const int64_t stride = tile_.mask_stride;
    if (one_mask_) {
      for (int key = 0; key < keys; ++key) {
        const Floats mask = Splat(tile_.queries[0].mask[(first + key) * stride]);
        for (int v = 0; v < kVectors; ++v)
          Store(hn::Add(Load(scores_[key], v), mask), scores_[key], v);
      }
      return;
    }
    for (int column = 0; column < kColumns; ++column) {
      const float* mask = QueryOf(column).mask + first * stride;
      for (int key = 0; key < keys; ++key) scores_[key][column] += mask[key * stride];
    }
  }

  void HideUnseen(int64_t first, int keys) {
    HWY_ALIGN Row seen;
    for (int column = 0; column < kColumns; ++column)
      seen[column] = static_cast<float>(QueryOf(column).visible - first);
    for (int key = 0; key < keys; ++key) {
      for (int v = 0; v < kVectors; ++v) {
        const auto is_seen = hn::Lt(Splat(static_cast<float>(key)), Load(seen, v));
        Store(hn::IfThenElse(is_seen, Load(scores_[key], v), Splat(kHiddenScore)), scores_[key], v);
      }
    }
  }

  // Turns the scores into weights.
  void Weigh(int keys) {
    for (int v = 0; v < kVectors; ++v) {
      Floats largest = Load(largest_, v);
      for (int key = 0; key < keys; ++key) largest = hn::Max(largest, Load(scores_[key], v));
      Floats total = hn::Zero(kF32);
      for (int key = 0; key < keys; ++key) {
        const Floats weight = ExpOfNegative(hn::Sub(Load(scores_[key], v), largest));
        Store(weight, scores_[key], v);
        total = hn::Add(total, weight);
      }
      const Floats decay = ExpOfNegative(hn::Sub(Load(largest_, v), largest));
      Store(hn::MulAdd(Load(total_, v), decay, total), total_, v);
      Store(decay, decay_, v);
      Store(largest, largest_, v);
    }
  }

  void AddValues(int64_t first, int keys) {
    const int64_t stride = tile_.value_stride;
    for (int64_t i = 0; i < tile_.head_size; i += kRows) {
      const float* values = tile_.values + first * stride + i;
      const auto decayed = [&](int r, int v) NBITS_VECTOR_LAMBDA {
        return hn::Mul(Load(sums_[i + r], v), Load(decay_, v));
      };
      Multiply(
          decayed, [&](int r, int64_t key) { return values[key * stride + r]; }, scores_, keys,
          sums_ + i);
    }
  }

  void Finish() {
    for (int v = 0; v < kVectors; ++v) {
      const Floats inverse = hn::Div(Splat(1), Load(total_, v));
      for (int64_t i = 0; i < tile_.head_size; ++i)
        Store(hn::Mul(Load(sums_[i], v), inverse), sums_[i], v);
    }
    for (int column = 0; const Query& query : tile_.queries) {
      for (int64_t i = 0; i < tile_.head_size; ++i) query.output[i] = sums_[i][column];
      ++column;
    }
  }

  HWY_ALIGN Row queries_[kMostHeadSize];
  HWY_ALIGN Row sums_[kMostHeadSize];
  HWY_ALIGN Row scores_[kBlockKeys];
  HWY_ALIGN Row largest_;
  HWY_ALIGN Row total_;
  HWY_ALIGN Row decay_;  // The earlier blocks' weights shrink by this factor.
  const AttentionTile& tile_;
  int64_t least_visible_ = std::numeric_limits<int64_t>::max();
  int64_t most_visible_ = 0;
  bool one_mask_ = true;
};

inline constexpr int kTileQueries = 2 * kLanes;
static_assert(kTileQueries <= kMostTileQueries);

inline void AttendMany(const AttentionTile& tile) {
  tile.queries.size() <= kLanes ? ManyQueries<1>(tile).Run() : ManyQueries<2>(tile).Run();
}

// Turns `keys` scores into weights, and notes their largest and their total.
HWY_INLINE void WeighChunk(float* scores, int keys, PartialAttention& partial) {
  const int padded = hwy::RoundUpTo(keys, kLanes);
  std::fill(scores + keys, scores + padded, kHiddenScore);
  Floats largest = Splat(kLowestScore);
  for (int i = 0; i < padded; i += kLanes) largest = hn::Max(largest, hn::Load(kF32, scores + i));
  partial.largest = hn::ReduceMax(kF32, largest);
  Floats total = hn::Zero(kF32);
  for (int i = 0; i < padded; i += kLanes) {
    const Floats weight =
        ExpOfNegative(hn::Sub(hn::Load(kF32, scores + i), Splat(partial.largest)));
    hn::Store(weight, kF32, scores + i);
    total = hn::Add(total, weight);
  }
  partial.total = hn::ReduceSum(kF32, total);
}

// Returns the sum of weights[i] times a piece of row i. Four chains hide the latency of additions.
HWY_INLINE Floats WeightedSum(const float* weights, const float* rows, int64_t stride, int count,
                              Piece piece) {
  const auto add = [&](int i, Floats sum) NBITS_VECTOR_LAMBDA {
    return hn::MulAdd(Splat(weights[i]), piece.Load(rows + i * stride), sum);
  };
  Floats sums[4] = {hn::Zero(kF32), hn::Zero(kF32), hn::Zero(kF32), hn::Zero(kF32)};
  int i = 0;
  for (; i + 4 <= count; i += 4) {
    for (int chain = 0; chain < 4; ++chain) sums[chain] = add(i + chain, sums[chain]);
  }
  for (; i < count; ++i) sums[0] = add(i, sums[0]);
  return hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
}

// This is bound by memory. So each key serves all queries at once, while its value is fetched.
inline void AttendFew(const AttentionTile& tile, int64_t first_key, PartialAttention* partials) {
  constexpr int kFloatsPerLine = 16;
  const auto seen_by = [&](const Query& query) {
    return static_cast<int>(std::clamp<int64_t>(query.visible - first_key, 0, kChunkKeys));
  };
  int keys = 0;
  for (const Query& query : tile.queries) keys = std::max(keys, seen_by(query));

  HWY_ALIGN float scores[kFewQueries][kChunkKeys];
  for (int j = 0; j < keys; ++j) {
    const int64_t key = first_key + j;
    const float* row = tile.keys + key * tile.key_stride;
    for (int64_t i = 0; i < tile.head_size; i += kFloatsPerLine)
      hwy::Prefetch(tile.values + key * tile.value_stride + i);
    for (int q = 0; const Query& query : tile.queries) {
      Floats dot = hn::Zero(kF32);
      ForEachPiece(tile.head_size, [&](Piece piece) NBITS_VECTOR_LAMBDA {
        dot = hn::MulAdd(piece.Load(query.input), piece.Load(row), dot);
      });
      const float mask = query.mask ? query.mask[key * tile.mask_stride] : 0;
      scores[q++][j] = hn::ReduceSum(kF32, dot) * tile.scale + mask;
    }
  }
  for (int q = 0; const Query& query : tile.queries) {
    const int seen = seen_by(query);
    const float* values = tile.values + (seen > 0 ? first_key * tile.value_stride : 0);
    WeighChunk(scores[q], seen, partials[q]);
    ForEachPiece(tile.head_size, [&](Piece piece) NBITS_VECTOR_LAMBDA {
      piece.Store(WeightedSum(scores[q], values, tile.value_stride, seen, piece), partials[q].sums);
    });
    ++q;
  }
}

}  // namespace nbits::onnxruntime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
