#include <algorithm>

#include "bindings/onnxruntime/attributes.h"
#include "bindings/onnxruntime/kernels/kernels.h"
#include "bindings/onnxruntime/neighbours/neighbours.h"
#include "bindings/onnxruntime/neighbours/rows.h"

namespace nbits::onnxruntime {
namespace {

// The step normalizes x + skip + bias. Its outputs are the result, and that sum if it is wanted.
enum Slot : size_t { kX, kSkip, kBias, kScale, kShift };

class NormalizationStep final : public Step {
 public:
  explicit NormalizationStep(const Normalization& how) : how_(how) {}

  Status Run(StepCall& call) const override {
    const Rows rows = NBITS_TRY(Rows::Of(*this, call, how_.width));
    float* y = NBITS_TRY(FloatOutput(call, 0, rows.dims()));
    float* sum = outputs[1].empty() ? y : NBITS_TRY(FloatOutput(call, 1, rows.dims()));
    Normalization how = how_;
    how.scale = FloatsOf(call.input(kScale));
    how.shift = FloatsOf(call.input(kShift));
    const float* bias = FloatsOf(call.input(kBias));
    const FloatKernels& kernels = FloatKernelsFor(call.context().isa());
    rows.ForEach(call.context(), [&](int64_t row) {
      const float* terms[] = {rows.Source(kX, row), rows.Source(kSkip, row), bias};
      const std::span given(terms, std::ranges::find(terms, nullptr));
      kernels.normalize(how, given, sum + row * how.width, y + row * how.width);
    });
    return {};
  }

 private:
  Normalization how_;
};

// A normalization as the graph has it.
struct Found {
  std::vector<GraphNode> nodes;
  bool centred;
  std::vector<GraphValue> inputs;  // These are in the order of Slot.
  GraphValue sum;
};

bool HasStatistics(GraphNode node) { return Output(node, 1) || Output(node, 2); }

std::optional<Found> FindPlain(GraphNode node) {
  const bool centred = Is(node, "LayerNormalization");
  if (!centred && !Is(node, "SimplifiedLayerNormalization") && !Is(node, "RMSNormalization"))
    return std::nullopt;
  const GraphValue x = Input(node, 0);
  const std::optional<Shape> shape = TypeOf(x).shape;
  const auto axis = AttributeOr<int64_t>(node, "axis", -1);
  if (!shape || (axis != -1 && axis != std::ssize(*shape) - 1) || HasStatistics(node) ||
      AttributeOr<int64_t>(node, "stash_type", 1) != std::to_underlying(ElementType::kFloat) ||
      !CheckAttributes(node, {"axis", "epsilon", "stash_type"})) {
    return std::nullopt;
  }
  Found found = {{node}, centred, {x, {}, {}, Input(node, 1), Input(node, 2)}};
  // An Add of a vector is left for the product before it, as its bias.
  const auto is_residual = [&](GraphValue term) {
    return RowWidth(term) && RowWidth(term) == RowWidth(x) && TypeOf(term).shape->size() > 1;
  };
  const GraphNode add = Producer(x);
  if (IsPlain(add, "Add") && std::ranges::all_of(add.GetInputs(), is_residual)) {
    found.nodes.push_back(add);
    found.inputs[kX] = Input(add, 0);
    found.inputs[kSkip] = Input(add, 1);
    if (!SoleReader(x)) found.sum = x;
  }
  return found;
}

std::optional<Found> FindWithSkip(GraphNode node) {
  const bool centred = Is(node, "SkipLayerNormalization", kMicrosoft);
  if ((!centred && !Is(node, "SkipSimplifiedLayerNormalization", kMicrosoft)) ||
      HasStatistics(node) || RowWidth(Input(node, 1)) != RowWidth(Input(node, 0)) ||
      !CheckAttributes(node, {"epsilon"})) {
    return std::nullopt;
  }
  const GraphValue bias = Input(node, centred ? 4 : 3);
  const GraphValue shift = centred ? Input(node, 3) : GraphValue();
  return Found{{node},
               centred,
               {Input(node, 0), Input(node, 1), bias, Input(node, 2), shift},
               Output(node, 3)};
}

}  // namespace

std::optional<Match> MatchNormalization(GraphNode node) {
  std::optional<Found> found = FindPlain(node).or_else([&] { return FindWithSkip(node); });
  const std::optional<int64_t> width = found ? RowWidth(found->inputs[kX]) : std::nullopt;
  if (!width) return std::nullopt;
  for (const Slot slot : {kBias, kScale, kShift}) {
    const GraphValue value = found->inputs[slot];
    const TensorType vector = {ElementType::kFloat, Shape{*width}};
    if (value && (!IsConstant(value) || TypeOf(value) != vector)) return std::nullopt;
  }
  // ONNX Runtime has filled in the default of epsilon.
  auto step = std::make_unique<NormalizationStep>(
      Normalization{*width, AttributeOr(node, "epsilon", 0.0f), found->centred});
  step->inputs = NamesOf(found->inputs);
  step->outputs = NamesOf({Output(node), found->sum});
  return Match{std::move(found->nodes), std::move(step)};
}

}  // namespace nbits::onnxruntime
