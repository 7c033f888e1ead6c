#include "optimized/matmul_driver.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <span>

#include "optimized/matmul_plan.h"

namespace nbits::optimized {
namespace {

struct Range {
  int64_t begin;
  int64_t end;

  // Cuts the range from 0 to `total` into parts of `size`, and returns part number `index`.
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

// One thread's way through the loop nest of matmul_plan.h. A task is one band times one bundle.
class Worker : Job {
 public:
  explicit Worker(const Job& job)
      : Job(job),
        layout_(plan.layout),
        panels_(layout_.panels()),
        element_bytes_(FloatBytes(layout_.type)) {}

  void operator()(int64_t task, int worker) {
    own_scratch_ = scratch + worker * plan.worker_bytes;
    task_ = task;
    if (plan.method->around_task) {
      plan.method->around_task([](void* self) { static_cast<Worker*>(self)->RunTask(); }, this);
    } else {
      RunTask();
    }
  }

 private:
  void RunTask() {
    const Range band = Range::Part(task_ / plan.bundles, plan.band_rows, call.M);
    if (band.end != band_.end) Stage(band);
    bundle_ = Range::Part(task_ % plan.bundles, plan.bundle_panels, panels_);
    for (int64_t k = 0; k < plan.depth; k += plan.slab_depth) {
      for (int64_t p = bundle_.begin; p < bundle_.end; ++p) MultiplySlab(p, k);
    }
  }

  // Returns the part of this worker's scratch that starts at one of plan.offsets.
  template <class T = uint8_t>
  T* Scratch(int64_t offset) const {
    return reinterpret_cast<T*>(own_scratch_ + offset);
  }

  // Returns the band's sums for panel `p`, in the part of the scratch that starts at `offset`.
  float* Sums(int64_t offset, int64_t p) const {
    return Scratch<float>(offset) + (p - bundle_.begin) * band_.size() * layout_.width;
  }

  std::span<RowNotes> BandNotes() const {
    return {Scratch<RowNotes>(plan.offsets.notes), static_cast<size_t>(band_.size())};
  }

  const uint8_t* RowOfA(int64_t m) const { return call.a.data() + m * layout_.K * element_bytes_; }

  uint8_t* AddressInY(int64_t m, int64_t n) const {
    return y + (m * layout_.N + n) * element_bytes_;
  }

  // Calls body(m, tile) for each tile of the band, from `k` on. `m` is the tile's first row in A.
  template <class Body>
  void ForEachTile(int64_t k, const Body& body) const {
    const int64_t groups = k >> std::countr_zero(static_cast<unsigned>(plan.group_length));
    const int64_t bytes = k * plan.method->value_bytes;
    uint8_t* at = Scratch(plan.offsets.tiles);
    RowNotes* notes = BandNotes().data();
    for (int64_t m = band_.begin; m < band_.end; m += plan.tile_rows, at += plan.tile_bytes) {
      const int rows = std::min<int64_t>(plan.tile_rows, band_.end - m);
      auto* totals = reinterpret_cast<GroupTotals*>(at + plan.values_bytes);
      body(m, StagedTile{at + bytes * rows, totals + groups * rows, notes, rows});
      notes += rows;
    }
  }

  void Stage(Range band) {
    band_ = band;
    band_tiles_ = CeilDiv(band.size(), plan.tile_rows);
    band_has_outliers_ = false;
    float* noise = Scratch<float>(plan.offsets.noise);
    Outlier* outliers = Scratch<Outlier>(plan.offsets.outliers);
    ForEachTile(0, [&](int64_t m, const StagedTile& tile) {
      for (int row = 0; row < tile.rows; ++row) {
        std::construct_at(&tile.notes[row],
                          RowNotes{.noise = {noise, noise + plan.noise_length},
                                   .outliers = {outliers, outliers + plan.most_outliers}});
        noise += plan.noise_length;
        outliers += plan.most_outliers;
        plan.method->stage(layout_, plan.group_length, RowOfA(m + row), row, tile);
        band_has_outliers_ |= tile.notes[row].outlier_count > 0;
      }
    });
  }

  // Multiplies the band by the slab of panel `p` that starts at `k`. The last slab also writes Y.
  void MultiplySlab(int64_t p, int64_t k) const {
    const Method& method = *plan.method;
    Slab slab = EmptySlab(k);
    const Bytes upcoming = prepared ? FindPrepared(slab, p) : Pack(slab, p);
    const int64_t steps = slab.depth / kStep;
    Lookahead lookahead(upcoming, steps * band_tiles_);
    const Range columns = Range::Part(p, layout_.width, layout_.N);
    const bool last = k + slab.depth == plan.depth;
    float* sums = Sums(plan.offsets.sums, p);
    float* outlier_sums = band_has_outliers_ ? Sums(plan.offsets.outlier_sums, p) : nullptr;
    bool any_rejected = false;

    if (method.expand) method.expand(slab);
    ForEachTile(k, [&](int64_t m, const StagedTile& tile) {
      const std::span<RowNotes> notes(tile.notes, tile.rows);
      if (k == 0) std::fill_n(sums, tile.rows * layout_.width, 0.0f);
      for (int row = 0; last && row < tile.rows; ++row) {
        Prefetch(AddressInY(m + row, columns.begin),
                 columns.size() * element_bytes_ + kCacheLine - 1);
      }
      method.multiply[tile.rows - 1](slab, tile, lookahead, sums);
      if (outlier_sums) plan.methods->add_outliers(slab, notes, outlier_sums);
      if (last && method.safeguard != Safeguard::kNone) {
        any_rejected |= kernels.review(layout_, slab.head, notes, outlier_sums, sums);
      }
      if (last) Finish(sums, m, tile.rows, columns);
      lookahead.Skip(steps);
      sums += tile.rows * layout_.width;
      if (outlier_sums) outlier_sums += tile.rows * layout_.width;
    });
    if (any_rejected) RedoRejectedRows(p, columns);
  }

