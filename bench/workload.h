// A workload is the data of one point, with the means to check every element of its outputs.
//
// Columns of W and rows of A repeat with short prime periods. That costs a kernel nothing, and lets
// the reference judge a product of any size from one period.

#ifndef NBITS_BENCH_WORKLOAD_H_
#define NBITS_BENCH_WORKLOAD_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bench/peers.h"
#include "bench/point.h"
#include "conformance/case/case.h"

namespace nbits::bench {

class Workload {
 public:
  // Each of the nodes has weights of its own. GatherBlockQuantized always has one node.
  static Result<Workload> Create(const Point& point, int64_t nodes);

  const Point& point() const { return point_; }
  // The nodes share one input, and each has an output. The data set has no expectations.
  const conformance::Case& as_case() const { return case_; }
  size_t nodes() const { return case_.model.graph.nodes.size(); }

  // Returns the relative error: the root mean square of the errors, divided by that of the expected
  // values. It fails on a wrong element, and on a relative error that no rounding explains.
  Result<double> Check(std::span<const Tensor> outputs, Accuracy accuracy) const;

 private:
  Status AddMatMul(int64_t nodes);
  Status AddGather();

  Point point_;
  conformance::Case case_;
  // The next four describe one period of the output.
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  std::vector<double> expected_;
  std::vector<double> tolerances_[2];  // There is one for each Accuracy.
  std::vector<int64_t> row_of_;        // Row m of an output repeats row_of_[m] of the period.
};

}  // namespace nbits::bench

#endif  // NBITS_BENCH_WORKLOAD_H_
