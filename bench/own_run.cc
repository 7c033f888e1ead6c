#include "bench/own_run.h"

#include <utility>

#include "bench/machine.h"
#include "optimized/gather_block_quantized.h"

namespace nbits::bench {

Result<OwnRun> OwnRun::Create(const Workload& workload, optimized::Context& context) {
  const Point& point = workload.point();
  const conformance::Case& c = workload.as_case();
  OwnRun run;
  run.gather_ = point.gather;
  run.context_ = &context;
  const Dims dims = *KnownDims(*c.model.graph.outputs[0].declared.type.shape);
  for (conformance::CaseNode& node : NBITS_TRY(conformance::NodesOf(c.model, c.data_sets[0]))) {
    Step step = {std::move(node), NBITS_TRY(graph::Output::Allocate(point.format.type, dims))};
    if (!point.gather && point.prepared) {
      const Stopwatch stopwatch;
      const auto weights = NBITS_TRY(CheckMatMulWeights(step.node.node));
      step.prepared = NBITS_TRY(optimized::PreparedMatMul::Create(weights, context));
      run.preparing_seconds_ += stopwatch.seconds();
    }
    run.steps_.push_back(std::move(step));
  }
  return run;
}

Status OwnRun::operator()() {
  for (const auto& [operands, output, prepared] : steps_) {
    const Node& node = operands.node;
    if (gather_) {
      NBITS_TRY(optimized::Run(NBITS_TRY(CheckGather(node)), output.bytes, *context_));
    } else if (prepared) {
      const auto call = NBITS_TRY(prepared->Check(*node.input(matmul::kA), nullptr));
      NBITS_TRY(prepared->Run(call, output.bytes, *context_));
    } else {
      NBITS_TRY(optimized::Run(NBITS_TRY(CheckMatMul(node)), output.bytes, *context_));
    }
  }
  return {};
}

std::vector<Tensor> OwnRun::outputs() const {
  std::vector<Tensor> tensors;
  tensors.reserve(steps_.size());
  for (const Step& step : steps_) tensors.push_back(step.output.tensor);
  return tensors;
}

}  // namespace nbits::bench
