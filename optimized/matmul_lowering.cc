#include "optimized/matmul_lowering.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "optimized/kernels/kernels.h"

namespace nbits::optimized {
namespace {

using enum ElementType;

// So many rows of A are rewritten at a time. The kernels are at their full speed with this many.
constexpr int64_t kChunkRows = 256;

// Rewriting this much takes about 20 us, which repays waking a thread.
constexpr double kLeastBytesPerWorker = 128 << 10;

bool IsEmpty(const MatMulFormat& format) { return format.K == 0 || format.N == 0; }
bool IsMixed(const MatMulFormat& format) { return format.mixed_zero_point_type != kUnknown; }
bool MayReorder(const MatMulFormat& format) { return format.grouped && format.blocks() > 1; }

// Returns the plain format for groups that have the sizes of the blocks, as GPTQ's do. Sorted, each
// then fills its own block.
MatMulFormat PlainFormat(const MatMulFormat& format) {
  MatMulFormat plain = format;
  plain.grouped = false;
  plain.mixed_zero_point_type = kUnknown;
  if (IsMixed(format)) plain.type = kFloat;
  return plain;
}

// Returns the plain format for groups of any sizes. Each is padded to a whole number of shorter
// blocks, which repeat its scale and zero point. The format has room for the worst case, so that
// memory does not depend on g_idx: K grows by a quarter at most from blocks of 64 on, and is never
// more than doubled.
MatMulFormat PaddedFormat(const MatMulFormat& format) {
  MatMulFormat plain = PlainFormat(format);
  if (!MayReorder(format)) return plain;
  plain.block_size = std::max<int64_t>(kStep, format.block_size / 4);
  // A group's first member starts a block, and so does every block_size-th one after it.
  const int64_t groups = format.blocks();
  plain.K = (groups + (format.K - groups) / plain.block_size) * plain.block_size;
  return plain;
}

// Hands out consecutive pieces of some memory, each of whole cache lines.
struct Divider {
  int64_t used = 0;
  // Returns the offset of the piece.
  int64_t Take(int64_t bytes) { return std::exchange(used, used + RoundUp(bytes, kCacheLine)); }
};

// The offsets of the pieces of the weights' memory.
struct WeightLayout : Divider {
  WeightLayout(const MatMulFormat& format, int threads, const LoweringKernels& kernels) {
    const MatMulFormat plain = PlainFormat(format);
    const int64_t N = format.N;
    const int64_t float_bytes = IsMixed(format) ? N * plain.scale_stride() : 0;
    float_scales = Take(format.type == kFloat ? 0 : float_bytes);
    float_zero_points = Take(format.zero_point_type() == kFloat ? 0 : float_bytes);
    if (!MayReorder(format)) return;

    const MatMulFormat padded = PaddedFormat(format);
    group_ends = Take(format.blocks() * sizeof(int64_t));
    block_groups = Take(padded.blocks() * sizeof(int64_t));
    codes = Take(N * std::max(plain.code_stride(), padded.code_stride()));
    scales = Take(N * padded.scale_stride());
    zero_points = Take(N * padded.zero_point_stride());
    workers = std::min<int64_t>(WorkersFor(N * plain.code_stride(), kLeastBytesPerWorker, threads),
                                CeilDiv(N, kernels.width));
    // No column of the scales or the zero points is longer than one of the codes.
    worker_bytes = kernels.ScratchBytes(plain.code_stride());
    worker_scratch = Take(workers * worker_bytes);
  }

  int64_t float_scales = 0;  // These two hold operands that are converted to FLOAT.
  int64_t float_zero_points = 0;
  int64_t group_ends = 0;    // For each group, this holds where its next member goes.
  int64_t block_groups = 0;  // For each block of the padded format, this holds its group.
  int64_t codes = 0;         // These three hold rearranged operands.
  int64_t scales = 0;
  int64_t zero_points = 0;
  int64_t worker_scratch = 0;
  int64_t worker_bytes = 0;
  int workers = 0;
};

// The offsets of the pieces of a call's memory.
struct RowLayout : Divider {
  RowLayout(const MatMulFormat& format, int64_t M) {
    const MatMulFormat padded = PaddedFormat(format);
    const int64_t rows = std::min(M, kChunkRows);
    if (MayReorder(format)) reordered_a = Take(rows * padded.K * FloatBytes(format.type));
    if (padded.type == format.type || rows == 0) return;
    float_a = Take(rows * padded.K * sizeof(float));
    float_bias = Take(format.N * sizeof(float));
    float_y = Take(rows * format.N * sizeof(float));
  }

