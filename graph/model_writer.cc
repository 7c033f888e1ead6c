// The writing half of model_file.h.

#include <algorithm>
#include <limits>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "graph/encoded_proto.h"
#include "graph/model_file.h"
#include "graph/tensor_proto.h"

namespace nbits::graph {
namespace {

// Old enough for every runtime that has the two operators.
constexpr int kIrVersion = 10;
constexpr int kStandardOpset = 21;

constexpr size_t kExternalFromBytes = 64 << 20;

// Builds messages, and collects the tensors that go into a file beside them.
class Encoder {
 public:
  // With an empty path, every tensor stays inline.
  explicit Encoder(Path path, Storage storage = Storage::kUsual)
      : path_(std::move(path)), storage_(storage) {}

  onnx::TensorProto EncodeTensor(std::string_view name, const Tensor& tensor,
                                 size_t external_from) {
    onnx::TensorProto proto = TensorHeader(name, tensor);
    if (path_.empty() || tensor.bytes.size() < external_from) {
      proto.set_raw_data(tensor.bytes.data(), tensor.bytes.size());
      return proto;
    }
    const auto add = [&](const char* key, const std::string& value) {
      onnx::StringStringEntryProto& entry = *proto.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    };
    if (storage_ == Storage::kAwkward && external_bytes_ % 2 == 0) {
      external_.push_back(Tensor::Of(ElementType::kUint8, {1}, std::vector<uint8_t>(1)));
      ++external_bytes_;
    }
    add("location", DataPath().filename().string());
    add("offset", std::to_string(external_bytes_));
    add("length", std::to_string(tensor.bytes.size()));
    proto.set_data_location(onnx::TensorProto::EXTERNAL);
    external_.push_back(tensor);
    external_bytes_ += tensor.bytes.size();
    return proto;
  }

  Result<onnx::ModelProto> EncodeModel(const Model& model) {
    onnx::ModelProto proto;
    proto.set_ir_version(kIrVersion);
    proto.set_producer_name("nbits");
    Import(model, model.opset, *proto.mutable_opset_import());
    NBITS_TRY(EncodeGraph(model.graph, *proto.mutable_graph()));
    for (const Function& function : model.functions) {
      onnx::FunctionProto& added = *proto.add_functions();
      Import(model, function.opset, *added.mutable_opset_import());
      NBITS_TRY(EncodeFunction(function, added));
    }
    return proto;
  }

  Status Write(const google::protobuf::MessageLite& message) const {
    const std::string bytes = NBITS_TRY(Serialize(message));
    std::vector<Bytes> parts;
    parts.reserve(external_.size());
    for (const Tensor& tensor : external_) parts.push_back(tensor.bytes);
    if (!parts.empty()) NBITS_TRY(WriteFile(DataPath(), parts));
    return WriteFile(path_, bytes);
  }

 private:
  Path DataPath() const { return path_.string() + ".data"; }

  static void Declare(const std::vector<Value>& values,
                      google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>& infos) {
    for (const Value& value : values) {
      onnx::ValueInfoProto& info = *infos.Add();
      info.set_name(value.name);
      *info.mutable_type() = WriteDeclaredType(value.declared);
    }
  }

  // Imports the standard domain, com.microsoft and the domains of the model's functions.
  static void Import(const Model& model, int64_t microsoft_opset,
                     google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
    imports.Add()->set_version(kStandardOpset);
    std::set<std::string_view> imported = {""};
    const auto add = [&](std::string_view domain, int64_t version) {
      if (!imported.insert(domain).second) return;
      onnx::OperatorSetIdProto& import = *imports.Add();
      import.set_domain(domain);
      import.set_version(version);
    };
    add(kMicrosoftDomain, microsoft_opset);
    for (const Function& function : model.functions) add(function.domain, 1);
  }

  static onnx::AttributeProto::AttributeType TypeNamed(const std::string& name) {
    onnx::AttributeProto::AttributeType type = onnx::AttributeProto::UNDEFINED;
    return onnx::AttributeProto::AttributeType_Parse(name, &type) ? type
                                                                  : onnx::AttributeProto::UNDEFINED;
  }

