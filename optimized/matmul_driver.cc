#include "optimized/matmul_driver.h"

#include <algorithm>
#include <functional>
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

// The staged form of one band, in the scratch of one worker.
class StagedBand {
 public:
  StagedBand(const MatMulPlan& plan, const uint8_t* a, int64_t band, uint8_t* scratch)
      : plan_(&plan), a_(a), rows_(Range::Part(band, plan.band_rows, plan.M)), scratch_(scratch) {}

  Range rows() const { return rows_; }
  int64_t tiles() const { return CeilDiv(rows_.size(), plan_->tile_rows); }

  // Returns row `m` of A as the caller gave it.
  const uint8_t* RowOfA(int64_t m) const {
    return a_ + m * plan_->layout.K * FloatBytes(plan_->layout.type);
  }

  StagedTile Tile(int64_t index) const {
    const int64_t first = index * plan_->tile_rows;
    uint8_t* const at = scratch_ + plan_->offsets.tiles + index * plan_->tile_bytes;
    // No kernel writes to the values.
    return {.values = plan_->stages ? at : const_cast<uint8_t*>(RowOfA(rows_.begin + first)),
            .totals = reinterpret_cast<GroupTotals*>(at + plan_->values_bytes),
            .notes = Part<RowNotes>(plan_->offsets.notes) + first,
            .rows = static_cast<int>(std::min<int64_t>(plan_->tile_rows, rows_.size() - first))};
  }

  void StageTile(int64_t index) const {
    const MatMulPlan& plan = *plan_;
    const StagedTile tile = Tile(index);
    const int64_t first = index * plan.tile_rows;
    for (int row = 0; plan.method->safeguard != Safeguard::kNone && row < tile.rows; ++row) {
      float* noise = Part<float>(plan.offsets.noise) + (first + row) * plan.noise_length;
      Outlier* outliers = Part<Outlier>(plan.offsets.outliers) + (first + row) * plan.most_outliers;
      std::construct_at(&tile.notes[row],
                        RowNotes{.noise = {noise, noise + plan.noise_length},
                                 .outliers = {outliers, outliers + plan.most_outliers}});
    }
    plan.method->stage(plan.layout, plan.group_length, RowOfA(rows_.begin + first), tile);
  }

  bool HasOutliers() const {
    const RowNotes* notes = Part<RowNotes>(plan_->offsets.notes);
    return plan_->most_outliers > 0 &&
           std::any_of(notes, notes + rows_.size(), std::mem_fn(&RowNotes::outlier_count));
  }

 private:
  template <class T>
  T* Part(int64_t offset) const {
    return reinterpret_cast<T*>(scratch_ + offset);
  }

  const MatMulPlan* plan_;
  const uint8_t* a_;
  Range rows_;
  uint8_t* scratch_;
};

// What all workers have in common.
struct Job {
  // Returns a band of the current round, as it lies in the scratch of worker `owner`.
  StagedBand Band(int64_t index, int64_t owner) const {
    return {plan, multiplications[0].call->a.data(), first_band + index,
            scratch + owner * plan.worker_bytes};
  }

  const MatMulPlan& plan;
  const Kernels& kernels;
  std::span<const Multiplication> multiplications;
  uint8_t* scratch;
  int64_t bundles;     // All the multiplications together have this many.
  int64_t first_band;  // The current round starts with this band.
};

// One thread's way through the loop nest of matmul_plan.h. A task is one band times one bundle.
class Worker : Job {
 public:
  explicit Worker(const Job& job)
      : Job(job), element_bytes_(FloatBytes(plan.layout.type)), band_(Band(0, 0)) {}

  void operator()(int64_t task, int worker) {
    own_scratch_ = scratch + worker * plan.worker_bytes;
    if (task / bundles != band_index_) TakeBand(task / bundles, worker);
    TakeBundle(task % bundles);
    if (plan.method->around_task) {
      plan.method->around_task([](void* self) { static_cast<Worker*>(self)->RunTask(); }, this);
    } else {
      RunTask();
    }
  }

