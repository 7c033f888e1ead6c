// The points that are timed. docs/speed.md describes the classes.

#ifndef NBITS_BENCH_GRID_H_
#define NBITS_BENCH_GRID_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "schema/matmul_weights.h"

namespace nbits::conformance::bench {

// For Gather the table has N rows of K codes, and there are M indices.
struct Point {
  MatMulFormat format;
  int64_t M = 1;
  int threads = 2;
  bool gather = false;
  bool prepared = true;
  // Where no peer can follow, the nearest point that we are compared with in their place.
  std::shared_ptr<const Point> nearest;

  std::string Id() const;
  std::string Class() const;

  // The weights of a decoding step are long out of the cache when their turn comes again.
  bool from_memory() const { return !gather && M == 1; }
  int64_t weight_bytes() const {
    return format.N * (format.code_stride() + format.scale_stride() + format.zero_point_stride());
  }
};

// No point has more than `most_threads`. The quick grid is a part of the other.
std::vector<Point> Grid(bool quick, int most_threads);

// Shapes and formats that nothing has been tuned to: each in every class of MatMulNBits.
std::vector<Point> RandomPoints(int shapes, uint64_t seed, int most_threads);

}  // namespace nbits::conformance::bench

#endif  // NBITS_BENCH_GRID_H_
