#include "bindings/onnxruntime/products.h"

#include <algorithm>

#include "bindings/onnxruntime/attributes.h"
#include "bindings/onnxruntime/quantized_node.h"
#include "optimized/supported.h"
#include "schema/dequantize_linear.h"

namespace nbits::onnxruntime {
namespace {

using WeightLoader = std::function<Result<SharedWeights>(const ConstantReader&, WeightCache&)>;

// Multiplies one A by one or more weights, and so stages it once. The inputs are A and then the
// bias of each product.
class Products final : public Step {
 public:
  Products(GraphValue a, GraphValue bias, GraphValue y, WeightLoader loader)
      : needs_only_a_(!bias || IsConstant(bias)), loaders_{std::move(loader)} {
    inputs = {NameOf(a), NameOf(bias)};
    outputs = {NameOf(y)};
  }

  bool Absorb(Step& later) override {
    const auto* other = dynamic_cast<Products*>(&later);
    if (!other || !other->needs_only_a_ || other->inputs[0] != inputs[0]) return false;
    inputs.push_back(other->inputs[1]);
    outputs.push_back(other->outputs[0]);
    loaders_.push_back(other->loaders_[0]);
    return true;
  }

  Status Load(const ConstantReader& read, WeightCache& cache) override {
    for (const WeightLoader& load : loaders_) weights_.push_back(NBITS_TRY(load(read, cache)));
    loaders_.clear();
    return {};
  }

  Status Run(StepCall& call) const override {
    const Operand a = Operand::Of(*call.input(0));
    std::vector<optimized::Product> products;
    products.reserve(weights_.size());
    for (size_t i = 0; i < weights_.size(); ++i) {
      const Tensor* bias = call.input(1 + i);
      const Operand addend = bias ? Operand::Of(*bias) : Operand();
      auto checked = NBITS_TRY(weights_[i]->Check(a, bias ? &addend : nullptr));
      const MutableBytes y =
          NBITS_TRY(call.Output(i, checked->output_type(), checked->output_dims));
      products.push_back({weights_[i].get(), std::move(checked), y});
    }
    return optimized::RunTogether(products, call.context());
  }

 private:
  bool needs_only_a_;  // The first product can run as soon as A is there.
  std::vector<WeightLoader> loaders_;
  std::vector<SharedWeights> weights_;
};

bool IsBiasFor(GraphValue value, const MatMulFormat& format) {
  return TypeOf(value) == TensorType{format.type, Shape{format.N}};
}

// Completes the match of a product, which is the last of `nodes`. If that has no bias, it takes an
// Add that follows.
Match WithBias(std::vector<GraphNode> nodes, GraphValue bias, const MatMulFormat& format,
               WeightLoader loader) {
  const GraphValue a = Input(nodes.back(), 0);
  const GraphValue y = Output(nodes.back());
  const GraphNode add = SoleReader(y);
  if (!bias && IsPlain(add, "Add") && IsBiasFor(OtherInput(add, y), format)) {
    bias = OtherInput(add, y);
    nodes.push_back(add);
  }
  auto step = std::make_unique<Products>(a, bias, Output(nodes.back()), std::move(loader));
  return {std::move(nodes), std::move(step)};
}

// Refuses a Gemm that does more than multiply and add a bias.
Status CheckPlainGemm(GraphNode gemm, const MatMulFormat& format) {
  NBITS_TRY(CheckAttributes(gemm, {"alpha", "beta", "transA", "transB"}));
  for (const char* name : {"transA", "transB"}) {
    const auto value = AttributeOr<int64_t>(gemm, name, 0);
    if (value != 0) return Fail("{} is {}, expected 0", name, value);
  }
  for (const char* name : {"alpha", "beta"}) {
    const float value = AttributeOr(gemm, name, 1.0f);
    if (value != 1) return Fail("{} is {}, expected 1", name, value);
  }
  const std::optional<Shape> shape = TypeOf(Input(gemm, 0)).shape;
  if (!shape || shape->size() != 2) return Fail("the rank of A is not known to be 2, expected 2");
  const GraphValue c = Input(gemm, 2);
  if (!c || IsBiasFor(c, format)) return {};
  return Fail("C is {}, expected a bias of [{}]", TypeOf(c).ToString(), format.N);
}

// Returns the attributes of a DequantizeLinear with constant inputs, and the types of those.
Result<DequantizeLinear> ReadDequantizeLinear(GraphNode node) {
  NBITS_TRY(CheckAttributes(node, {"axis", "block_size", "output_dtype"}));
  for (const GraphValue input : node.GetInputs()) {
    if (input && !IsConstant(input))
      return Fail("an input of its DequantizeLinear can change between runs, expected constants");
  }
  DequantizeLinear read = {{TypeOf(Input(node, 0))}, {TypeOf(Input(node, 1))}};
  if (Input(node, 2)) read.zero_point = Operand{TypeOf(Input(node, 2))};
  read.axis = AttributeOr(node, "axis", read.axis);
  read.block_size = AttributeOr(node, "block_size", read.block_size);
  read.output_dtype = AttributeOr(node, "output_dtype", read.output_dtype);
  return read;
}

}  // namespace

bool HasConstantWeights(GraphNode node) {
  const std::vector<GraphValue> inputs = node.GetInputs();
  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    if (IsWeight(slot) && inputs[slot] && !IsConstant(inputs[slot])) return false;
  }
  return true;
}

