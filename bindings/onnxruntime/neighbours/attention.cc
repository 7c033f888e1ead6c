#include "bindings/onnxruntime/neighbours/attention.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/integers.h"
#include "bindings/onnxruntime/kernels/kernels.h"

namespace nbits::onnxruntime {
namespace {

// So many products of a query's and a key's elements repay handing work to another thread.
constexpr double kLeastProductsPerWorker = 16'000;

// A group is all queries that attend to one head of keys in one sequence, token by token.
class Groups {
 public:
  Groups(const Attention& attention, optimized::Context& context)
      : a_(attention),
        context_(context),
        kernels_(FloatKernelsFor(context.isa())),
        sharing_(a_.heads / a_.key_heads),
        groups_(std::ssize(a_.sequences) * a_.key_heads),
        queries_(a_.tokens * sharing_) {
    for (const Attention::Sequence& sequence : a_.sequences) keys_ = std::max(keys_, sequence.keys);
    const double products = static_cast<double>(groups_ * queries_ * a_.head_size) * keys_;
    workers_ = optimized::WorkersFor(products, kLeastProductsPerWorker, context.threads());
  }

  Status Run() const {
    if (keys_ == 0 || queries_ == 0) {
      std::fill_n(a_.output, groups_ * queries_ * a_.head_size, 0.0f);
      return {};
    }
    if (queries_ <= kFewQueries) return RunByChunks();
    const int64_t tiles = CeilDiv(queries_, kernels_.tile_queries);
    context_.ForEach(groups_ * tiles, workers_, [&](int64_t task, int) {
      // Late tokens see the most keys. They go first, so that the threads finish close together.
      const int64_t first = (tiles - 1 - task % tiles) * kernels_.tile_queries;
      Storage storage;
      kernels_.attend_many(Tile(task / tiles, first, kernels_.tile_queries, storage));
    });
    return {};
  }

 private:
  using Storage = std::array<Query, kMostTileQueries>;

  // With few queries there are too few tiles for the threads, so the keys are divided too.
  Status RunByChunks() const {
    const int64_t chunks = CeilDiv(keys_, kChunkKeys);
    const int64_t bytes = groups_ * chunks * queries_ * sizeof(PartialAttention);
    auto* partials = reinterpret_cast<PartialAttention*>(NBITS_TRY(context_.Reserve(bytes)));
    context_.ForEach(groups_ * chunks, workers_, [&](int64_t task, int) {
      Storage storage;
      kernels_.attend_few(Tile(task / chunks, 0, kFewQueries, storage), task % chunks * kChunkKeys,
                          partials + task * queries_);
    });
    for (int64_t group = 0; group < groups_; ++group) {
      for (int64_t q = 0; q < queries_; ++q)
        Merge(partials + group * chunks * queries_ + q, chunks, QueryAt(group, q).output);
    }
    return {};
  }

  // Joins one query's partial results, which lie `queries_` apart.
  void Merge(const PartialAttention* partials, int64_t chunks, float* output) const {
    const auto chunk = [&](int64_t i) -> const PartialAttention& { return partials[i * queries_]; };
    float largest = chunk(0).largest;
    for (int64_t i = 1; i < chunks; ++i) largest = std::max(largest, chunk(i).largest);
    float total = 0;
    std::fill_n(output, a_.head_size, 0.0f);
    for (int64_t i = 0; i < chunks; ++i) {
      const float decay = std::exp(chunk(i).largest - largest);
      total += decay * chunk(i).total;
      for (int64_t j = 0; j < a_.head_size; ++j) output[j] += decay * chunk(i).sums[j];
    }
    for (int64_t j = 0; j < a_.head_size; ++j) output[j] /= total;
  }

  Query QueryAt(int64_t group, int64_t index) const {
    const int64_t s = group / a_.key_heads;
    const int64_t head = group % a_.key_heads * sharing_ + index % sharing_;
    const int64_t token = index / sharing_;
    return {.input = a_.queries.At(s, head, token),
            .mask = a_.mask.data ? a_.mask.At(s, head, token) : nullptr,
            .visible = std::min(a_.sequences[s].keys, a_.sequences[s].seen_by_first + token),
            .output = a_.output + ((s * a_.tokens + token) * a_.heads + head) * a_.head_size};
  }

  // Returns at most `most` of a group's queries, from `first` on.
  AttentionTile Tile(int64_t group, int64_t first, int64_t most, Storage& storage) const {
    const std::span queries = std::span(storage).first(std::min(most, queries_ - first));
    for (Query& query : queries) query = QueryAt(group, first++);
    return {.queries = queries,
            .head_size = a_.head_size,
            .scale = a_.scale,
            .keys = a_.keys.At(group / a_.key_heads, group % a_.key_heads, 0),
            .values = a_.values.At(group / a_.key_heads, group % a_.key_heads, 0),
            .key_stride = a_.keys.token_stride,
            .value_stride = a_.values.token_stride,
            .mask_stride = a_.mask_stride};
  }

  const Attention& a_;
  optimized::Context& context_;
  const FloatKernels& kernels_;
  int64_t sharing_;  // So many heads of queries share one of keys.
  int64_t groups_;
  int64_t queries_;   // Each group has so many.
  int64_t keys_ = 0;  // No sequence has more.
  int workers_;
};

}  // namespace

bool HasAttentionKernel(int64_t head_size) {
  return head_size > 0 && head_size <= kMostHeadSize && head_size % kHeadSizeMultiple == 0;
}

Status Attend(const Attention& attention, optimized::Context& context) {
  return Groups(attention, context).Run();
}

}  // namespace nbits::onnxruntime
