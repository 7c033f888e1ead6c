#include "conformance/functions/host_backend.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace nbits::conformance {
namespace {

// A function gets every attribute, so the defaults are filled in.
void AddAttributes(const OperatorSchema& schema, const Node& node, HostRequest& request) {
  request.AddNumber(std::ssize(schema.attributes));
  for (const AttributeSchema& attribute : schema.attributes) {
    const auto given = std::ranges::find(node.attributes, attribute.name, &Attribute::name);
    request.AddText(attribute.name);
    request.AddNumber(given != node.attributes.end() ? given->value : *attribute.default_value);
  }
}

}  // namespace

class HostBackend::HostKernel final : public graph::Kernel {
 public:
  HostKernel(HostBackend& backend, const OperatorSchema& schema)
      : backend_(backend), schema_(schema) {}

  Result<Tensor> Run(const Node& node, const std::vector<bool>& constant) override {
    const TensorType output = NBITS_TRY(schema_.infer(node)).output;
    for (const std::optional<Operand>& input : node.inputs) {
      if (input && input->encoded) return Fail("an operand is encoded, expected tensors");
    }
    const Dims dims = *KnownDims(*output.shape);
    const int64_t bytes = NBITS_TRY(ByteCount(schema_.output, output.element, dims));
    const bool first_call = !number_;
    if (first_call) number_ = backend_.nodes_++;

    HostRequest request(HOST_CALL);
    request.AddNumber(*number_);
    request.AddNumber(backend_.settings_.placement);
    request.AddNumber(backend_.settings_.threads);
    request.AddText(schema_.name);
    AddAttributes(schema_, node, request);
    AddInputs(node, constant, first_call, request);
    request.AddText(schema_.output);
    request.AddType(output.element, dims);
    request.AddNumber(bytes);

    Result<HostReply> reply =
        backend_.connection_.Exchange(request, bytes, backend_.settings_.timeout);
    if (reply && reply->kind == Outcome::Kind::kRan) {
      if (std::ssize(reply->payload) == bytes) {
        return Tensor::Of(output.element, dims, std::move(reply->payload));
      }
      reply = Fail("the kernel host sent {} bytes, expected {}", reply->payload.size(), bytes);
    }
    backend_.failure_ = std::move(reply);
    return Fail("the function failed");
  }

 private:
  void AddInputs(const Node& node, const std::vector<bool>& constant, bool first_call,
                 HostRequest& request) const {
    request.AddNumber(std::ssize(schema_.inputs));
    for (size_t slot = 0; slot < schema_.inputs.size(); ++slot) {
      const Operand* input = node.input(slot);
      request.AddText(schema_.inputs[slot]);
      if (!input) {
        request.AddNumber(HOST_OMITTED);
      } else if (constant[slot] && !first_call) {
        request.AddNumber(HOST_KEPT);
      } else {
        request.AddNumber(constant[slot] ? HOST_CONSTANT : HOST_VARIABLE);
        request.AddType(input->type.element, *KnownDims(*input->type.shape));
        request.AddBlob(*input->bytes);
      }
    }
  }

  HostBackend& backend_;
  const OperatorSchema& schema_;
  std::optional<int64_t> number_;  // The host knows the node by this, from its first call on.
};

std::unique_ptr<graph::Kernel> HostBackend::MakeKernel(const graph::Operator& op) {
  if (!std::ranges::contains(settings_.operators, op.schema.name)) {
    return graph::ReferenceBackend().MakeKernel(op);
  }
  return std::make_unique<HostKernel>(*this, op.schema);
}

}  // namespace nbits::conformance
