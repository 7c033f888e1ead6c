// How one multiplication is cut up for the caches and the threads, and where its scratch goes.
//
// A is cut into bands of rows, and each band into tiles. W is cut into bundles of columns, each
// bundle into panels, and each panel along K into slabs. In the usual terms of GEMM a band has `mc`
// rows, a tile `mr`, a bundle `nc` columns, a panel `nr`, and a slab is `kc` deep.
//
//   for each band of rows of A                     staged before its first task
//     for each bundle of panels, in parallel       a task; its sums stay in L2
//       for each slab along K                      the band's part of it stays in L2
//         for each panel of the bundle             this slab of it stays in L1
//           for each tile of the band              the micro-kernel
//
// With few workers, each stages the bands that it needs for itself, and nobody waits for anybody.
// With many, that would repeat too much work. Then they go through the bands in rounds: they share
// out the staging of a round's tiles, and when that is done, its tasks.
//
// The order in which a row's products are added depends on the shapes and on that row's own values
// alone. So its result is the same to the bit on any number of threads, with the weights prepared
// or not, and whatever the other rows hold.

#ifndef NBITS_OPTIMIZED_MATMUL_PLAN_H_
#define NBITS_OPTIMIZED_MATMUL_PLAN_H_

#include <cstdint>

#include "optimized/kernels/kernels.h"
#include "optimized/kernels/panel.h"

namespace nbits::optimized {

// Returns the method that a call with M rows takes.
const Method& ChooseMethod(const Kernels& kernels, const PanelLayout& layout, int64_t M);

// An estimate of what a plan costs. The unit is the time for one product of an activation and a
// weight.
struct Work {
  double total;  // All the workers together do this much.
  double chain;  // This much of it has to be done in sequence.
};

struct MatMulPlan {
  // The format must be supported, and M at least 1. Unless the weights are `prepared`, workers pack
  // each slab as they reach it. Other weights of the same format may share the staged A, and have
  // `other_panels` in all.
  MatMulPlan(const Kernels& kernels, const PanelLayout& panel_layout, int64_t rows, int threads,
             bool prepared, int64_t other_panels = 0);

  // Returns the largest scratch_bytes() that any M gives.
  static int64_t MostScratchBytes(const Kernels& kernels, const MatMulFormat& format, int threads,
                                  bool prepared);

  int64_t scratch_bytes() const { return workers * worker_bytes; }

  // A round has this many bands. Shared bands lie in the workers' scratch, one in each.
  int64_t round_bands() const { return shares_staging ? workers : bands; }

  Work CountWork() const;

  PanelLayout layout;
  int64_t M;
  int64_t panels;          // This includes the other panels.
  const Methods* methods;  // These are the kernels for the width of the codes.
  const Method* method;    // This is the one of them that the call takes.
  int group_length;
  int64_t depth;  // This is K, rounded up to whole groups.
  int64_t slab_depth;

  // The last tile, band and bundle may be smaller than these say.
  int tile_rows;
  int64_t band_rows;  // This is a whole number of tiles.
  int64_t bands;
  int64_t bundle_panels;
  // So many panels of a bundle have unfinished sums at a time. It is 1 if a panel is one slab.
  int64_t open_panels;
  int workers;

  bool stages;  // This is false if the method reads A in place.
  bool shares_staging = false;
  int staging_workers = 1;  // So many workers share it.
  bool prefetches_y;

  // A staged tile takes `tile_bytes`. Its values come first, and its totals follow them.
  int64_t values_bytes;
  int64_t tile_bytes;

  // These are the lengths of the two spans in each row's notes.
  int64_t noise_length;
  int64_t most_outliers;

  // Each worker has `worker_bytes` of scratch, whose parts start at these offsets.
  struct Offsets {
    int64_t tiles;         // The band's staged tiles.
    int64_t notes;         // A RowNotes for each row of the band.
    int64_t noise;         // The memory of their `noise`.
    int64_t outliers;      // The memory of their `outliers`.
    int64_t sums;          // Floats [open panel][row of the band][width].
    int64_t outlier_sums;  // The same again, if the method sets outliers aside.
    int64_t rejected;      // The review's mask for each tile of the band.
    int64_t expanded;      // One expanded slab, if the method expands.
    int64_t codes;         // One packed slab, unless the weights are prepared.
    int64_t heads;         // The heads of the open panels, unless the weights are prepared.
  } offsets;
  int64_t worker_bytes;

 private:
  // Sets the sizes of bands and bundles, and how many of `most_workers` have a task.
  void Divide(int64_t most_bands, int most_workers);
  // The plan must have been divided for one worker.
  void DivideAmongWorkers(int64_t least_bands, int most_workers);
  void LayOutScratch(bool prepared);
};

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_MATMUL_PLAN_H_
