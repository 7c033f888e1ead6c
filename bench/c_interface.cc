#include "bench/c_interface.h"

#include <deque>
#include <utility>
#include <vector>

#include "bench/machine.h"
#include "bindings/nbits.h"
#include "graph/operators.h"

namespace nbits::bench {
namespace {

Status Ensure(nbits_status status) {
  if (status != NBITS_OK) return Fail("{}", nbits_error());
  return {};
}

// One node in the structs of nbits.h. They point at each other, so a call must stay where it is.
class Call {
 public:
  // The node is borrowed.
  Status Prepare(const conformance::CaseNode& given, nbits_context* context) {
    for (const Attribute& attribute : given.node.attributes)
      attributes_.push_back({attribute.name.c_str(), attribute.value});
    for (const std::optional<Operand>& input : given.node.inputs)
      inputs_.push_back(input ? Describe(*input) : nullptr);
    node_ = {given.op_type.c_str(), attributes_.data(), attributes_.size(), inputs_.data(),
             inputs_.size()};
    nbits_shape shape;
    NBITS_TRY(Ensure(nbits_check(&node_, &shape)));
    output_ = NBITS_TRY(graph::Output::Allocate(static_cast<ElementType>(shape.type),
                                                Dims(shape.dims, shape.dims + shape.rank)));
    if (given.op_type != "MatMulNBits") return {};
    return Ensure(nbits_prepare(context, &node_, std::out_ptr(weights_)));
  }

  Status Run(nbits_context* context) const {
    const MutableBytes y = output_.bytes;
    if (!weights_) return Ensure(nbits_run(context, &node_, y.data(), y.size()));
    return Ensure(
        nbits_run_prepared(context, weights_.get(), inputs_[0], nullptr, y.data(), y.size()));
  }

  const Tensor& output() const { return output_.tensor; }

 private:
  const nbits_tensor* Describe(const Operand& input) {
    const Dims& dims = dims_.emplace_back(*KnownDims(*input.type.shape));
    return &tensors_.emplace_back(static_cast<int32_t>(input.type.element),
                                  static_cast<int32_t>(dims.size()), dims.data(),
                                  input.bytes->data(), input.bytes->size());
  }

  std::vector<nbits_attribute> attributes_;
  std::deque<Dims> dims_;
  std::deque<nbits_tensor> tensors_;
  std::vector<const nbits_tensor*> inputs_;
  nbits_node node_ = {};
  graph::Output output_;
  std::unique_ptr<nbits_weights, void (*)(nbits_weights*)> weights_{nullptr, nbits_weights_destroy};
};

class CInterface final : public conformance::TimedRuntime {
 public:
  Status Open(const nbits_options& options) {
    return Ensure(nbits_context_create(&options, std::out_ptr(context_)));
  }

  conformance::RuntimeInfo info() const override { return {"libnbits", nbits_version()}; }

  Result<std::vector<conformance::Outcome>> Run(const conformance::Case& c) override {
    return std::vector{NBITS_TRY(Time(c, {}, 0)).outcome};
  }

  Result<Timed> Time(const conformance::Case& c, const Path&, double seconds) override {
    const auto nodes = NBITS_TRY(conformance::NodesOf(c.model, c.data_sets[0]));
    std::deque<Call> calls;
    for (const conformance::CaseNode& node : nodes)
      NBITS_TRY(calls.emplace_back().Prepare(node, context_.get()));
    Timed timed;
    timed.seconds = NBITS_TRY(TimeCalls(seconds, [&] -> Status {
      for (const Call& call : calls) NBITS_TRY(call.Run(context_.get()));
      return {};
    }));
    for (const Call& call : calls) timed.outcome.outputs.push_back(call.output());
    return timed;
  }

 private:
  std::unique_ptr<nbits_context, void (*)(nbits_context*)> context_{nullptr, nbits_context_destroy};
};

}  // namespace

Result<std::unique_ptr<conformance::TimedRuntime>> StartCInterface(int threads,
                                                                   const std::string& isa) {
  auto runtime = std::make_unique<CInterface>();
  NBITS_TRY(runtime->Open({.isa = isa.c_str(), .threads = threads}));
  return runtime;
}

}  // namespace nbits::bench
