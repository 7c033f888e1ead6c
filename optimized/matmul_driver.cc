#include "optimized/matmul_driver.h"

#include <algorithm>

#include "optimized/matmul_plan.h"

namespace nbits::optimized {
namespace {

struct Range {
  int64_t begin;
  int64_t end;

  // Part `index` of the range from 0 to `total`.
  static Range Part(int64_t index, int64_t size, int64_t total) {
    return {index * size, std::min(total, (index + 1) * size)};
  }
  int64_t size() const { return end - begin; }
};

// What all workers have in common.
struct Job {
  const MatMulPlan& plan;
  const Kernels& kernels;
  const MatMulCall& call;
  const MatMulWeights& weights;
  const uint8_t* prepared;
  uint8_t* scratch;
  uint8_t* y;
};

// One thread's way through the loop nest of matmul_plan.h.
class Worker : Job {
 public:
  explicit Worker(const Job& job)
      : Job(job), layout_(plan.layout), size_(FloatBytes(layout_.type)) {}

  void operator()(int64_t task, int worker) {
    staged_ = scratch + worker * plan.worker_bytes();
    const Range band = Range::Part(task / plan.bundles, plan.band_rows, call.M);
    if (band.end != band_.end) Stage(band);
    const Method& method = *plan.method;
    const AmxShapes shapes = method.save_shapes ? method.save_shapes() : AmxShapes();
    MultiplyBundle(Range::Part(task % plan.bundles, plan.bundle_panels, layout_.panels()));
    if (method.restore_shapes) method.restore_shapes(shapes);
  }

 private:
  // Calls body(m, tile) for each tile of the band, from `k` on. `m` is its first row in A.
  template <class Body>
  void ForEachTile(int64_t k, const Body& body) const {
    const int64_t groups = k / plan.group;
    const int64_t bytes = k * plan.method->value_bytes;
    uint8_t* at = staged_;
    for (int64_t m = band_.begin; m < band_.end; m += plan.tile_rows, at += plan.tile_bytes) {
      const int rows = std::min<int64_t>(plan.tile_rows, band_.end - m);
      auto* totals = reinterpret_cast<GroupTotals*>(at + plan.values_bytes);
      body(m, StagedTile{at + bytes * rows, totals + groups * rows, rows});
    }
  }

  void Stage(Range band) {
    band_ = band;
    ForEachTile(0, [&](int64_t m, const StagedTile& tile) {
      for (int row = 0; row < tile.rows; ++row) {
        const uint8_t* a = call.a.data() + (m + row) * layout_.K * size_;
        plan.method->stage(layout_, plan.group, a, row, tile);
      }
    });
  }

  void MultiplyBundle(Range bundle) const {
    float* const sums = reinterpret_cast<float*>(staged_ + plan.band_bytes);
    uint8_t* const expanded = staged_ + plan.band_bytes + plan.sums_bytes;
    for (int64_t k = 0; k < plan.depth; k += plan.slab_depth) {
      for (int64_t p = bundle.begin; p < bundle.end; ++p) {
        Slab slab = {.layout = &layout_,
                     .k = k,
                     .depth = SlabDepth(k),
                     .group = plan.group,
                     .expanded = expanded};
        const Bytes upcoming = prepared ? FindPrepared(slab, bundle, p) : Pack(slab, bundle, p);
        MultiplySlab(slab, Range::Part(p, layout_.width, layout_.N), upcoming,
                     sums + (p - bundle.begin) * band_.size() * layout_.width);
      }
    }
  }

  void MultiplySlab(const Slab& slab, Range columns, Bytes upcoming, float* sums) const {
    const Method& method = *plan.method;
    const int64_t steps = slab.depth / kStep;
    const int64_t tiles = CeilDiv(band_.size(), plan.tile_rows);
    Lookahead lookahead(upcoming, steps * tiles);
    const bool last = slab.k + slab.depth == plan.depth;
    const uint8_t* bias = call.bias.empty() ? nullptr : call.bias.data() + columns.begin * size_;

    if (method.expand) method.expand(slab);
    ForEachTile(slab.k, [&](int64_t m, const StagedTile& tile) {
      uint8_t* const corner = y + (m * layout_.N + columns.begin) * size_;
      if (slab.k == 0) std::fill_n(sums, tile.rows * layout_.width, 0.0f);
      for (int row = 0; last && row < tile.rows; ++row) {
        Prefetch(corner + row * layout_.N * size_, columns.size() * size_ + kCacheLine - 1);
      }
      method.multiply[tile.rows - 1](slab, tile, lookahead, sums);
      if (last) kernels.finish(layout_, sums, tile.rows, columns.size(), bias, corner);
      lookahead.Skip(steps);
      sums += tile.rows * layout_.width;
    });
  }