 private:
  void TakeBand(int64_t index, int worker) {
    band_index_ = index;
    band_ = Band(index, plan.shares_staging ? index : worker);
    band_tiles_ = band_.tiles();
    if (plan.stages && !plan.shares_staging) {
      for (int64_t tile = 0; tile < band_tiles_; ++tile) band_.StageTile(tile);
    }
    band_has_outliers_ = band_.HasOutliers();
  }

  // The bundles of each multiplication are numbered after those of the one before.
  void TakeBundle(int64_t index) {
    for (current_ = multiplications.data(); index * plan.bundle_panels >= layout().panels;
         ++current_) {
      index -= CeilDiv(layout().panels, plan.bundle_panels);
    }
    bundle_ = Range::Part(index, plan.bundle_panels, layout().panels);
  }

  void RunTask() const {
    for (int64_t k = 0; k < plan.depth; k += plan.slab_depth) {
      for (int64_t p = bundle_.begin; p < bundle_.end; ++p) MultiplySlab(p, k);
    }
  }

  const PanelLayout& layout() const { return current_->layout; }

  // Returns the part of this worker's scratch that starts at one of plan.offsets.
  template <class T = uint8_t>
  T* Scratch(int64_t offset) const {
    return reinterpret_cast<T*>(own_scratch_ + offset);
  }

  // Returns which of the open panels `p` is. See MatMulPlan::open_panels.
  int64_t Slot(int64_t p) const { return plan.open_panels == 1 ? 0 : p - bundle_.begin; }

  // Returns the band's sums for panel `p`, in the part of the scratch that starts at `offset`.
  float* Sums(int64_t offset, int64_t p) const {
    return Scratch<float>(offset) + Slot(p) * plan.band_rows * layout().width;
  }

  uint8_t* AddressInY(int64_t m, int64_t n) const {
    return current_->y + (m * layout().N + n) * element_bytes_;
  }

  const uint8_t* AddressInBias(int64_t n) const {
    const Bytes bias = current_->call->bias;
    return bias.empty() ? nullptr : bias.data() + n * element_bytes_;
  }

  // Multiplies the band by the slab of panel `p` that starts at `k`. The last slab also writes Y.
  void MultiplySlab(int64_t p, int64_t k) const {
    const Method& method = *plan.method;
    const int width = layout().width;
    Slab slab = EmptySlab(p, k);
    const Bytes upcoming = current_->panels ? FindPrepared(slab, p) : Pack(slab, p);
    const int64_t steps = slab.depth / kStep;
    Lookahead lookahead(upcoming, steps * band_tiles_);
    const int64_t n = p * width;
    const bool last = k + slab.depth == plan.depth;
    const bool reviews = last && method.safeguard != Safeguard::kNone;
    const bool writes_y =
        last && method.takes_shortcuts && !reviews && layout().type == ElementType::kFloat;
    Shortcuts shortcuts = {.from_zero = k == 0, .bias = AddressInBias(n)};
    float* sums = Sums(plan.offsets.sums, p);
    float* outlier_sums = band_has_outliers_ ? Sums(plan.offsets.outlier_sums, p) : nullptr;
    uint32_t* const rejected = Scratch<uint32_t>(plan.offsets.rejected);
    uint32_t any_rejected = 0;

    if (method.expand) method.expand(slab);
    for (int64_t t = 0, m = band_.rows().begin; t < band_tiles_; ++t, m += plan.tile_rows) {
      const StagedTile tile = band_.Tile(t);
      const std::span<const RowNotes> notes(tile.notes, tile.rows);
      if (k == 0 && !method.takes_shortcuts) std::fill_n(sums, tile.rows * width, 0.0f);
      for (int row = 0; last && plan.prefetches_y && row < tile.rows; ++row) {
        Prefetch(AddressInY(m + row, n), slab.columns * element_bytes_ + kCacheLine - 1);
      }
      if (writes_y) shortcuts.y = AddressInY(m, n);
      method.multiply[tile.rows - 1](slab, tile, lookahead, sums, shortcuts);
      if (outlier_sums) plan.methods->add_outliers(slab, notes, outlier_sums);
      if (reviews) {
        rejected[t] = kernels.review(layout(), slab.head, notes, outlier_sums, sums);
        any_rejected |= rejected[t];
      }
      if (last && !writes_y) Finish(sums, m, tile.rows, n, slab.columns);
      lookahead.Skip(steps);
      sums += tile.rows * width;
      if (outlier_sums) outlier_sums += tile.rows * width;
    }
    if (any_rejected) RedoRejectedRows(p, rejected);
  }

