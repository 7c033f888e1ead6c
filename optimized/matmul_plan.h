// How one multiplication is cut up for the caches and the threads, and where its scratch goes.
//
//   for each band of rows of A                     staged by each worker that needs it
//     for each bundle of panels, in parallel       a task; its sums stay in L2
//       for each slab along K                      the band's part of it stays in L2
//         for each panel of the bundle             this slab of it stays in L1
//           for each tile of the band              the micro-kernel
//
// Workers share nothing that is written but Y: staging a row again costs less than fetching it from
// another core's cache, and nobody waits for anybody.
//
// The order of additions depends on the shapes alone. So the result is the same to the bit on any
// number of threads, with the weights prepared or not.

#ifndef NBITS_OPTIMIZED_MATMUL_PLAN_H_
#define NBITS_OPTIMIZED_MATMUL_PLAN_H_

#include <cstdint>

#include "optimized/kernels/kernels.h"
#include "optimized/kernels/panel.h"

namespace nbits::optimized {

struct MatMulPlan {
  // M is at least 1. Unless the weights are `prepared`, workers pack each slab as they reach it.
  MatMulPlan(const Kernels& kernels, const MatMulFormat& format, int64_t M, int threads,
             bool prepared);

  // The most scratch_bytes() of any M.
  static int64_t MostScratchBytes(const Kernels& kernels, const MatMulFormat& format, int threads,
                                  bool prepared);

  // A worker's scratch has these parts in this order.
  int64_t worker_bytes() const { return band_bytes + sums_bytes + expanded_bytes + packed_bytes; }
  int64_t scratch_bytes() const { return workers * worker_bytes(); }

  PanelLayout layout;
  const Method* method;
  int group;      // Its length.
  int64_t depth;  // K in whole groups.
  int64_t slab_depth;

  int tile_rows;
  int64_t band_rows;  // Whole tiles.
  int64_t bands;
  int64_t bundle_panels;
  int64_t bundles;
  int workers;

  int64_t values_bytes;  // Of a staged tile. Its totals follow.
  int64_t tile_bytes;
  int64_t band_bytes;
  int64_t sums_bytes;
  int64_t expanded_bytes;
  int64_t packed_bytes;  // A slab's codes, and the bundle's heads.
};

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_MATMUL_PLAN_H_
