#include "optimized/matmul_plan.h"

#include <algorithm>
#include <cmath>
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

// Handing work to a spinning thread costs about 1 us. This many products take a few times that.
constexpr double kLeastProductsPerWorker = 100'000;

// Staging an activation costs about as much as reading and unpacking this many weights.
constexpr double kStagingCost = 16;

// Returns panels * bands, but at most 2^40. For any number of workers that is more than enough
// tasks, and the true product can overflow for shapes that are only asked about.
int64_t CappedTasks(int64_t panels, int64_t bands) {
  constexpr int64_t kPlenty = int64_t{1} << 40;
  return panels > kPlenty / bands ? kPlenty : panels * bands;
}

// Cuts `total` into the fewest equal parts that are no larger than `most`, and returns their size.
int64_t EvenPart(int64_t total, int64_t most) { return CeilDiv(total, CeilDiv(total, most)); }

bool Suits(const Method& method, const MatMulFormat& format, int64_t M) {
  const Scope& scope = method.scope;
  return M >= scope.least_rows && M <= scope.most_rows &&
         format.block_size >= scope.least_block_size &&
         format.K >=
             scope.least_groups * std::min<int64_t>(format.block_size, method.max_group_length) &&
         (scope.floating_zero_points || format.zero_points != ZeroPoints::kFloating) &&
         (!scope.permitted || scope.permitted());
}

const Method& ChooseMethod(const Methods& methods, const MatMulFormat& format, int64_t M) {
  const std::vector<Method>& list = format.accuracy_level == 4 ? methods.level4 : methods.level0;
  return *std::find_if(list.rbegin(), list.rend(),
                       [&](const Method& m) { return Suits(m, format, M); });
}

// Each band unpacks all of W, and each worker in a band stages all of the band. The sum of the two
// is least with about the number of bands that this returns.
int64_t CheapestBands(int64_t M, int64_t N, int workers) {
  const double bands =
      std::sqrt(kStagingCost * workers * static_cast<double>(M) / static_cast<double>(N));
  return std::lround(std::clamp<double>(bands, 1, workers));
}

}  // namespace

MatMulPlan::MatMulPlan(const Kernels& kernels, const MatMulFormat& format, int64_t M, int threads,
                       bool prepared)
    : layout(format, kernels.panel_width) {
  methods = &kernels.methods[WidthIndex(layout.code_bits)];
  method = &ChooseMethod(*methods, format, M);
  group_length = std::min<int64_t>(format.block_size, method->max_group_length);
  depth = RoundUp(format.K, group_length);
  slab_depth = EvenPart(depth / group_length, method->slab_depth / group_length) * group_length;

  workers = WorkersFor(static_cast<double>(M) * depth * format.N, kLeastProductsPerWorker, threads);
  const int64_t panels = layout.panels();
  tile_rows = EvenPart(M, method->tile_rows);
  const int64_t tiles = CeilDiv(M, tile_rows);
  const int64_t most_rows =
      std::min(kMostBandRows, kBandSlabBytes / (slab_depth * method->value_bytes));
  const int64_t least_bands =
      std::max({CeilDiv(tiles, CeilDiv(most_rows, method->tile_rows)),
                CheapestBands(M, format.N, workers), CeilDiv(workers, panels)});
  const int64_t band_tiles = CeilDiv(tiles, least_bands);
  band_rows = band_tiles * tile_rows;
  bands = CeilDiv(tiles, band_tiles);
  // A single tile needs no slabs. Direct methods add group by group, so no bit changes.
  if (tiles == 1 && prepared && !method->expand) slab_depth = depth;

  const int64_t share =
      workers == 1 ? panels : CeilDiv(CappedTasks(panels, bands), workers * kLeastTasksPerWorker);
  bundle_panels = M > kMostUnbundledRows
                      ? std::min<int64_t>({share, panels, kBundleColumns / layout.width})
                      : 1;
  bundles = CeilDiv(panels, bundle_panels);
  workers = std::min<int64_t>(workers, CappedTasks(bundles, bands));
  LayOutScratch(prepared);
}

void MatMulPlan::LayOutScratch(bool prepared) {
  values_bytes = RoundUp(tile_rows * depth * method->value_bytes, kCacheLine);
  tile_bytes =
      values_bytes + RoundUp(tile_rows * (depth / group_length) * sizeof(GroupTotals), kCacheLine);
  const bool rounds = method->safeguard == Safeguard::kRounding;
  noise_length = rounds ? layout.padded_blocks() : 0;
  most_outliers = rounds ? MostOutliers(layout.K) : 0;

  worker_bytes = 0;
  const auto take = [&](int64_t bytes) {
    return std::exchange(worker_bytes, worker_bytes + RoundUp(bytes, kCacheLine));
  };
  const int64_t sums_bytes = band_rows * bundle_panels * layout.width * sizeof(float);
  offsets = {.tiles = take(band_rows / tile_rows * tile_bytes),
             .notes = take(band_rows * sizeof(RowNotes)),
             .noise = take(band_rows * noise_length * sizeof(float)),
             .outliers = take(band_rows * most_outliers * sizeof(Outlier)),
             .sums = take(sums_bytes),
             .outlier_sums = take(rounds ? sums_bytes : 0),
             .expanded = take(method->expanded_bytes),
             .codes = take(prepared ? 0 : layout.CodeBytes(slab_depth)),
             .heads = take(prepared ? 0 : bundle_panels * layout.head_bytes)};
}

int64_t MatMulPlan::MostScratchBytes(const Kernels& kernels, const MatMulFormat& format,
                                     int threads, bool prepared) {
  // Beyond one band the method is settled, and no part is larger than with endless rows.
  constexpr int64_t kEndlessRows = 1 << 30;
  int64_t most = MatMulPlan(kernels, format, kEndlessRows, threads, prepared).scratch_bytes();
  for (int64_t M = 1; M <= kMostBandRows; ++M) {
    most = std::max(most, MatMulPlan(kernels, format, M, threads, prepared).scratch_bytes());
  }
  return most;
}

}  // namespace nbits::optimized