  // Computes the rejected rows of panel `p` again in plain FP32, and overwrites them in Y.
  // `rejected` has the review's mask for each tile.
  [[gnu::noinline]] void RedoRejectedRows(int64_t p, const uint32_t* rejected) const {
    const int width = layout().width;
    for (int64_t k = 0; k < plan.depth; k += plan.slab_depth) {
      Slab slab = EmptySlab(p, k);
      current_->panels ? FindPrepared(slab, p) : Pack(slab, p);
      float* sums = Sums(plan.offsets.sums, p);
      for (int64_t row = 0; row < band_.rows().size(); ++row, sums += width) {
        if ((rejected[row / plan.tile_rows] >> row % plan.tile_rows & 1) == 0) continue;
        const int64_t m = band_.rows().begin + row;
        if (k == 0) std::fill_n(sums, width, 0.0f);
        plan.methods->multiply_plainly(slab, band_.RowOfA(m), sums);
        if (k + slab.depth == plan.depth) Finish(sums, m, 1, p * width, slab.columns);
      }
    }
  }

  // Writes so many rows and columns of Y, from row `m` and column `n` on.
  void Finish(const float* sums, int64_t m, int rows, int64_t n, int columns) const {
    kernels.finish(layout(), sums, rows, columns, AddressInBias(n), AddressInY(m, n));
  }

  // Returns the slab of panel `p` that starts at `k`, still without its weights.
  Slab EmptySlab(int64_t p, int64_t k) const {
    return {.layout = &layout(),
            .k = k,
            .depth = SlabDepth(k),
            .group_length = plan.group_length,
            .columns = static_cast<int>(Range::Part(p, layout().width, layout().N).size()),
            .expanded = Scratch(plan.offsets.expanded)};
  }

  // These two give `slab` its weights, from panel `p`. They return what to prefetch meanwhile.

  Bytes Pack(Slab& slab, int64_t p) const {
    const MatMulWeights& weights = *current_->weights;
    uint8_t* const codes = Scratch(plan.offsets.codes);
    uint8_t* const head = Scratch(plan.offsets.heads) + Slot(p) * layout().head_bytes;
    const int64_t n = p * layout().width;
    const Bytes upcoming =
        Share(PanelSource(weights.codes, layout().code_stride(),
                          n + std::min(bundle_.size(), plan.open_panels) * layout().width,
                          layout().width),
              slab.k);
    // Packing's own loads leave it room for a third of the prefetches.
    const size_t early = upcoming.size() / 3;
    if (slab.k == 0) kernels.pack_head(weights, layout(), n, head);
    kernels.pack_codes(weights, n, slab.k, MutableBytes(codes, layout().CodeBytes(slab.depth)),
                       upcoming.first(early));
    slab.head = head;
    slab.codes = codes;
    return upcoming.subspan(early);
  }

