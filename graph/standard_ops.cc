#include "graph/standard_ops.h"

#include <algorithm>

#include "graph/operators.h"
#include "reference/floating.h"

namespace nbits::graph {
namespace {

// Counted from the last axis, and 1 beyond the first.
int64_t DimFromEnd(const Dims& dims, size_t axis) {
  return axis < dims.size() ? dims[dims.size() - 1 - axis] : 1;
}

Result<Tensor> Elementwise(const Tensor& a, const Tensor& b, double (*operation)(double, double)) {
  if (a.type != b.type || !IsFloating(a.type)) {
    return Fail("the inputs have types {} and {}, expected both FLOAT, FLOAT16 or BFLOAT16",
                Name(a.type), Name(b.type));
  }
  Dims dims(std::max(a.dims.size(), b.dims.size()));
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const int64_t x = DimFromEnd(a.dims, axis);
    const int64_t y = DimFromEnd(b.dims, axis);
    if (x != y && x != 1 && y != 1) {
      return Fail("the inputs have shapes {} and {}, expected ones that broadcast",
                  ToString(a.dims), ToString(b.dims));
    }
    dims[dims.size() - 1 - axis] = x == 1 ? y : x;
  }
  const Output result = NBITS_TRY(Output::Allocate(a.type, dims));
  for (int64_t i = 0, count = result.tensor.size(); i < count; ++i) {
    const auto at = [&](const Tensor& t) {
      return reference::LoadFloat(t.type, t.bytes, BroadcastIndex(t.dims, dims, i));
    };
    reference::StoreFloat(a.type, operation(at(a), at(b)), result.bytes, i);
  }
  return result.tensor;
}

Result<Tensor> Cast(const Tensor& x, ElementType to) {
  const bool from_bytes = x.type == ElementType::kUint8;
  if (!IsFloating(to) || (!from_bytes && !IsFloating(x.type))) {
    return Fail("it casts {} to {}, expected UINT8 or a floating type to a floating type",
                Name(x.type), Name(to));
  }
  const Output result = NBITS_TRY(Output::Allocate(to, x.dims));
  for (int64_t i = 0, count = x.size(); i < count; ++i) {
    const double value = from_bytes ? x.bytes[i] : reference::LoadFloat(x.type, x.bytes, i);
    reference::StoreFloat(to, value, result.bytes, i);
  }
  return result.tensor;
}

Result<Tensor> Gather(const Tensor& data, const Tensor& indices, int64_t axis) {
  if (axis != 0 || data.dims.empty() || BitWidth(data.type) % 8 != 0 ||
      indices.type != ElementType::kInt64) {
    return Fail("it gathers along axis {} of {} {} by {}, expected axis 0, whole bytes and INT64",
                axis, Name(data.type), ToString(data.dims), Name(indices.type));
  }
  Dims dims = indices.dims;
  dims.insert(dims.end(), data.dims.begin() + 1, data.dims.end());
  const Output result = NBITS_TRY(Output::Allocate(data.type, dims));
  const int64_t slices = data.dims[0];
  for (int64_t i = 0, count = indices.size(); i < count; ++i) {
    const auto index = LoadElement<int64_t>(indices.bytes, i);
    if (index < -slices || index >= slices) {
      return Fail("an index is {}, expected one from {} to {}", index, -slices, slices - 1);
    }
    const int64_t length = std::ssize(data.bytes) / slices;
    std::ranges::copy(data.bytes.subspan((index < 0 ? index + slices : index) * length, length),
                      result.bytes.begin() + i * length);
  }
  return result.tensor;
}

}  // namespace

bool IsStandard(const GraphNode& node) {
  if (node.Is("Add") || node.Is("Mul") || node.Is("Gather")) return node.inputs.size() == 2;
  return (node.Is("Relu") || node.Is("Cast")) && node.inputs.size() == 1;
}

Result<Tensor> RunStandard(const GraphNode& node, std::span<const Tensor> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i)
    NBITS_TRY(CheckTensor(Format("input {}", i), inputs[i]));
  const Tensor& x = inputs[0];
  if (node.Is("Add")) return Elementwise(x, inputs[1], [](double a, double b) { return a + b; });
  if (node.Is("Mul")) return Elementwise(x, inputs[1], [](double a, double b) { return a * b; });
  if (node.Is("Relu")) return Elementwise(x, x, [](double a, double) { return a < 0 ? 0 : a; });
  if (node.Is("Gather")) return Gather(x, inputs[1], node.Int("axis").value_or(0));
  const int64_t to = std::clamp<int64_t>(node.Int("to").value_or(0), 0, INT32_MAX);
  return Cast(x, static_cast<ElementType>(to));
}

int64_t BroadcastIndex(const Dims& from, const Dims& to, int64_t index) {
  int64_t source = 0;
  int64_t stride = 1;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    source += index % DimFromEnd(from, axis) * stride;
    stride *= DimFromEnd(from, axis);
    index /= DimFromEnd(to, axis);
  }
  return source;
}

Result<Tensor> Reshape(const GraphNode& node, const Tensor& data, const Tensor& shape) {
  NBITS_TRY(CheckTensor("data", data));
  NBITS_TRY(CheckTensor("shape", shape));
  if (shape.type != ElementType::kInt64 || shape.dims.size() != 1 || shape.size() > kMaxRank) {
    return Fail("shape is {} {}, expected a list of at most {} INT64", Name(shape.type),
                ToString(shape.dims), kMaxRank);
  }
  Dims asked(shape.size());
  for (size_t i = 0; i < asked.size(); ++i) asked[i] = LoadElement<int64_t>(shape.bytes, i);

  const bool zero_copies = node.Int("allowzero").value_or(0) == 0;
  Tensor result = data;
  result.dims = asked;
  for (size_t i = 0; zero_copies && i < std::min(asked.size(), data.dims.size()); ++i) {
    if (asked[i] == 0) result.dims[i] = data.dims[i];
  }
  const auto free = std::ranges::find(result.dims, -1);
  if (free != result.dims.end()) *free = 1;
  NBITS_TRY(ByteCount("the result", data.type, result.dims));
  if (free != result.dims.end() && result.size() != 0) *free = data.size() / result.size();
  if (result.size() == data.size()) return result;
  return Fail("shape is {}, expected one that holds the {} elements of data", ToString(asked),
              data.size());
}

}  // namespace nbits::graph
