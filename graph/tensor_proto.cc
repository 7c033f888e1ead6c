#include "graph/tensor_proto.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace nbits::graph {
namespace {

// A type is copied to every value that it flows to, so its size is capped. Beyond these a shape or
// a dimension counts as unknown, and the validator judges the tensor itself.
constexpr int kMostDeclaredDims = 2 * kMaxRank;
constexpr size_t kLongestSymbol = 256;

Result<uint64_t> ParseSize(const onnx::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  uint64_t size = 0;
  if (absl::SimpleAtoi(text, &size)) return size;
  return Fail("the external data {} is '{}', expected a number of bytes", entry.key(), text);
}

Result<Tensor> MapExternal(const onnx::TensorProto& proto, Tensor tensor, ExternalData& external) {
  std::string location;
  uint64_t offset = 0;
  uint64_t length = 0;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = NBITS_TRY(ParseSize(entry));
    if (entry.key() == "length") length = NBITS_TRY(ParseSize(entry));
  }
  // To ONNX Runtime, a length of 0 means the same as none.
  const int64_t size = NBITS_TRY(ByteCount("it", tensor.type, tensor.dims));
  if (length == 0) length = size;
  const MappedFile file = NBITS_TRY(external.Map(location));
  if (offset > file.bytes.size() || length > file.bytes.size() - offset) {
    return Fail("external data '{}' holds {} bytes, expected {} from offset {}", location,
                file.bytes.size(), length, offset);
  }
  tensor.bytes = file.bytes.subspan(offset, length);
  tensor.owner = file.owner;
  return tensor;
}

// A typed field gives each element, or each byte of packed ones, an entry that may be wider.
template <class T>
Tensor Narrow(const google::protobuf::RepeatedField<T>& field, const Tensor& tensor) {
  const size_t size = std::clamp<size_t>(BitWidth(tensor.type) / 8, 1, sizeof(T));
  std::vector<uint8_t> bytes(field.size() * size);
  for (int i = 0; i < field.size(); ++i) std::memcpy(&bytes[i * size], &field[i], size);
  return Tensor::Of(tensor.type, tensor.dims, std::move(bytes));
}

// Returns element `i` of a tensor of INT8, INT16, INT32 or INT64.
int64_t SignedElement(const Tensor& tensor, int64_t i) {
  switch (BitWidth(tensor.type)) {
    case 8:
      return LoadElement<int8_t>(tensor.bytes, i);
    case 16:
      return LoadElement<int16_t>(tensor.bytes, i);
    case 32:
      return LoadElement<int32_t>(tensor.bytes, i);
    default:
      return LoadElement<int64_t>(tensor.bytes, i);
  }
}

// Returns the dimensions that the indices of a sparse tensor count along. Each value has either one
// index into the flattened tensor, or one for each axis.
Result<Dims> IndexedDims(const Tensor& indices, int64_t values, const Dims& dims) {
  using enum ElementType;
  if (!std::ranges::contains(std::array{kInt8, kInt16, kInt32, kInt64}, indices.type)) {
    return Fail("its indices have type {}, expected a signed integer", Name(indices.type));
  }
  if (indices.dims == Dims{values}) return Dims{ElementCount(dims)};
  if (indices.dims == Dims{values, std::ssize(dims)} && !dims.empty()) return dims;
  return Fail("its indices have shape {}, expected [{}] or [{}, {}]", ToString(indices.dims),
              values, values, dims.size());
}

}  // namespace

Status ParseMessage(Bytes bytes, std::string_view what, google::protobuf::MessageLite& message) {
  if (bytes.size() > std::numeric_limits<int>::max()) {
    return Fail("found {} bytes, expected {} below protobuf's limit of 2 GB", bytes.size(), what);
  }
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return {};
  constexpr std::string_view kPointer = "version https://git-lfs";
  if (std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size())
          .starts_with(kPointer)) {
    return Fail("found a Git LFS pointer, expected {}; fetch it with `git lfs pull`", what);
  }
  return Fail(
      "found {} bytes that are cut short, nested too deeply or of another format, expected {}",
      bytes.size(), what);
}

Result<std::string> Serialize(const google::protobuf::MessageLite& message) {
  if (const size_t size = message.ByteSizeLong(); size > std::numeric_limits<int>::max()) {
    return Fail("the file would hold {} bytes, expected less than protobuf's limit of 2 GB", size);
  }
  return message.SerializeAsString();
}

Result<Tensor> DecodeTensor(const onnx::TensorProto& proto, std::shared_ptr<const void> owner,
                            ExternalData& external) {
  if (proto.dims_size() > kMostDeclaredDims) {
    return Refuse(Rule::kRankLimit, "tensor '{}' has rank {}, expected at most {}", proto.name(),
                  proto.dims_size(), kMaxRank);
  }
  Tensor tensor = {static_cast<ElementType>(proto.data_type()),
                   Dims(proto.dims().begin(), proto.dims().end())};
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
    return Within(Format("tensor '{}'", proto.name()), MapExternal(proto, tensor, external));
  }
  if (!proto.raw_data().empty()) {
    tensor.bytes = AsBytes(proto.raw_data());
    tensor.owner = std::move(owner);
    return tensor;
  }
  switch (proto.data_type()) {
    case onnx::TensorProto::FLOAT:
    case onnx::TensorProto::COMPLEX64:
      return Narrow(proto.float_data(), tensor);
    case onnx::TensorProto::DOUBLE:
    case onnx::TensorProto::COMPLEX128:
      return Narrow(proto.double_data(), tensor);
    case onnx::TensorProto::INT64:
      return Narrow(proto.int64_data(), tensor);
    case onnx::TensorProto::UINT32:
    case onnx::TensorProto::UINT64:
      return Narrow(proto.uint64_data(), tensor);
    default:
      return Narrow(proto.int32_data(), tensor);
  }
}