  Status EncodeAttributes(const std::vector<Attribute>& attributes,
                          const std::vector<Value>& tensors,
                          google::protobuf::RepeatedPtrField<onnx::AttributeProto>& protos) {
    for (const auto& [name, value, type] : attributes) {
      const auto held = std::ranges::find(tensors, name, &Value::name);
      if (held == tensors.end() && type != "INT" && type != "FLOAT") continue;
      onnx::AttributeProto& proto = *protos.Add();
      proto.set_name(name);
      proto.set_type(TypeNamed(type));
      if (held == tensors.end()) {
        type == "INT" ? proto.set_i(value) : proto.set_f(value);
        continue;
      }
      const Tensor tensor = NBITS_TRY(held->load());
      if (type == "TENSOR") *proto.mutable_t() = EncodeTensor("", tensor, kExternalFromBytes);
      if (type == "FLOAT") proto.set_f(LoadElement<float>(tensor.bytes, 0));
      for (int64_t i = 0; type == "FLOATS" && i < tensor.size(); ++i) {
        proto.add_floats(LoadElement<float>(tensor.bytes, i));
      }
      for (int64_t i = 0; type == "INTS" && i < tensor.size(); ++i) {
        proto.add_ints(LoadElement<int64_t>(tensor.bytes, i));
      }
    }
    return {};
  }

  Status EncodeFunction(const Function& function, onnx::FunctionProto& proto) {
    proto.set_domain(function.domain);
    proto.set_name(function.name);
    if (!function.overload.empty()) proto.set_overload(function.overload);
    const Graph& body = function.body;
    for (const Value& input : body.inputs) proto.add_input(input.name);
    for (const Value& output : body.outputs) proto.add_output(output.name);
    Declare(body.value_info, *proto.mutable_value_info());
    for (const GraphNode& node : body.nodes) NBITS_TRY(EncodeNode(node, *proto.add_node()));
    proto.mutable_attribute()->Assign(function.attributes.begin(), function.attributes.end());
    return EncodeAttributes(function.defaults, function.tensor_defaults,
                            *proto.mutable_attribute_proto());
  }

  Status EncodeNode(const GraphNode& node, onnx::NodeProto& proto) {
    proto.mutable_input()->Assign(node.inputs.begin(), node.inputs.end());
    proto.mutable_output()->Assign(node.outputs.begin(), node.outputs.end());
    if (!node.name.empty()) proto.set_name(node.name);
    proto.set_op_type(node.op_type);
    if (!node.domain.empty()) proto.set_domain(node.domain);
    if (!node.overload.empty()) proto.set_overload(node.overload);
    const auto add = [&](const std::string& name, onnx::AttributeProto::AttributeType type) {
      onnx::AttributeProto* added = proto.add_attribute();
      added->set_name(name);
      added->set_type(type);
      return added;
    };
    if (!node.constant) {
      NBITS_TRY(
          EncodeAttributes(node.attributes, node.tensor_attributes, *proto.mutable_attribute()));
    }
    for (const AttributeReference& reference : node.references) {
      add(reference.name, TypeNamed(reference.type))->set_ref_attr_name(reference.source);
    }
    for (const Graph& graph : node.subgraphs) {
      NBITS_TRY(EncodeGraph(graph, *add(graph.name, onnx::AttributeProto::GRAPH)->mutable_g()));
    }
    if (node.constant) {
      const Tensor tensor = NBITS_TRY(node.constant->load());
      *add("value", onnx::AttributeProto::TENSOR)->mutable_t() =
          EncodeTensor("", tensor, kExternalFromBytes);
    }
    return {};
  }

  Status EncodeGraph(const Graph& graph, onnx::GraphProto& proto) {
    proto.set_name(graph.name.empty() ? "graph" : graph.name);
    for (const GraphNode& node : graph.nodes) NBITS_TRY(EncodeNode(node, *proto.add_node()));
    Declare(graph.inputs, *proto.mutable_input());
    Declare(graph.outputs, *proto.mutable_output());
    Declare(graph.value_info, *proto.mutable_value_info());
    for (const Value& value : graph.initializers) {
      if (value.declared.encoded) {
        AddEncodedInitializer(value.name, *value.declared.encoded, proto);
      } else {
        const Tensor tensor = NBITS_TRY(value.load());
        *proto.add_initializer() = EncodeTensor(
            value.name, tensor, storage_ == Storage::kAwkward ? 1 : kExternalFromBytes);
      }
    }
    return {};
  }

  Path path_;
  Storage storage_;
  std::vector<Tensor> external_;
  size_t external_bytes_ = 0;
};

}  // namespace

Status WriteModel(const Model& model, const Path& path, Storage storage) {
  Encoder encoder(path, storage);
  return encoder.Write(NBITS_TRY(encoder.EncodeModel(model)));
}

Result<std::string> SerializeModel(const Model& model) {
  return Encoder({}).EncodeModel(model).and_then(Serialize);
}

Status WriteTensor(const NamedTensor& tensor, const Path& path) {
  // Not every reader of tensor files knows external data, so it is the last resort.
  constexpr size_t kLargestInline = std::numeric_limits<int>::max() - (1 << 20);
  Encoder encoder(path);
  return encoder.Write(encoder.EncodeTensor(tensor.name, tensor.tensor, kLargestInline));
}

}  // namespace nbits::graph
