// Runs a workload on the optimized implementation, with the calls that a runtime would make.

#ifndef NBITS_BENCH_OWN_RUN_H_
#define NBITS_BENCH_OWN_RUN_H_

#include <optional>
#include <vector>

#include "bench/workload.h"
#include "graph/operators.h"
#include "optimized/matmul_nbits.h"

namespace nbits::bench {

class OwnRun {
 public:
  // Prepares the weights and allocates the outputs. Both arguments are borrowed.
  static Result<OwnRun> Create(const Workload& workload, optimized::Context& context);

  // Validates the inputs and runs every node.
  Status operator()();

  std::vector<Tensor> outputs() const;
  double preparing_seconds() const { return preparing_seconds_; }

 private:
  struct Step {
    conformance::CaseNode node;
    graph::Output output;
    std::optional<optimized::PreparedMatMul> prepared;
  };

  bool gather_ = false;
  optimized::Context* context_ = nullptr;
  std::vector<Step> steps_;
  double preparing_seconds_ = 0;
};

}  // namespace nbits::bench

#endif  // NBITS_BENCH_OWN_RUN_H_
