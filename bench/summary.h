// A benchmark's results, for people and for programs.

#ifndef NBITS_BENCH_SUMMARY_H_
#define NBITS_BENCH_SUMMARY_H_

#include <string>
#include <vector>

#include "bench/bench.h"

namespace nbits::conformance::bench {

// One line, under PointHeading.
std::string PointHeading();
std::string PointLine(const PointResult& result);

// A heading, then a row for each class.
std::vector<std::vector<std::string>> ClassTable(const Results& results);

// The CPU, its limits, the peers, preparation and accuracy.
std::string Circumstances(const Results& results);

std::string ToJson(const Results& results);

}  // namespace nbits::conformance::bench

#endif  // NBITS_BENCH_SUMMARY_H_