  // These two give `slab` its weights, from panel `p`. They return what to prefetch meanwhile.

  Bytes Pack(Slab& slab, Range bundle, int64_t p) const {
    uint8_t* const codes = slab.expanded + plan.expanded_bytes;
    uint8_t* const head =
        codes + layout_.CodeBytes(plan.slab_depth) + (p - bundle.begin) * layout_.head_bytes;
    const int64_t n = p * layout_.width;
    const Bytes upcoming = Share(PanelSource(weights.codes, layout_.code_stride(),
                                             n + bundle.size() * layout_.width, layout_.width),
                                 slab.k);
    // Packing's own loads leave it room for a third of the prefetches.
    const size_t early = upcoming.size() / 3;
    if (slab.k == 0) kernels.pack_head(weights, layout_, n, head);
    kernels.pack_codes(weights, n, slab.k, MutableBytes(codes, layout_.CodeBytes(slab.depth)),
                       upcoming.first(early));
    slab.head = head;
    slab.codes = codes;
    return upcoming.subspan(early);
  }

  Bytes FindPrepared(Slab& slab, Range bundle, int64_t p) const {
    slab.head = prepared + p * layout_.bytes;
    slab.codes = slab.head + layout_.head_bytes + layout_.CodeBytes(slab.k);
    if (plan.bundle_panels == 1) {
      // Panels follow each other, and memory is fastest if all planes are fetched as one stream.
      // That starts at these codes, and so has the next head before it is needed.
      return Share(Bytes(slab.head + layout_.head_bytes + kLeadBytes, layout_.bytes), slab.k);
    }

    // The next slab. With so many rows there is time to ask for its part of the head at once.
    const bool wraps = p + 1 == bundle.end;
    const int64_t k = wraps ? (slab.k + slab.depth) % plan.depth : slab.k;
    const Bytes panel(prepared + (wraps && k != 0 ? bundle.begin : p + 1) * layout_.bytes,
                      layout_.bytes);
    const Bytes head = panel.first(layout_.head_bytes);
    for (const Bytes plane :
         {head.first(layout_.zero_points_offset), head.subspan(layout_.zero_points_offset)}) {
      const Bytes share = Share(plane, k);
      Prefetch(share.data(), std::ssize(share) + layout_.width * sizeof(float));
    }
    return Share(panel.subspan(layout_.head_bytes), k);
  }

  int64_t SlabDepth(int64_t k) const { return std::min(plan.slab_depth, plan.depth - k); }

  // The part for the slab at `k`, of bytes that are spread evenly along K.
  Bytes Share(Bytes all, int64_t k) const {
    const double per_k = static_cast<double>(all.size()) / static_cast<double>(plan.depth);
    const auto offset = [&](int64_t at) {
      return static_cast<size_t>(per_k * static_cast<double>(at));
    };
    return {all.data() + offset(k), offset(SlabDepth(k))};
  }

  const PanelLayout& layout_;
  int size_;  // Of an element of A and Y.
  uint8_t* staged_ = nullptr;
  Range band_ = {0, 0};  // The rows that are staged.
};

}  // namespace

Status Multiply(const MatMulCall& call, const MatMulWeights& weights, const uint8_t* panels,
                uint8_t* y, Context& context) {
  if (call.M == 0) return {};
  const Kernels& kernels = context.isa().kernels();
  const MatMulPlan plan(kernels, call.format, call.M, context.threads(), panels != nullptr);
  uint8_t* scratch = NBITS_TRY(context.Reserve(plan.scratch_bytes()));
  context.ForEach(plan.bands * plan.bundles, plan.workers,
                  Worker({plan, kernels, call, weights, panels, scratch, y}));
  return {};
}

}  // namespace nbits::optimized
