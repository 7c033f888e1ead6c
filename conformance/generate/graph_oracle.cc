#include "conformance/generate/graph_oracle.h"

#include <cmath>
#include <map>
#include <memory>
#include <utility>

#include "conformance/operators/families.h"
#include "graph/session.h"
#include "reference/floating.h"

namespace nbits::conformance {
namespace {

// Returns a bound on the distance between a value of about this magnitude and its neighbour in the
// type. That covers a rounding by us and another by the runtime.
double Spacing(ElementType type, double magnitude) {
  const auto format = reference::FloatFormat::Of(type);
  return 2 * format.unit_roundoff() * (magnitude + reference::PowerOfTwo(format.min_exponent()));
}

// This is what is known of a computed tensor.
struct Bounds {
  Tensor value;                   // Holding it keeps its address from being used again.
  std::vector<double> tolerance;  // This applies if the tensor is an output of the model.
  std::vector<double> error;      // This applies if a node reads it, perhaps before it is rounded.
  double error_per_addend = 0;

  bool exact() const {
    return std::ranges::all_of(error, [](double e) { return e == 0; });
  }
};

class BoundingBackend final : public graph::Backend {
 public:
  explicit BoundingBackend(const judge::LibertiesOf& liberties) : liberties_(liberties) {}

  std::unique_ptr<graph::Kernel> MakeKernel(const graph::Operator& op) override {
    return std::make_unique<Quantized>(*this, *FindFamily(op.schema.name));
  }

  Result<Tensor> RunStandard(const graph::GraphNode& node,
                             std::span<const Tensor> inputs) override {
    Bounds result = {NBITS_TRY(graph::RunStandard(node, inputs))};
    if (node.Is("Relu")) {
      // It moves no two values apart, and rounds nothing.
      result.error = Of(inputs[0].bytes).error;
      result.tolerance = Of(inputs[0].bytes).tolerance;
    } else if (node.Is("Add") || node.Is("Mul")) {
      result.tolerance = result.error = Propagate(node.Is("Add"), inputs, result.value);
    } else {
      NBITS_TRY(RequireExact(inputs[0].bytes));
    }
    return Keep(std::move(result));
  }

  // Reshape, Identity, If and calls pass a tensor's bytes on, so its address finds its bounds.
  // Constants and graph inputs are exact.
  const Bounds& Of(Bytes bytes) const {
    const auto found = bounds_.find(bytes.data());
    return found == bounds_.end() ? exact_ : found->second;
  }

 private:
  class Quantized final : public graph::Kernel {
   public:
    Quantized(BoundingBackend& backend, const Family& family)
        : backend_(backend), family_(family) {}

    Result<Tensor> Run(const Node& node, const std::vector<bool>&) override {
      for (const std::optional<Operand>& input : node.inputs) {
        if (input && input->bytes) NBITS_TRY(backend_.RequireExact(*input->bytes));
      }
      const judge::Expectation expected =
          NBITS_TRY(family_.expect({&node, 1}, backend_.liberties_))[0];
      const Tensor& y = expected.value;
      Bounds result = {.value = y, .error_per_addend = expected.error_per_addend};
      result.tolerance = expected.tolerance ? reference::LoadFloats(ElementType::kDouble,
                                                                    expected.tolerance->bytes)
                                            : std::vector<double>(y.size());
      for (int64_t i = 0; const double tolerance : result.tolerance) {
        const double magnitude = std::abs(reference::LoadFloat(y.type, y.bytes, i++)) + tolerance;
        // A FLOAT sum has no tolerance only if it is exact. Any other value may have been rounded.
        const bool exact = y.type == ElementType::kFloat && expected.tolerance && tolerance == 0;
        result.error.push_back(exact ? 0 : tolerance + Spacing(y.type, magnitude));
      }
      return backend_.Keep(std::move(result));
    }

   private:
    BoundingBackend& backend_;
    const Family& family_;
  };

  std::vector<double> Propagate(bool add, std::span<const Tensor> inputs, const Tensor& y) const {
    const Bounds& first = Of(inputs[0].bytes);
    const Bounds& second = Of(inputs[1].bytes);
    std::vector<double> errors(y.size());
    for (int64_t i = 0; i < std::ssize(errors); ++i) {
      const auto read = [&](const Tensor& x, const Bounds& bounds) {
        const int64_t at = graph::BroadcastIndex(x.dims, y.dims, i);
        return std::pair(reference::LoadFloat(x.type, x.bytes, at),
                         bounds.error.empty() ? 0 : bounds.error[at]);
      };
      const auto [a, a_error] = read(inputs[0], first);
      const auto [b, b_error] = read(inputs[1], second);
      const double exact = add ? a + b : a * b;
      const double error = add ? a_error + b_error + first.error_per_addend * std::abs(b) +
                                     second.error_per_addend * std::abs(a)
                               : std::abs(a) * b_error + std::abs(b) * a_error + a_error * b_error;
      const bool rounds = error > 0 || reference::LoadFloat(y.type, y.bytes, i) != exact;
      // An input without a bound leaves the result without one, even where the other factor is 0.
      errors[i] = std::isinf(a_error + b_error) ? INFINITY
                  : rounds                      ? error + Spacing(y.type, std::abs(exact) + error)
                                                : 0;
    }
    return errors;
  }

  Status RequireExact(Bytes bytes) const {
    if (Of(bytes).exact()) return {};
    return Fail("it reads a value that may have been rounded, expected one that is known exactly");
  }

  Tensor Keep(Bounds bounds) {
    const uint8_t* address = bounds.value.bytes.data();
    return bounds_.insert_or_assign(address, std::move(bounds)).first->second.value;
  }

  const judge::LibertiesOf& liberties_;
  std::map<const uint8_t*, Bounds> bounds_;
  const Bounds exact_;
};

}  // namespace

Result<std::vector<judge::Expectation>> ExpectOfGraph(const graph::Model& model,
                                                      const DataSet& data,
                                                      const judge::LibertiesOf& liberties) {
  BoundingBackend backend(liberties);
  std::vector<judge::Expectation> expected;
  for (const auto& [name, value] : NBITS_TRY(graph::Session(model, backend).Run(data.inputs))) {
    std::vector<double> tolerance = backend.Of(value.bytes).tolerance;
    tolerance.resize(value.size());
    expected.push_back({value, Tensor::Of(ElementType::kDouble, value.dims, std::move(tolerance))});
  }
  return expected;
}

}  // namespace nbits::conformance
