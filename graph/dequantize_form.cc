#include "graph/dequantize_form.h"

#include <algorithm>

#include "schema/matmul_nbits.h"

namespace nbits::graph {
namespace {

constexpr std::string_view kDequantize = "DequantizeLinear";
constexpr std::string_view kProduct = "MatMul";
constexpr std::string_view kNoEqual = "no MatMulNBits equals this DequantizeLinear";

DequantizeLinear FormOf(const DeferredWeights& weights) {
  const GraphNode node = {.attributes = weights.attributes};
  DequantizeLinear form = {weights.operands[0], weights.operands[1]};
  if (weights.operands.size() > 2) form.zero_point = weights.operands[2];
  form.axis = node.Int("axis").value_or(form.axis);
  form.block_size = node.Int("block_size").value_or(form.block_size);
  form.output_dtype = node.Int("output_dtype").value_or(form.output_dtype);
  return form;
}

}  // namespace

Result<Node> DeferredWeights::Outline(const Operand& a) const {
  Node node =
      OutlineOf(NBITS_TRY(Within(kNoEqual, InferDequantizeLinear(FormOf(*this))))).WithInput(a);
  for (size_t slot = 1; slot < node.inputs.size(); ++slot) node.inputs[slot]->bytes.reset();
  return node;
}

Result<RespeltMatMul> DeferredWeights::Respell() const {
  return Within(kNoEqual, RespellAsMatMulNBits(FormOf(*this), /*accuracy_level=*/0));
}

std::vector<GraphNode> DeferredWeights::Declare(const std::string& a, const std::string& y,
                                                Graph& graph) const {
  constexpr const char* kNames[] = {"x", "x_scale", "x_zero_point"};
  GraphNode dequantize = {
      .op_type = std::string(kDequantize), .outputs = {"W"}, .attributes = attributes};
  for (size_t i = 0; i < values.size(); ++i) {
    dequantize.inputs.emplace_back(kNames[i]);
    graph.initializers.push_back(Value::Constant(kNames[i], values[i]));
  }
  return {dequantize, {.op_type = std::string(kProduct), .inputs = {a, "W"}, .outputs = {y}}};
}

std::optional<std::vector<std::string>> DeferredInputs(const GraphNode& node, Dialect dialect) {
  if (dialect == Dialect::kCore || !node.Is(kDequantize) ||
      node.Int("block_size").value_or(0) == 0) {
    return std::nullopt;
  }
  std::vector<std::string> inputs = node.inputs;
  if (inputs.size() == 3 && inputs.back().empty()) inputs.pop_back();
  if (inputs.size() < 2 || inputs.size() > 3 || std::ranges::contains(inputs, ""))
    return std::nullopt;
  return inputs;
}

const OperatorSchema& SchemaOfForm() { return matmul::kSchema; }

const std::string* WeightsOfProduct(const GraphNode& node) {
  const bool whole = node.inputs.size() == 2 && node.outputs.size() == 1 && !node.inputs[0].empty();
  return node.Is(kProduct) && whole ? &node.inputs[1] : nullptr;
}

}  // namespace nbits::graph
