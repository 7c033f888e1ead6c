#include "bindings/onnxruntime/attributes.h"
#include "bindings/onnxruntime/kernels/kernels.h"
#include "bindings/onnxruntime/neighbours/neighbours.h"
#include "bindings/onnxruntime/neighbours/rows.h"

namespace nbits::onnxruntime {
namespace {

// Activates the first input, and multiplies by the second if there is one.
class ActivationStep final : public Step {
 public:
  ActivationStep(Activation kind, int64_t width) : kind_(kind), width_(width) {}

  Status Run(StepCall& call) const override {
    const Rows rows = NBITS_TRY(Rows::Of(*this, call, width_));
    float* y = NBITS_TRY(FloatOutput(call, 0, rows.dims()));
    const FloatKernels& kernels = FloatKernelsFor(call.context().isa());
    rows.ForEach(call.context(), [&](int64_t row) {
      kernels.activate(kind_, rows.Source(0, row), rows.Source(1, row), width_, y + row * width_);
    });
    return {};
  }

 private:
  Activation kind_;
  int64_t width_;
};

// `nodes` has the first node of an activation, and gets the others.
std::optional<Activation> ReadActivation(std::vector<GraphNode>& nodes) {
  const GraphNode node = nodes[0];
  if (Is(node, "Gelu") && CheckAttributes(node, {"approximate"})) {
    const auto approximate = AttributeOr<std::string>(node, "approximate", "none");
    if (approximate == "none") return Activation::kGelu;
    if (approximate == "tanh") return Activation::kTanhGelu;
  }
  if (IsPlain(node, "Gelu", kMicrosoft)) return Activation::kGelu;
  if (IsPlain(node, "FastGelu", kMicrosoft) && !Input(node, 1)) return Activation::kTanhGelu;
  if (!IsPlain(node, "Sigmoid")) return std::nullopt;
  const GraphNode product = nodes.emplace_back(SoleReader(Output(node)));
  if (IsPlain(product, "Mul") &&
      NameOf(OtherInput(product, Output(node))) == NameOf(Input(node, 0)))
    return Activation::kSwish;
  return std::nullopt;
}

}  // namespace

std::optional<Match> MatchActivation(GraphNode node) {
  std::vector<GraphNode> nodes = {node};
  const std::optional<Activation> kind = ReadActivation(nodes);
  const std::optional<int64_t> width = kind ? RowWidth(Input(node, 0)) : std::nullopt;
  if (!width) return std::nullopt;
  const GraphValue activated = Output(nodes.back());
  const GraphNode product = SoleReader(activated);
  GraphValue factor;
  if (IsPlain(product, "Mul") && RowWidth(OtherInput(product, activated)) == width) {
    factor = OtherInput(product, activated);
    nodes.push_back(product);
  }
  auto step = std::make_unique<ActivationStep>(*kind, *width);
  step->inputs = {NameOf(Input(node, 0)), NameOf(factor)};
  step->outputs = {NameOf(Output(nodes.back()))};
  return Match{std::move(nodes), std::move(step)};
}

}  // namespace nbits::onnxruntime
