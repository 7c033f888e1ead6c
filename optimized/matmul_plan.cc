#include "optimized/matmul_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "optimized/buffer.h"
#include "optimized/context.h"

namespace nbits::optimized {
namespace {

// With this many rows in a band, expanding the weights costs about a percent.
constexpr int64_t kMostBandRows = 256;

// A band's share of a slab and a bundle's sums take at most five eighths of a 512 KB L2 cache.
constexpr int64_t kBandSlabBytes = 192 << 10;
constexpr int64_t kBundleColumns = 128;

// Up to this many rows stay in L2 from one panel to the next, so each panel is read from end to
// end.
constexpr int64_t kMostUnbundledRows = 24;

// Bundles are made narrower until each worker has this many, so that they finish close together.
constexpr int64_t kLeastTasksPerWorker = 8;

// Where a panel is one slab, a bundle has at least this many weights. That hides the cost of taking
// a task.
constexpr int64_t kLeastBundleWeights = 64 << 10;

// A larger Y is unlikely to be in the cache. Prefetching a smaller one costs more than it saves.
constexpr double kMostCachedOutputs = 1 << 20;

// On two cores, staging a row again is faster than waiting for it and fetching it.
constexpr int kLeastSharingWorkers = 3;

// These costs are in the unit of Work.
constexpr double kStagingCost = 40;        // An activation is staged.
constexpr double kFetchingCost = 20;       // A staged activation comes from another core's cache.
constexpr double kUnpackingCost = 2.5;     // A weight is read and unpacked for one band.
constexpr double kHandoverCost = 200'000;  // Spinning threads get work, which takes about 1 us.

// Workers that can share staging do at most this multiple of the work of one.
constexpr double kMostTotal = 1.1;

// A worker needs this much to repay the handover.
constexpr double kLeastWorkPerWorker = 2 * kHandoverCost;

// Returns panels * bands, but at most 2^40. For any number of workers that is more than enough
// tasks, and the true product can overflow for shapes that are only asked about.
int64_t CappedTasks(int64_t panels, int64_t bands) {
  constexpr int64_t kPlenty = int64_t{1} << 40;
  return panels > kPlenty / bands ? kPlenty : panels * bands;
}

// Cuts `total` into the fewest equal parts that are no larger than `most`, and returns their size.
int64_t EvenPart(int64_t total, int64_t most) { return CeilDiv(total, CeilDiv(total, most)); }

int GroupLength(const Method& method, const PanelLayout& layout) {
  return std::min(layout.longest_group, method.max_group_length);
}

bool Suits(const Method& method, const PanelLayout& layout, int64_t M) {
  const Scope& scope = method.scope;
  const int group_length = GroupLength(method, layout);
  return M >= scope.least_rows && M <= scope.most_rows &&
         group_length >= scope.least_group_length &&
         layout.K >= int64_t{scope.least_groups} * group_length &&
         (scope.floating_zero_points || layout.zero_points != ZeroPoints::kFloating) &&
         (!scope.accepts || scope.accepts(layout, M)) && (!scope.permitted || scope.permitted());
}

}  // namespace

const Method& ChooseMethod(const Kernels& kernels, const PanelLayout& layout, int64_t M) {
  const Methods& methods = kernels.methods[WidthIndex(layout.code_bits)];
  const std::vector<Method>& list = layout.accuracy_level == 4 ? methods.level4 : methods.level0;
  return *std::find_if(list.rbegin(), list.rend(),
                       [&](const Method& m) { return Suits(m, layout, M); });
}

MatMulPlan::MatMulPlan(const Kernels& kernels, const PanelLayout& panel_layout, int64_t rows,
                       int threads, bool prepared, int64_t other_panels)
    : layout(panel_layout), M(rows), panels(layout.panels + other_panels) {
  methods = &kernels.methods[WidthIndex(layout.code_bits)];
  method = &ChooseMethod(kernels, layout, M);
  stages = !method->in_place || layout.type != ElementType::kFloat;
  group_length = GroupLength(*method, layout);
  depth = RoundUp(layout.K, group_length);
  slab_depth = EvenPart(depth / group_length, method->slab_depth / group_length) * group_length;
  tile_rows = RoundUp(EvenPart(M, method->tile_rows), method->row_multiple);
  prefetches_y = static_cast<double>(M) * static_cast<double>(layout.N) > kMostCachedOutputs;

  const int64_t most_rows =
      std::min(kMostBandRows, kBandSlabBytes / (slab_depth * method->value_bytes));
  const int64_t least_bands = CeilDiv(CeilDiv(M, tile_rows), CeilDiv(most_rows, method->tile_rows));
  // A single tile needs no slabs. Direct methods add group by group, so no bit changes.
  if (M <= tile_rows && prepared && !method->expand) slab_depth = depth;

  Divide(least_bands, 1);
  const int most_workers =
      threads > 1 ? WorkersFor(CountWork().total, kLeastWorkPerWorker, threads) : 1;
  if (most_workers > 1) DivideAmongWorkers(least_bands, most_workers);
  LayOutScratch(prepared);
}

void MatMulPlan::Divide(int64_t most_bands, int most_workers) {
  const int64_t tiles = CeilDiv(M, tile_rows);
  const int64_t band_tiles = CeilDiv(tiles, most_bands);
  band_rows = band_tiles * tile_rows;
  bands = CeilDiv(tiles, band_tiles);

  const bool one_slab = slab_depth == depth;
  int64_t widest = M > kMostUnbundledRows ? kBundleColumns / layout.width : 1;
  if (one_slab) widest = std::max(widest, kLeastBundleWeights / (depth * layout.width));
  const int64_t share = CeilDiv(CappedTasks(panels, bands), most_workers * kLeastTasksPerWorker);
  bundle_panels = std::min({widest, panels, most_workers == 1 ? panels : share});
  open_panels = one_slab ? 1 : bundle_panels;
  workers = std::min<int64_t>(most_workers, CappedTasks(CeilDiv(panels, bundle_panels), bands));
  staging_workers = WorkersFor(kStagingCost * static_cast<double>(M) * static_cast<double>(depth),
                               kLeastWorkPerWorker, workers);
}

// More bands make more tasks, and leave fewer workers to stage each row. But each band unpacks all
// of W. So this tries a few numbers of bands with both ways of staging. It takes the least value
// of total^2 * chain, which spends a percent more work only to save two percent of the time.
void MatMulPlan::DivideAmongWorkers(int64_t least_bands, int most_workers) {
  const int64_t most_bands = std::min(CeilDiv(M, tile_rows), RoundUp(least_bands, most_workers));
  const double alone = CountWork().total;
  std::tuple<double, bool, int64_t> best = {INFINITY, false, least_bands};
  for (int64_t count = least_bands; count < 2 * most_bands; count *= 2) {
    Divide(std::min(count, most_bands), most_workers);
    for (const bool shares : {false, true}) {
      shares_staging = shares && stages && workers >= kLeastSharingWorkers;
      const Work work = CountWork();
      if (workers >= kLeastSharingWorkers && work.total > kMostTotal * alone) continue;
      best = std::min(best, {work.total * work.total * work.chain, shares_staging,
                             std::min(count, most_bands)});
    }
  }
  shares_staging = std::get<bool>(best);
  Divide(std::get<int64_t>(best), most_workers);
}

Work MatMulPlan::CountWork() const {
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const double columns = real(panels * layout.width);
  const double row_staging = stages ? kStagingCost * real(depth) : 0;
  const double multiplying = (real(M) + kUnpackingCost * real(bands)) * real(depth) * columns;
  if (workers == 1)
    return {multiplying + real(M) * row_staging, multiplying + real(M) * row_staging};

  // Each worker starts on an equal range of tasks, which are in the order of their bands. Those
  // ranges and the bands cut each other into pieces, and each piece needs its band.
  const int64_t tasks = CappedTasks(CeilDiv(panels, bundle_panels), bands);
  const double busiest = (real(band_rows) + kUnpackingCost) * real(depth) *
                         real(bundle_panels * layout.width) * real(CeilDiv(tasks, workers));
  const int64_t pieces = std::min(tasks, workers + bands - std::gcd<int64_t>(workers, bands));
  const double rows_of_busiest = real(band_rows * CeilDiv(pieces, workers));
  if (!shares_staging) {
    return {multiplying + real(pieces) * real(M) / real(bands) * row_staging,
            kHandoverCost + busiest + rows_of_busiest * row_staging};
  }
  const double handovers = real(CeilDiv(bands, workers) * (staging_workers > 1 ? 2 : 1));
  const double staged_rows = real(tile_rows * CeilDiv(CeilDiv(M, tile_rows), staging_workers));
  return {multiplying + real(M) * row_staging, handovers * kHandoverCost + busiest +
                                                   staged_rows * row_staging +
                                                   rows_of_busiest * kFetchingCost * real(depth)};
}

void MatMulPlan::LayOutScratch(bool prepared) {
  const int64_t values = stages ? tile_rows * depth : 0;
  values_bytes = RoundUp(values * method->value_bytes, kCacheLine);
  tile_bytes = values_bytes + RoundUp(values / group_length * sizeof(GroupTotals), kCacheLine);
  const bool rounds = method->safeguard == Safeguard::kRounding;
  noise_length = rounds ? layout.padded_blocks() : 0;
  most_outliers = rounds ? MostOutliers(layout.K) : 0;

  worker_bytes = 0;
  const auto take = [&](int64_t bytes) {
    return std::exchange(worker_bytes, worker_bytes + RoundUp(bytes, kCacheLine));
  };
  const int64_t sums_bytes = band_rows * open_panels * layout.width * sizeof(float);
  offsets = {.tiles = take(band_rows / tile_rows * tile_bytes),
             .notes = take(band_rows * sizeof(RowNotes)),
             .noise = take(band_rows * noise_length * sizeof(float)),
             .outliers = take(band_rows * most_outliers * sizeof(Outlier)),
             .sums = take(sums_bytes),
             .outlier_sums = take(rounds ? sums_bytes : 0),
             .rejected = take(band_rows / tile_rows * sizeof(uint32_t)),
             .expanded = take(method->expanded_bytes),
             .codes = take(prepared ? 0 : layout.CodeBytes(slab_depth)),
             .heads = take(prepared ? 0 : open_panels * layout.head_bytes)};
}

int64_t MatMulPlan::MostScratchBytes(const Kernels& kernels, const MatMulFormat& format,
                                     int threads, bool prepared) {
  // Beyond one band the method is settled, and no part is larger than with endless rows.
  constexpr int64_t kEndlessRows = 1 << 30;
  const PanelLayout layout(format, kernels.panel_width);
  int64_t most = MatMulPlan(kernels, layout, kEndlessRows, threads, prepared).scratch_bytes();
  for (int64_t M = 1; M <= kMostBandRows; ++M) {
    most = std::max(most, MatMulPlan(kernels, layout, M, threads, prepared).scratch_bytes());
  }
  return most;
}

}  // namespace nbits::optimized
