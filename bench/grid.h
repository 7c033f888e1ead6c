// Lists of points to time. All of them are for one thread until OnThreads says otherwise.

#ifndef NBITS_BENCH_GRID_H_
#define NBITS_BENCH_GRID_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "bench/point.h"

namespace nbits::bench {

// Returns the grid, which is a fixed list of points, or a part of it if `quick`.
std::vector<Point> Grid(bool quick);

// Returns points that nothing has been tuned to. M, K and N are each log-uniform, and each shape
// appears at both levels.
std::vector<Point> RandomPoints(int shapes, uint64_t seed);

// Returns the shape "MxKxN" with usual weights, at both levels.
Result<std::vector<Point>> PointsOfShape(std::string_view shape);

// Returns every point on each number of threads.
std::vector<Point> OnThreads(std::span<const Point> points, std::span<const int> threads);

}  // namespace nbits::bench

#endif  // NBITS_BENCH_GRID_H_