  // Computes the rejected rows of panel `p` again in plain FP32, and overwrites them in Y.
  [[gnu::noinline]] void RedoRejectedRows(int64_t p, Range columns) const {
    for (int64_t k = 0; k < plan.depth; k += plan.slab_depth) {
      Slab slab = EmptySlab(k);
      prepared ? FindPrepared(slab, p) : Pack(slab, p);
      float* sums = Sums(plan.offsets.sums, p);
      for (int64_t m = band_.begin; m < band_.end; ++m, sums += layout_.width) {
        if (!BandNotes()[m - band_.begin].rejected) continue;
        if (k == 0) std::fill_n(sums, layout_.width, 0.0f);
        plan.methods->multiply_plainly(slab, RowOfA(m), sums);
        if (k + slab.depth == plan.depth) Finish(sums, m, 1, columns);
      }
    }
  }

  // Writes `rows` rows of Y from row `m` on.
  void Finish(const float* sums, int64_t m, int rows, Range columns) const {
    const uint8_t* bias =
        call.bias.empty() ? nullptr : call.bias.data() + columns.begin * element_bytes_;
    kernels.finish(layout_, sums, rows, columns.size(), bias, AddressInY(m, columns.begin));
  }

  // Returns the slab that starts at `k`, still without its weights.
  Slab EmptySlab(int64_t k) const {
    return {.layout = &layout_,
            .k = k,
            .depth = SlabDepth(k),
            .group_length = plan.group_length,
            .expanded = Scratch(plan.offsets.expanded)};
  }

  // These two give `slab` its weights, from panel `p`. They return what to prefetch meanwhile.

  Bytes Pack(Slab& slab, int64_t p) const {
    uint8_t* const codes = Scratch(plan.offsets.codes);
    uint8_t* const head = Scratch(plan.offsets.heads) + (p - bundle_.begin) * layout_.head_bytes;
    const int64_t n = p * layout_.width;
    const Bytes upcoming = Share(PanelSource(weights.codes, layout_.code_stride(),
                                             n + bundle_.size() * layout_.width, layout_.width),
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

  Bytes FindPrepared(Slab& slab, int64_t p) const {
    slab.head = prepared + p * layout_.bytes;
    slab.codes = slab.head + layout_.head_bytes + layout_.CodeBytes(slab.k);
    if (plan.bundle_panels == 1) {
      // Panels follow each other, and memory is fastest if all planes are fetched as one stream.
      // That starts at these codes, and so has the next head before it is needed.
      return Share(Bytes(slab.head + layout_.head_bytes + kLeadBytes, layout_.bytes), slab.k);
    }

    // Find the slab that is multiplied next. With so many rows there is time to ask for its part of
    // the head at once.
    const bool wraps = p + 1 == bundle_.end;
    const int64_t k = wraps ? (slab.k + slab.depth) % plan.depth : slab.k;
    const Bytes panel(prepared + (wraps && k != 0 ? bundle_.begin : p + 1) * layout_.bytes,
                      layout_.bytes);
    if (k + plan.slab_depth >= plan.depth) {
      Prefetch(panel.data() + layout_.gains_offset, layout_.head_bytes - layout_.gains_offset);
    }
    const Bytes head = panel.first(layout_.gains_offset);
    for (const Bytes plane :
         {head.first(layout_.zero_points_offset), head.subspan(layout_.zero_points_offset)}) {
      const Bytes share = Share(plane, k);
      Prefetch(share.data(), std::ssize(share) + layout_.width * sizeof(float));
    }
    return Share(panel.subspan(layout_.head_bytes), k);
  }

  int64_t SlabDepth(int64_t k) const { return std::min(plan.slab_depth, plan.depth - k); }

  // Takes `all` as spread evenly along K, and returns the part that goes with the slab at `k`.
  Bytes Share(Bytes all, int64_t k) const {
    const double per_k = static_cast<double>(all.size()) / static_cast<double>(plan.depth);
    const auto offset = [&](int64_t at) {
      return static_cast<size_t>(per_k * static_cast<double>(at));
    };
    return {all.data() + offset(k), offset(SlabDepth(k))};
  }

  const PanelLayout& layout_;
  int64_t panels_;
  int element_bytes_;  // This is the size of an element of A and Y.
  uint8_t* own_scratch_ = nullptr;
  int64_t task_ = 0;
  Range band_ = {0, 0};    // These rows of A are staged.
  Range bundle_ = {0, 0};  // These panels are being multiplied.
  int64_t band_tiles_ = 0;
  bool band_has_outliers_ = false;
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
