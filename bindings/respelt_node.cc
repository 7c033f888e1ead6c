#include "bindings/respelt_node.h"

#include <string_view>
#include <utility>

#include "bindings/arguments.h"

namespace nbits::bindings {
namespace {

Result<DequantizeLinear> FormOf(const nbits_node& from) {
  const std::string_view op_type = NBITS_TRY(NotNull("op_type", from.op_type));
  if (op_type != "DequantizeLinear")
    return Fail("op_type is '{}', expected DequantizeLinear", op_type);
  static constexpr std::string_view kInputs[] = {"x", "x_scale", "x_zero_point"};
  const Node node = NBITS_TRY(FromC(from, kInputs));
  if (node.inputs.size() > std::size(kInputs)) {
    return Refuse(Rule::kInputCount, "found {} inputs, expected 2 or 3", node.inputs.size());
  }
  for (const size_t slot : {0, 1}) {
    if (node.input(slot)) continue;
    return Refuse(Rule::kInputMissing, "{} is omitted, expected a tensor", kInputs[slot]);
  }
  DequantizeLinear form = {*node.input(0), *node.input(1)};
  if (node.input(2)) form.zero_point = *node.input(2);
  for (const Attribute& attribute : node.attributes) {
    if (attribute.name == "axis") form.axis = attribute.value;
    if (attribute.name == "block_size") form.block_size = attribute.value;
    if (attribute.name == "output_dtype") form.output_dtype = attribute.value;
  }
  return form;
}

nbits_tensor View(const Tensor& tensor) {
  return {std::to_underlying(tensor.type), static_cast<int32_t>(tensor.dims.size()),
          tensor.dims.data(), tensor.bytes.data(), tensor.bytes.size()};
}

}  // namespace

Result<std::unique_ptr<RespeltNode>> RespeltNode::From(const nbits_node* dequantize) {
  const DequantizeLinear form = NBITS_TRY(FormOf(*NBITS_TRY(NotNull("dequantize", dequantize))));
  return std::make_unique<RespeltNode>(NBITS_TRY(RespellAsMatMulNBits(form, /*accuracy_level=*/0)));
}

RespeltNode::RespeltNode(RespeltMatMul respelt) : nbits_node{}, respelt_(std::move(respelt)) {
  for (const Attribute& attribute : respelt_.attributes) {
    attributes_.push_back({attribute.name.c_str(), attribute.value});
  }
  const auto set_input = [&](size_t slot, const nbits_tensor& tensor) {
    inputs_[slot] = &(tensors_[slot] = tensor);
  };
  set_input(matmul::kA, {.type = NBITS_UNKNOWN, .rank = NBITS_UNKNOWN});
  set_input(matmul::kB, View(respelt_.b));
  set_input(matmul::kScales, View(respelt_.scales));
  if (respelt_.zero_points) set_input(matmul::kZeroPoints, View(*respelt_.zero_points));
  static_cast<nbits_node&>(*this) = {"MatMulNBits", attributes_.data(), attributes_.size(),
                                     inputs_.data(), inputs_.size()};
}

}  // namespace nbits::bindings