Match MatchMatMulNBits(GraphNode node, const Node& read) {
  const auto load = [read, names = NamesOf(node.GetInputs())](
                        const ConstantReader& constant,
                        WeightCache& cache) -> Result<SharedWeights> {
    Node filled = read;
    std::vector<Tensor> held;
    for (size_t slot = 0; slot < names.size(); ++slot) {
      if (!IsWeight(slot) || names[slot].empty()) continue;
      filled.inputs[slot] = Operand::Of(held.emplace_back(NBITS_TRY(constant(names[slot]))));
    }
    return cache.Prepare(names[matmul::kB], filled);
  };
  return WithBias({node}, Input(node, matmul::kBias), InferMatMul(read)->format, load);
}

bool IsDequantizeForm(GraphNode node) {
  return (Is(node, "MatMul") || Is(node, "Gemm")) &&
         Is(Producer(Input(node, 1)), "DequantizeLinear");
}

Result<Match> MatchDequantizeForm(GraphNode node, const Settings& settings) {
  if (settings.fusion == Fusion::kNone) return Fail("fuse is none, expected all or products");
  const GraphNode dequantize = Producer(Input(node, 1));
  if (!SoleReader(Output(dequantize)))
    return Fail("its DequantizeLinear has other readers, expected only the product");
  const DequantizeLinear read = NBITS_TRY(ReadDequantizeLinear(dequantize));
  MatMulFormat format = NBITS_TRY(InferDequantizeLinear(read));
  const int level = format.accuracy_level = NBITS_TRY(settings.dequantize_level);
  NBITS_TRY(optimized::CheckSupported(format));
  NBITS_TRY(Is(node, "Gemm") ? CheckPlainGemm(node, format) : CheckAttributes(node, {}));

  const auto load = [read, level, names = NamesOf(dequantize.GetInputs())](
                        const ConstantReader& constant,
                        WeightCache& cache) -> Result<SharedWeights> {
    DequantizeLinear filled = read;
    const Tensor codes = NBITS_TRY(constant(names[0]));
    const Tensor scales = NBITS_TRY(constant(names[1]));
    const Tensor zero_points = read.zero_point ? NBITS_TRY(constant(names[2])) : Tensor();
    filled.x = Operand::Of(codes);
    filled.scale = Operand::Of(scales);
    if (read.zero_point) filled.zero_point = Operand::Of(zero_points);
    const RespeltMatMul respelt = NBITS_TRY(RespellAsMatMulNBits(filled, level));
    return cache.Prepare(names[0], respelt.WithInput({}));
  };
  return WithBias({dequantize, node}, Input(node, 2), format, load);
}

}  // namespace nbits::onnxruntime
