// Model kernels as a runtime, so that they can be judged like any other.

#ifndef NBITS_CONFORMANCE_GENERATE_MODEL_RUNTIME_H_
#define NBITS_CONFORMANCE_GENERATE_MODEL_RUNTIME_H_

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "conformance/generate/mutant.h"
#include "conformance/run/runtime.h"

namespace nbits::conformance::model {

// Uses the given kernel for one operator, and the plain model kernels for the others.
class ModelRuntime final : public Runtime {
 public:
  ModelRuntime() = default;
  ModelRuntime(std::string_view op, Kernel kernel) : op_(op), kernel_(std::move(kernel)) {}
  explicit ModelRuntime(const Mutant& mutant)
      : op_(mutant.op), kernel_(mutant.kernel), unchecked_(mutant.unchecked) {}

  RuntimeInfo info() const override { return {"model kernel"}; }
  Result<std::vector<Outcome>> Run(const Case& c) override;

 private:
  std::string_view op_;
  Kernel kernel_;
  std::optional<Rule> unchecked_;
};

// These list those of every operator.
std::vector<Mutant> Mutants();
std::vector<CorrectKernel> CorrectKernels();

}  // namespace nbits::conformance::model

#endif  // NBITS_CONFORMANCE_GENERATE_MODEL_RUNTIME_H_
