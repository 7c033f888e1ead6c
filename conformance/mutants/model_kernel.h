// The model kernel as a runtime. It measures the suite: no correct variant of it may be blamed, and
// no mutant may pass. The diagnosis names a runtime's mistake by the mutant that it behaves like.

#ifndef NBITS_CONFORMANCE_MUTANTS_MODEL_KERNEL_H_
#define NBITS_CONFORMANCE_MUTANTS_MODEL_KERNEL_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/generate/oracle.h"
#include "conformance/mutants/gather_stages.h"
#include "conformance/mutants/matmul_stages.h"
#include "conformance/run/runtime.h"

namespace nbits::conformance::model {

struct Kernel final : Runtime {
  MatMulStages matmul;
  GatherStages gather;
  std::optional<Rule> unchecked;  // It runs what breaks this rule.

  RuntimeInfo info() const override { return {"model kernel"}; }
  Result<std::vector<Outcome>> Run(const Case& c) override;
};

struct CorrectKernel {
  std::string_view name;
  Profile profile;  // The strictest that allows it.
  Kernel kernel;
};

// Between them they use every permission of both profiles.
std::vector<CorrectKernel> CorrectKernels();

}  // namespace nbits::conformance::model

#endif  // NBITS_CONFORMANCE_MUTANTS_MODEL_KERNEL_H_
