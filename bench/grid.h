// The points that are timed. A point is one operator with its shapes, format and number of threads.
// The grid is a fixed list of points, and a class is a kind of point, such as `decode-4`.
// docs/speed.md describes the classes.

#ifndef NBITS_BENCH_GRID_H_
#define NBITS_BENCH_GRID_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "schema/matmul_weights.h"

namespace nbits::bench {

// For GatherBlockQuantized the table has N rows of K codes, and there are M indices.
struct Point {
  MatMulFormat format;
  int64_t M = 1;
  int threads = 2;
  bool gather = false;
  bool prepared = true;  // The weights are packed before the timing starts.
  // No peer runs some formats, such as INT3. Such a point is compared with our own time on this
  // one, which differs from it in that respect alone.
  std::shared_ptr<const Point> nearest;

  std::string Id() const;
  std::string Class() const;

  // Returns whether the weights must come from memory. When a model generates one token at a time,
  // they have long left the cache when their turn comes again.
  bool from_memory() const { return !gather && M == 1; }
  int64_t weight_bytes() const {
    return format.N * (format.code_stride() + format.scale_stride() + format.zero_point_stride());
  }
};

// Returns the grid, or a part of it if `quick`. No point has more than `most_threads` threads.
std::vector<Point> Grid(bool quick, int most_threads);

// Returns points that nothing has been tuned to. Each random shape appears at both levels, with one
// row, a batch and a prefill.
std::vector<Point> RandomPoints(int shapes, uint64_t seed, int most_threads);

}  // namespace nbits::bench

#endif  // NBITS_BENCH_GRID_H_