  Bytes FindPrepared(Slab& slab, int64_t p) const {
    slab.head = current_->panels + p * layout().bytes;
    slab.codes = slab.head + layout().head_bytes + layout().CodeBytes(slab.k);
    if (plan.open_panels == 1) {
      // Panels follow each other, and memory is fastest if all planes are fetched as one stream.
      // That starts at these codes, and so has the next head before it is needed.
      return Share(Bytes(slab.head + layout().head_bytes + kLeadBytes, layout().bytes), slab.k);
    }

    // Find the slab that is multiplied next. With so many rows there is time to ask for its part of
    // the head at once.
    const bool wraps = p + 1 == bundle_.end;
    const int64_t k = wraps ? (slab.k + slab.depth) % plan.depth : slab.k;
    const Bytes panel(current_->panels + (wraps && k != 0 ? bundle_.begin : p + 1) * layout().bytes,
                      layout().bytes);
    if (k + plan.slab_depth >= plan.depth) {
      Prefetch(panel.data() + layout().gains_offset, layout().head_bytes - layout().gains_offset);
    }
    const Bytes head = panel.first(layout().gains_offset);
    for (const Bytes plane :
         {head.first(layout().zero_points_offset), head.subspan(layout().zero_points_offset)}) {
      const Bytes share = Share(plane, k);
      Prefetch(share.data(), std::ssize(share) + layout().width * sizeof(float));
    }
    return Share(panel.subspan(layout().head_bytes), k);
  }

  int64_t SlabDepth(int64_t k) const { return std::min(plan.slab_depth, plan.depth - k); }

  // Takes `all` as spread evenly along K, and returns the part that goes with the slab at `k`.
  Bytes Share(Bytes all, int64_t k) const {
    if (plan.slab_depth == plan.depth) return all;
    const double per_k = static_cast<double>(all.size()) / static_cast<double>(plan.depth);
    const auto offset = [&](int64_t at) {
      return static_cast<size_t>(per_k * static_cast<double>(at));
    };
    return {all.data() + offset(k), offset(SlabDepth(k))};
  }

  int element_bytes_;  // This is the size of an element of A and Y.
  uint8_t* own_scratch_ = nullptr;
  StagedBand band_;
  int64_t band_index_ = -1;  // This is the number of `band_` in its round.
  int64_t band_tiles_ = 0;
  bool band_has_outliers_ = false;
  const Multiplication* current_ = nullptr;
  Range bundle_ = {0, 0};  // These panels of `current_` are being multiplied.
};

// Stages the first `bands` bands of the job's round, each tile once.
void StageTogether(const Job& job, int64_t bands, const Context& context) {
  const int64_t band_tiles = job.plan.band_rows / job.plan.tile_rows;
  const int64_t tiles = (bands - 1) * band_tiles + job.Band(bands - 1, 0).tiles();
  context.ForEach(tiles, job.plan.staging_workers, [&](int64_t tile, int) {
    job.Band(tile / band_tiles, tile / band_tiles).StageTile(tile % band_tiles);
  });
}

}  // namespace

bool StageAlike(const Multiplication& a, const Multiplication& b, const Kernels& kernels) {
  const int64_t M = a.call->M;
  MatMulFormat as_wide_as_a = b.call->format;
  as_wide_as_a.N = a.call->format.N;
  return a.call->a.data() == b.call->a.data() && M == b.call->M && M > 0 && a.panels && b.panels &&
         a.call->format == as_wide_as_a &&
         &ChooseMethod(kernels, a.layout, M) == &ChooseMethod(kernels, b.layout, M);
}

Status Multiply(std::span<const Multiplication> multiplications, Context& context) {
  const Multiplication& first = multiplications.front();
  if (first.call->M == 0) return {};
  const Kernels& kernels = context.isa().kernels();
  int64_t other_panels = 0;
  for (const Multiplication& other : multiplications.subspan(1))
    other_panels += other.layout.panels;
  const MatMulPlan plan(kernels, first.layout, first.call->M, context.threads(),
                        first.panels != nullptr, other_panels);
  Job job = {plan, kernels, multiplications, NBITS_TRY(context.Reserve(plan.scratch_bytes()))};
  for (const Multiplication& m : multiplications)
    job.bundles += CeilDiv(m.layout.panels, plan.bundle_panels);

  for (; job.first_band < plan.bands; job.first_band += plan.round_bands()) {
    const int64_t bands = std::min(plan.round_bands(), plan.bands - job.first_band);
    if (plan.shares_staging) StageTogether(job, bands, context);
    context.ForEach(bands * job.bundles, plan.workers, Worker(job));
  }
  return {};
}

}  // namespace nbits::optimized
