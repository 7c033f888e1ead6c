#include "bindings/onnxruntime/neighbours/rows.h"

#include <algorithm>

namespace nbits::onnxruntime {

std::optional<int64_t> RowWidth(GraphValue value) {
  const auto [element, shape] = TypeOf(value);
  if (element != ElementType::kFloat || !shape || shape->empty()) return std::nullopt;
  const Dim last = shape->back();
  return last.known() && last.value() > 0 ? std::optional(last.value()) : std::nullopt;
}

Result<float*> FloatOutput(StepCall& call, size_t index, const Dims& dims) {
  return reinterpret_cast<float*>(NBITS_TRY(call.Output(index, ElementType::kFloat, dims)).data());
}

Status ExpectShape(const Step& step, const StepCall& call, size_t input,
                   std::initializer_list<int64_t> expected) {
  const Tensor* tensor = call.input(input);
  const auto fits = [](int64_t found, int64_t wanted) { return wanted < 0 || found == wanted; };
  if (!tensor || std::ranges::equal(tensor->dims, expected, fits)) return {};
  Shape shape;
  for (const int64_t length : expected) shape.push_back(length < 0 ? Dim() : Dim(length));
  return Fail("'{}' has shape {}, expected {}", Printable(step.inputs[input]),
              ToString(tensor->dims), ToString(shape));
}

Result<Rows> Rows::Of(const Step& step, const StepCall& call, int64_t width) {
  Rows rows;
  for (const size_t i : {0, 1}) {
    rows.inputs_[i] = call.input(i);
    if (!rows.inputs_[i]) continue;
    const Dims& dims = rows.inputs_[i]->dims;
    if (dims.empty() || dims.back() != width) {
      return Fail("'{}' has shape {}, expected a last axis of {}", Printable(step.inputs[i]),
                  ToString(dims), width);
    }
    if (dims.size() > rows.dims_.size())
      rows.dims_.insert(rows.dims_.begin(), dims.size() - rows.dims_.size(), 1);
    auto to = rows.dims_.rbegin();
    for (auto from = dims.rbegin(); from != dims.rend(); ++from, ++to) {
      if (*to == 1) *to = *from;
      if (*from == *to || *from == 1) continue;
      return Fail("'{}' has shape {}, expected one that broadcasts with {}",
                  Printable(step.inputs[i]), ToString(dims), ToString(rows.inputs_[0]->dims));
    }
  }
  NBITS_TRY(ByteCount(step.outputs[0], ElementType::kFloat, rows.dims_));
  const int64_t size = ElementCount(rows.dims_);
  rows.count_ = size / width;
  for (const size_t i : {0, 1})
    rows.is_whole_[i] = rows.inputs_[i] && rows.inputs_[i]->size() == size;
  return rows;
}

const float* Rows::Source(size_t input, int64_t row) const {
  const Tensor* tensor = inputs_[input];
  if (!tensor) return nullptr;
  if (is_whole_[input]) return FloatsOf(tensor) + row * dims_.back();
  int64_t offset = 0;
  int64_t stride = dims_.back();
  auto to = dims_.rbegin() + 1;
  for (auto from = tensor->dims.rbegin() + 1; from != tensor->dims.rend(); ++from, ++to) {
    if (*from != 1) offset += row % *to * stride;
    row /= *to;
    stride *= *from;
  }
  return FloatsOf(tensor) + offset;
}

}  // namespace nbits::onnxruntime
