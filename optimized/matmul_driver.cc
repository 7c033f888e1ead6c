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
    MultiplyBundle(Range::Part(task % plan.bundles, plan.bundle_panels, layout_.panels()));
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
    const uint8_t* const panels = Panels(bundle, expanded + plan.expanded_bytes);
    for (int64_t k = 0; k < plan.depth; k += plan.slab_depth) {
      for (int64_t p = 0; p < bundle.size(); ++p) {
        const Slab slab = {.layout = &layout_,
                           .panel = panels + p * layout_.bytes,
                           .k = k,
                           .depth = std::min(plan.slab_depth, plan.depth - k),
                           .group = plan.group,
                           .expanded = expanded};
        MultiplySlab(slab, Range::Part(bundle.begin + p, layout_.width, layout_.N),
                     Upcoming(slab, bundle, p), sums + p * band_.size() * layout_.width);
      }
    }
  }

  void MultiplySlab(const Slab& slab, Range columns, Bytes upcoming, float* sums) const {
    const Method& method = *plan.method;
    const int64_t steps = slab.depth / kStep;
    const int64_t tiles = CeilDiv(band_.size(), plan.tile_rows);
    Lookahead lookahead = {upcoming.data(), CeilDiv(std::ssize(upcoming), steps * tiles)};
    const bool last = slab.k + slab.depth == plan.depth;
    const uint8_t* bias = call.bias.empty() ? nullptr : call.bias.data() + columns.begin * size_;

    if (method.expand) method.expand(slab);
    ForEachTile(slab.k, [&](int64_t m, const StagedTile& tile) {
      uint8_t* const corner = y + (m * layout_.N + columns.begin) * size_;
      if (slab.k == 0) std::fill_n(sums, tile.rows * layout_.width, 0.0f);
      for (int row = 0; last && row < tile.rows; ++row) {
        Prefetch(corner + row * layout_.N * size_, columns.size() * size_ + 63);
      }
      method.multiply[tile.rows - 1](slab, tile, lookahead, sums);
      if (last) kernels.finish(layout_, sums, tile.rows, columns.size(), bias, corner);
      lookahead.at += steps * lookahead.step_bytes;
      sums += tile.rows * layout_.width;
    });
  }

  // The bundle's panels, which are packed into `space` unless they were prepared.
  const uint8_t* Panels(Range bundle, uint8_t* space) const {
    if (prepared) return prepared + bundle.begin * layout_.bytes;
    for (int64_t p = 0; p < bundle.size(); ++p) {
      kernels.pack(weights, layout_, (bundle.begin + p) * layout_.width, space + p * layout_.bytes);
    }
    return space;
  }

  // What to prefetch during `slab`, which is in panel `p` of the bundle.
  Bytes Upcoming(const Slab& slab, Range bundle, int64_t p) const {
    // Of so many bytes that are spread evenly along K.
    const auto share = [&](const uint8_t* from, int64_t bytes, int64_t k) {
      const double per_k = static_cast<double>(bytes) / static_cast<double>(plan.depth);
      const int64_t depth = std::min(plan.slab_depth, plan.depth - k);
      return Bytes(from + static_cast<int64_t>(per_k * k), static_cast<size_t>(per_k * depth));
    };
    if (!prepared) {
      // The panels are in the cache, and the columns that are packed next are not.
      const int64_t n = std::min((bundle.end + p) * layout_.width, layout_.N);
      const int64_t stride = layout_.code_stride();
      return share(weights.codes.data() + n * stride, layout_.width * stride, slab.k);
    }
    if (plan.bundle_panels == 1) {
      // Panels follow each other, and memory is fastest if all planes are fetched as one stream. It
      // starts at these codes, and so has the next scales and zero points before they are needed.
      return share(slab.panel + layout_.codes_offset + kLeadBytes, layout_.bytes, slab.k);
    }
    // The next slab. With so many rows there is time to ask for its small planes at once.
    const uint8_t* panel = slab.panel + layout_.bytes;
    int64_t k = slab.k;
    if (p + 1 == bundle.size()) {
      k = (slab.k + slab.depth) % plan.depth;
      if (k != 0) panel -= bundle.size() * layout_.bytes;
    }
    const auto plane = [&](int64_t begin, int64_t end) {
      return share(panel + begin, end - begin, k);
    };
    for (const Bytes small : {plane(0, layout_.zero_points_offset),
                              plane(layout_.zero_points_offset, layout_.codes_offset)}) {
      Prefetch(small.data(), std::ssize(small) + 128);
    }
    return plane(layout_.codes_offset, layout_.bytes);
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