Result<Tensor> DecodeSparse(const onnx::SparseTensorProto& proto,
                            const std::shared_ptr<const void>& owner, ExternalData& external) {
  const Tensor values = NBITS_TRY(DecodeTensor(proto.values(), owner, external));
  NBITS_TRY(CheckTensor("its list of values", values));
  const int64_t width = BitWidth(values.type) / 8;
  if (width == 0) return Fail("it has type {}, expected one of whole bytes", Name(values.type));
  const Dims dims(proto.dims().begin(), proto.dims().end());
  const int64_t size = NBITS_TRY(ByteCount("it", values.type, dims));
  if (size > std::numeric_limits<int>::max()) {
    return Fail("it would take {} bytes, expected less than 2 GB, as for a dense tensor", size);
  }
  // The pages that hold only zeros take no memory.
  const std::shared_ptr<uint8_t> dense(static_cast<uint8_t*>(std::calloc(size + 1, 1)), std::free);
  if (!dense) return Fail("out of memory: it needs {} bytes", size);
  Tensor result = {values.type, dims, Bytes(dense.get(), size), dense};
  if (values.size() == 0) return result;

  const Tensor indices = NBITS_TRY(DecodeTensor(proto.indices(), owner, external));
  NBITS_TRY(CheckTensor("its list of indices", indices));
  const Dims indexed = NBITS_TRY(IndexedDims(indices, values.size(), dims));
  for (int64_t i = 0, next = 0; next < indices.size(); ++i) {
    int64_t position = 0;
    for (const int64_t length : indexed) {
      const int64_t index = SignedElement(indices, next++);
      if (index < 0 || index >= length) {
        return Fail("value {} has the index {}, expected 0 to {}", i, index, length - 1);
      }
      position = position * length + index;
    }
    std::memcpy(dense.get() + position * width, &values.bytes[i * width], width);
  }
  return result;
}

onnx::TensorProto TensorHeader(std::string_view name, const Tensor& tensor) {
  onnx::TensorProto proto;
  proto.mutable_dims()->Assign(tensor.dims.begin(), tensor.dims.end());
  proto.set_data_type(std::to_underlying(tensor.type));
  if (!name.empty()) proto.set_name(name);
  return proto;
}

TensorType TypeOf(const onnx::TensorProto& proto) {
  TensorType type = {static_cast<ElementType>(proto.data_type())};
  if (proto.dims_size() <= kMostDeclaredDims)
    type.shape.emplace(proto.dims().begin(), proto.dims().end());
  return type;
}

TensorType DecodeType(const onnx::TypeProto& proto) {
  TensorType type = {static_cast<ElementType>(proto.tensor_type().elem_type())};
  if (!proto.tensor_type().has_shape() ||
      proto.tensor_type().shape().dim_size() > kMostDeclaredDims)
    return type;
  type.shape.emplace();
  for (const auto& dim : proto.tensor_type().shape().dim()) {
    // Some exporters write -1 for a dimension that varies.
    const bool known = dim.has_dim_value() && dim.dim_value() != -1;
    const bool named = dim.dim_param().size() <= kLongestSymbol;
    type.shape->push_back(known ? Dim(dim.dim_value()) : Dim::Symbol(named ? dim.dim_param() : ""));
  }
  return type;
}

onnx::TypeProto EncodeType(const TensorType& type) {
  onnx::TypeProto proto;
  proto.mutable_tensor_type()->set_elem_type(std::to_underlying(type.element));
  if (!type.shape) return proto;
  onnx::TensorShapeProto& shape = *proto.mutable_tensor_type()->mutable_shape();
  for (const Dim& dim : *type.shape) {
    auto& added = *shape.add_dim();
    if (dim.known()) added.set_dim_value(dim.value());
    if (!dim.symbol().empty()) added.set_dim_param(dim.symbol());
  }
  return proto;
}

void CollectLocations(const google::protobuf::Message& message, std::set<std::string>& locations) {
  if (const auto* tensor = google::protobuf::DynamicCastMessage<onnx::TensorProto>(&message)) {
    if (tensor->data_location() != onnx::TensorProto::EXTERNAL) return;
    for (const auto& entry : tensor->external_data()) {
      if (entry.key() == "location") locations.insert(entry.value());
    }
    return;
  }
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (!field->message_type()) continue;
    if (!field->is_repeated()) CollectLocations(reflection.GetMessage(message, field), locations);
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i) {
      CollectLocations(reflection.GetRepeatedMessage(message, field, i), locations);
    }
  }
}

Attribute DecodeAttribute(const onnx::AttributeProto& proto) {
  return {proto.name(), proto.i(), onnx::AttributeProto::AttributeType_Name(proto.type())};
}

}  // namespace nbits::graph
