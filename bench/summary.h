// A benchmark's results, for people and for programs.

#ifndef NBITS_BENCH_SUMMARY_H_
#define NBITS_BENCH_SUMMARY_H_

#include <string>
#include <vector>

#include "bench/bench.h"

namespace nbits::bench {

// These return the heading of the table of points, and the line for one point.
std::string PointHeading();
std::string PointLine(const PointResult& result);

// A table's first row is its heading.
using Table = std::vector<std::vector<std::string>>;

// Returns the tables that sum up a run: the classes, the peers, and our own interfaces. It leaves
// out one that would be empty.
std::vector<Table> Tables(const Results& results);

// Describes the CPU, its limits, the peers' versions, the speed of preparing and our accuracy.
std::string Circumstances(const Results& results);

std::string ToJson(const Results& results);

}  // namespace nbits::bench

#endif  // NBITS_BENCH_SUMMARY_H_