  int64_t reordered_a = 0;
  int64_t float_a = 0;
  int64_t float_bias = 0;
  int64_t float_y = 0;
};

std::span<int64_t> Integers(uint8_t* memory, int64_t count) {
  return {reinterpret_cast<int64_t*>(memory), static_cast<size_t>(count)};
}

// Returns `from` as FLOAT. If it has another type, it is converted into `memory`.
Bytes AsFloats(ElementType type, Bytes from, uint8_t* memory, const Context& context) {
  if (type == kFloat) return from;
  context.isa().kernels().lowering.convert(type, from, kFloat, memory);
  return {memory, 2 * from.size()};
}

int64_t GroupOf(const MatMulWeights& weights, int64_t k) {
  return LoadElement<int32_t>(weights.g_idx, k);
}

// Returns whether each group is the block that it would be without g_idx.
bool IsInOrder(const MatMulWeights& weights) {
  for (int64_t k = 0, block = 0; k < weights.K; ++block) {
    for (const int64_t end = std::min(weights.K, k + weights.block_size); k < end; ++k) {
      if (GroupOf(weights, k) != block) return false;
    }
  }
  return true;
}

// Writes the size of each group, and returns whether each is that of its block.
bool CountMembers(const MatMulWeights& weights, std::span<int64_t> sizes) {
  std::ranges::fill(sizes, 0);
  for (int64_t k = 0; k < weights.K; ++k) ++sizes[GroupOf(weights, k)];
  return std::ranges::all_of(sizes.first(sizes.size() - 1),
                             [&](int64_t size) { return size == weights.block_size; });
}

// Writes all k to `order`, sorted by group, with each group at the start of a block of
// `block_size`. Gaps repeat the entry before them. `ends` comes with the size of each group.
void SortByGroup(const MatMulWeights& weights, int64_t block_size, std::span<int64_t> ends,
                 std::span<int64_t> order) {
  int64_t start = 0;
  for (int64_t& end : ends) start += RoundUp(std::exchange(end, start), block_size);
  constexpr int64_t kGap = -1;
  std::ranges::fill(order, kGap);
  for (int64_t k = 0; k < weights.K; ++k) order[ends[GroupOf(weights, k)]++] = k;
  for (size_t i = 1; i < order.size(); ++i) {
    if (order[i] == kGap) order[i] = order[i - 1];
  }
}

// Writes a row of A in the order of the plain weights, with zeros against their padding. Element
// is an integer of the size of an activation.
template <class Element>
void ReorderRow(Bytes row, std::span<const int64_t> order, uint8_t* to) {
  const MutableBytes reordered(to, order.size() * sizeof(Element));
  int64_t previous = -1;
  for (size_t i = 0; i < order.size(); ++i) {
    const int64_t k = order[i];
    const auto value = LoadElement<Element>(row, k);
    StoreElement<Element>(k == std::exchange(previous, k) ? 0 : value, reordered, i);
  }
}

Bytes ReorderRows(const MatMulFormat& format, Bytes a, std::span<const int64_t> order,
                  uint8_t* memory, const Context& context) {
  const int size = FloatBytes(format.type);
  const int64_t row_bytes = format.K * size;
  const int64_t rows = std::ssize(a) / row_bytes;
  const auto reorder = size == 4 ? ReorderRow<uint32_t> : ReorderRow<uint16_t>;
  context.ForEach(rows, WorkersFor(a.size(), kLeastBytesPerWorker, context.threads()),
                  [&](int64_t m, int) {
                    reorder(a.subspan(m * row_bytes), order, memory + m * order.size() * size);
                  });
  return {memory, rows * order.size() * size};
}

// With nothing to multiply, each row of Y is the bias.
void WriteBias(const MatMulCall& call, MutableBytes y) {
  if (call.bias.empty()) {
    std::ranges::fill(y, 0);
    return;
  }
  for (size_t at = 0; at < y.size(); at += call.bias.size()) std::ranges::copy(call.bias, &y[at]);
}

}  // namespace

LoweringBytes::LoweringBytes(const MatMulFormat& format, int64_t M, int threads, Isa isa) {
  if (IsEmpty(format)) return;
  if (MayReorder(format)) order = RoundUp(PaddedFormat(format).K * sizeof(int64_t), kCacheLine);
  weights = WeightLayout(format, threads, isa.kernels().lowering).used;
  rows = RowLayout(format, M).used;
}

Lowering::Lowering(const MatMulWeights& weights, uint8_t* order_memory, uint8_t* memory,
                   const Context& context)
    : plain_{PlainFormat(weights), weights.codes, weights.scales, weights.zero_point_bytes} {
  if (IsEmpty(weights)) return;
  const LoweringKernels& kernels = context.isa().kernels().lowering;
  const WeightLayout layout(weights, context.threads(), kernels);
  if (IsMixed(weights)) {
    plain_.scales = AsFloats(weights.type, weights.scales, memory + layout.float_scales, context);
    plain_.zero_point_bytes = AsFloats(weights.zero_point_type(), weights.zero_point_bytes,
                                       memory + layout.float_zero_points, context);
  }
  if (!MayReorder(weights) || IsInOrder(weights)) return;

  const MatMulWeights unsorted = plain_;
  const std::span<int64_t> group_ends = Integers(memory + layout.group_ends, weights.blocks());
  const bool fills_blocks = CountMembers(weights, group_ends);
  if (!fills_blocks) static_cast<MatMulFormat&>(plain_) = PaddedFormat(weights);
  const std::span<int64_t> order = Integers(order_memory, plain_.K);
  SortByGroup(weights, plain_.block_size, group_ends, order);
  order_ = order;

  // Writes the new form of an operand at `offset` of the memory, and returns it.
  const auto rearrange = [&](Bytes operand, int bits, std::span<const int64_t> sources,
                             int64_t offset, int64_t stride) {
    const Rearrangement job = {.bits = bits,
                               .sources = sources,
                               .columns = weights.N,
                               .from = operand.data(),
                               .from_stride = std::ssize(operand) / weights.N,
                               .to = memory + offset,
                               .to_stride = stride};
    context.ForEach(CeilDiv(weights.N, kernels.width), layout.workers, [&](int64_t i, int worker) {
      kernels.rearrange(job, i * kernels.width,
                        memory + layout.worker_scratch + worker * layout.worker_bytes);
    });
    return Bytes(job.to, weights.N * stride);
  };
  plain_.codes = rearrange(unsorted.codes, plain_.bits, order, layout.codes, plain_.code_stride());
  if (fills_blocks) return;

  const std::span<int64_t> groups = Integers(memory + layout.block_groups, plain_.blocks());
  for (int64_t block = 0; block < plain_.blocks(); ++block) {
    groups[block] = GroupOf(weights, order[block * plain_.block_size]);
  }
  const int float_bits = BitWidth(plain_.type);
  plain_.scales =
      rearrange(unsorted.scales, float_bits, groups, layout.scales, plain_.scale_stride());
  if (plain_.zero_points == ZeroPoints::kAbsent) return;
  plain_.zero_point_bytes =
      rearrange(unsorted.zero_point_bytes,
                plain_.zero_points == ZeroPoints::kPacked ? plain_.bits : float_bits, groups,
                layout.zero_points, plain_.zero_point_stride());
}

Status Lowering::Run(const MatMulCall& call, uint8_t* y, uint8_t* memory, const Context& context,
                     const PlainMultiply& multiply) const {
  const MatMulFormat& format = call.format;
  if (IsEmpty(format) || call.M == 0) {
    WriteBias(call, MutableBytes(y, call.output_bytes()));
    return {};
  }
  const RowLayout layout(format, call.M);
  const bool widened = plain_.type != format.type;
  const int size = FloatBytes(format.type);
  MatMulCall plain = {.format = plain_, .bias = call.bias};
  if (widened) plain.bias = AsFloats(format.type, call.bias, memory + layout.float_bias, context);
  for (int64_t m = 0; m < call.M; m += kChunkRows) {
    plain.M = std::min(kChunkRows, call.M - m);
    plain.a = call.a.subspan(m * format.K * size, plain.M * format.K * size);
    if (!order_.empty()) {
      plain.a = ReorderRows(format, plain.a, order_, memory + layout.reordered_a, context);
    }
    uint8_t* const rows_of_y = y + m * format.N * size;
    if (!widened) {
      NBITS_TRY(multiply(plain, rows_of_y));
      continue;
    }
    plain.a = AsFloats(format.type, plain.a, memory + layout.float_a, context);
    const MutableBytes float_y(memory + layout.float_y, plain.output_bytes());
    NBITS_TRY(multiply(plain, float_y.data()));
    context.isa().kernels().lowering.convert(kFloat, float_y, format.type, rows_of_y);
  }
  return {};
}

Result<Memory> LoweredPeakMemory(
    const MatMulFormat& format, std::optional<int64_t> M, bool prepared, int threads, Isa isa,
    const std::function<Result<Memory>(const MatMulFormat&, std::optional<int64_t>)>&
        plain_memory) {
  if (IsEmpty(format)) return Memory{};
  Memory most;
  // All chunks of rows but the last are whole.
  for (const auto rows : {M.transform([](int64_t m) { return std::min(m, kChunkRows); }),
                          M.transform([](int64_t m) { return m % kChunkRows; })}) {
    for (const MatMulFormat& plain : {PlainFormat(format), PaddedFormat(format)}) {
      const Memory memory = NBITS_TRY(plain_memory(plain, rows));
      most = {std::max(most.prepared_bytes, memory.prepared_bytes),
              std::max(most.scratch_bytes, memory.scratch_bytes)};
    }
  }
  const LoweringBytes own(format, M.value_or(kChunkRows), threads, isa);
  if (!prepared) return Memory{0, own.order + own.weights + own.rows + most.scratch_bytes};
  // The plain weights are freed before the first call.
  return Memory{own.order + most.prepared_bytes,
                std::max(own.weights, own.rows + most.scratch_bytes)};
}

}  // namespace nbits::optimized
