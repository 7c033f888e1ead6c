#include "bindings/onnxruntime/ort_graph.h"

#include <algorithm>

namespace nbits::onnxruntime {
namespace {

GraphValue At(const std::vector<GraphValue>& values, size_t slot) {
  return slot < values.size() ? values[slot] : GraphValue();
}

}  // namespace

bool Is(GraphNode node, std::string_view op_type, std::string_view domain) {
  if (!node || node.GetOperatorType() != op_type || node.GetDomain() != domain) return false;
  const char* provider = nullptr;
  Ort::ThrowOnError(Ort::GetApi().Node_GetEpName(node, &provider));
  return !provider || !*provider;
}

GraphValue Input(GraphNode node, size_t slot) {
  return node ? At(node.GetInputs(), slot) : GraphValue();
}

GraphValue Output(GraphNode node, size_t slot) {
  return node ? At(node.GetOutputs(), slot) : GraphValue();
}

GraphValue OtherInput(GraphNode node, GraphValue value) {
  return Input(node, NameOf(Input(node, 0)) == NameOf(value) ? 1 : 0);
}

GraphNode Producer(GraphValue value) { return value ? value.GetProducerNode().node : GraphNode(); }

GraphNode SoleReader(GraphValue value) {
  if (!value || value.IsGraphOutput()) return {};
  const auto readers = value.GetConsumers();
  // The index is negative if a subgraph of that node reads the value.
  return readers.size() == 1 && readers[0].index >= 0 ? readers[0].node : GraphNode();
}

std::string NameOf(GraphValue value) { return value ? value.GetName() : ""; }

std::vector<std::string> NamesOf(const std::vector<GraphValue>& values) {
  std::vector<std::string> names(values.size());
  std::ranges::transform(values, names.begin(), NameOf);
  return names;
}

TensorType TypeOf(GraphValue value) {
  const OrtTypeInfo* found = nullptr;
  if (!value || !Ort::Status(Ort::GetApi().GetValueInfoTypeInfo(value, &found)).IsOK()) return {};
  const Ort::ConstTypeInfo any(found);
  if (!any || any.GetONNXType() != ONNX_TYPE_TENSOR) return {};
  const auto info = any.GetTensorTypeAndShapeInfo();
  TensorType type = {static_cast<ElementType>(info.GetElementType())};
  if (!info.HasShape()) return type;
  type.shape.emplace();
  const std::vector<const char*> symbols = info.GetSymbolicDimensions();
  for (size_t axis = 0; const int64_t length : info.GetShape()) {
    const char* symbol = symbols[axis++];
    type.shape->push_back(length >= 0         ? Dim(length)
                          : symbol && *symbol ? Dim::Symbol(symbol)
                                              : Dim());
  }
  return type;
}

bool IsConstant(GraphValue value) { return value && value.IsConstantInitializer(); }

std::optional<Tensor> ConstantOf(GraphValue value) {
  if (!IsConstant(value)) return std::nullopt;
  Ort::ConstValue constant;
  Ort::ThrowOnError(value.GetInitializer(constant));
  return constant ? std::optional(Borrow(constant)) : std::nullopt;
}

Tensor Borrow(Ort::ConstValue value) {
  ONNXTensorElementDataType type;
  const int64_t* dims = nullptr;
  size_t rank = 0;
  Ort::ThrowOnError(
      Ort::GetApi().GetTensorElementTypeAndShapeDataReference(value, &type, &dims, &rank));
  return {
      static_cast<ElementType>(type), Dims(dims, dims + rank),
      Bytes(static_cast<const uint8_t*>(value.GetTensorRawData()), value.GetTensorSizeInBytes())};
}

Tensor Copy(const Tensor& tensor) {
  return Tensor::Of(tensor.type, tensor.dims,
                    std::vector(tensor.bytes.begin(), tensor.bytes.end()));
}

}  // namespace nbits::onnxruntime
