#include "conformance/generate/model_runtime.h"

#include <deque>
#include <map>
#include <memory>

#include "conformance/operators/families.h"
#include "conformance/run/in_process.h"

namespace nbits::conformance::model {
namespace {

// This is an operator's first call on a loaded model. It owns the operands that may go away.
struct FirstCall {
  explicit FirstCall(Call original) : call(std::move(original)) {
    for (size_t slot = 0; slot < call.node.inputs.size(); ++slot) {
      std::optional<Operand>& operand = call.node.inputs[slot];
      if (!operand || !operand->bytes || !call.fed[slot]) continue;
      operand->bytes = copies.emplace_back(operand->bytes->begin(), operand->bytes->end());
    }
  }

  Call call;
  std::deque<std::vector<uint8_t>> copies;
};

class NodeKernel final : public graph::Kernel {
 public:
  NodeKernel(const model::Kernel& kernel, std::optional<FirstCall>& first)
      : kernel_(kernel), first_(first) {}

  Result<Tensor> Run(const Node& node, const std::vector<bool>& constant) override {
    Call call = {node};
    for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
      call.fed.push_back(node.input(slot) && !constant[slot]);
    }
    if (!first_) first_.emplace(call);
    return previous_ = NBITS_TRY(kernel_(call, first_->call, previous_.bytes));
  }

 private:
  const model::Kernel& kernel_;
  std::optional<FirstCall>& first_;
  Tensor previous_;
};

class ModelBackend final : public graph::Backend {
 public:
  ModelBackend(std::string_view op, const model::Kernel& kernel) : op_(op), kernel_(kernel) {}

  std::unique_ptr<graph::Kernel> MakeKernel(const graph::Operator& op) override {
    const std::string_view name = op.schema.name;
    return std::make_unique<NodeKernel>(name == op_ ? kernel_ : FindFamily(name)->model_kernel,
                                        first_calls_[name]);
  }

 private:
  std::string_view op_;
  const model::Kernel& kernel_;
  std::map<std::string_view, std::optional<FirstCall>> first_calls_;
};

}  // namespace

Result<std::vector<Outcome>> ModelRuntime::Run(const Case& c) {
  ModelBackend backend(op_, kernel_);
  std::vector<Outcome> outcomes = RunInProcess(c, backend);
  // A mutant that lacks a check runs the node anyway, and gives nothing that can be read.
  if (unchecked_ && !outcomes.empty() && outcomes.back().rule == Name(*unchecked_)) {
    outcomes.back().kind = Outcome::Kind::kUnreadable;
  }
  return outcomes;
}

std::vector<Mutant> Mutants() {
  std::vector<Mutant> all;
  for (const Family* family : Families()) all.append_range(family->mutants());
  return all;
}

std::vector<CorrectKernel> CorrectKernels() {
  std::vector<CorrectKernel> all;
  for (const Family* family : Families()) all.append_range(family->correct_kernels());
  return all;
}

}  // namespace nbits::conformance::model
