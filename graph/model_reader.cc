// The reading half of model_file.h, and model_proto.h.

#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

#include "base/confined.h"
#include "graph/encoded_proto.h"
#include "graph/functions.h"
#include "graph/model_file.h"
#include "graph/model_proto.h"
#include "graph/node_order.h"
#include "graph/onnx_schemas.h"
#include "graph/tensor_proto.h"

namespace nbits::graph {
namespace {

template <class T, class Values>
Value ListConstant(const std::string& name, ElementType type, Dims dims, const Values& values) {
  return Value::Constant(
      name, Tensor::Of(type, std::move(dims), std::vector<T>(values.begin(), values.end())));
}

template <class Proto>
std::string DomainOf(const Proto& proto) {
  return proto.domain() == "ai.onnx" ? "" : proto.domain();
}

// Returns the version of com.microsoft that a model or a function imports. Of several, it returns
// one that the validator refuses.
template <class Proto>
int64_t MicrosoftOpset(const Proto& proto) {
  for (const onnx::OperatorSetIdProto& import : proto.opset_import()) {
    if (import.domain() == kMicrosoftDomain && import.version() != 1) return import.version();
  }
  return 1;
}

struct Decoder {
  std::shared_ptr<const void> owner;
  std::shared_ptr<ExternalData> external;
  Catalogue catalogue;

  Value Initializer(const std::string& name, const onnx::TensorProto& tensor) const {
    return {name, {TypeOf(tensor)}, [&tensor, owner = owner, external = external] {
              return DecodeTensor(tensor, owner, *external);
            }};
  }

  Value Sparse(const std::string& name, const onnx::SparseTensorProto& tensor) const {
    onnx::TensorProto dense;
    dense.set_data_type(tensor.values().data_type());
    *dense.mutable_dims() = tensor.dims();
    return {name, {TypeOf(dense)}, [&tensor, name, owner = owner, external = external] {
              return Within(Format("sparse tensor '{}'", name),
                            DecodeSparse(tensor, owner, *external));
            }};
  }

  // Returns the value of a numeric attribute as a constant called `name`.
  std::optional<Value> Constant(const std::string& name, const onnx::AttributeProto& a) const {
    using enum ElementType;
    if (a.has_t()) return Initializer(name, a.t());
    if (a.has_sparse_tensor()) return Sparse(name, a.sparse_tensor());
    switch (a.type()) {
      case onnx::AttributeProto::INT:
        return ListConstant<int64_t>(name, kInt64, {}, std::array{a.i()});
      case onnx::AttributeProto::INTS:
        return ListConstant<int64_t>(name, kInt64, {a.ints_size()}, a.ints());
      case onnx::AttributeProto::FLOAT:
        return ListConstant<float>(name, kFloat, {}, std::array{a.f()});
      case onnx::AttributeProto::FLOATS:
        return ListConstant<float>(name, kFloat, {a.floats_size()}, a.floats());
      default:
        return std::nullopt;
    }
  }

  void AddAttribute(const onnx::AttributeProto& proto, std::vector<Attribute>& attributes,
                    std::vector<Value>& tensors) const {
    attributes.push_back(DecodeAttribute(proto));
    if (proto.type() == onnx::AttributeProto::INT) return;
    if (std::optional<Value> tensor = Constant(proto.name(), proto)) {
      tensors.push_back(*std::move(tensor));
    }
  }

  Result<GraphNode> DecodeNode(const onnx::NodeProto& proto) const {
    GraphNode node = {.op_type = proto.op_type(),
                      .domain = DomainOf(proto),
                      .inputs = {proto.input().begin(), proto.input().end()},
                      .outputs = {proto.output().begin(), proto.output().end()},
                      .name = proto.name(),
                      .overload = proto.overload()};
    for (const onnx::AttributeProto& attribute : proto.attribute()) {
      if (attribute.ref_attr_name().empty()) {
        AddAttribute(attribute, node.attributes, node.tensor_attributes);
      } else {
        node.references.push_back(
            {attribute.name(), attribute.ref_attr_name(), DecodeAttribute(attribute).type});
      }
      if (attribute.has_g()) {
        node.subgraphs.push_back(NBITS_TRY(DecodeGraph(attribute.name(), attribute.g())));
      }
      for (const onnx::GraphProto& graph : attribute.graphs()) {
        node.subgraphs.push_back(NBITS_TRY(DecodeGraph(attribute.name(), graph)));
      }
    }
    if (node.Is("Constant") && node.attributes.size() == 1 && node.references.empty() &&
        node.outputs.size() == 1) {
      node.tensor_attributes.clear();
      node.constant = Constant(proto.output(0), proto.attribute(0));
    }
    return node;
  }

  Result<std::vector<Value>> Declarations(
      const google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>& infos) const {
    std::vector<Value> values;
    for (const onnx::ValueInfoProto& info : infos) {
      values.push_back({info.name(), NBITS_TRY(ReadDeclaredType(info.type(), catalogue))});
    }
    return values;
  }

  Result<Graph> DecodeGraph(const std::string& name, const onnx::GraphProto& proto) const {
    Graph graph = {.name = name};
    graph.inputs = NBITS_TRY(Declarations(proto.input()));
    graph.outputs = NBITS_TRY(Declarations(proto.output()));
    graph.value_info = NBITS_TRY(Declarations(proto.value_info()));
    graph.initializers = NBITS_TRY(ReadEncodedInitializers(proto, catalogue, owner));
    for (const auto& tensor : proto.initializer()) {
      graph.initializers.push_back(Initializer(tensor.name(), tensor));
    }
    for (const auto& tensor : proto.sparse_initializer()) {
      graph.initializers.push_back(Sparse(tensor.values().name(), tensor));
    }
    std::set<std::string_view> names;
    for (const Value& value : graph.initializers) {
      if (value.name.empty() || !names.insert(value.name).second) {
        return Fail("an initializer is named '{}', expected a name of its own", value.name);
      }
    }
    for (const onnx::NodeProto& node : proto.node()) {
      graph.nodes.push_back(NBITS_TRY(DecodeNode(node)));
    }
    return graph;
  }

  Result<Function> DecodeFunction(const onnx::FunctionProto& proto) const {
    Function function = {.domain = DomainOf(proto),
                         .name = proto.name(),
                         .attributes = {proto.attribute().begin(), proto.attribute().end()},
                         .overload = proto.overload(),
                         .opset = MicrosoftOpset(proto)};
    for (const onnx::AttributeProto& attribute : proto.attribute_proto()) {
      AddAttribute(attribute, function.defaults, function.tensor_defaults);
    }
    Graph& body = function.body;
    for (const std::string& name : proto.input()) body.inputs.push_back({name});
    for (const std::string& name : proto.output()) body.outputs.push_back({name});
    body.value_info = NBITS_TRY(Declarations(proto.value_info()));
    for (const onnx::NodeProto& node : proto.node()) {
      body.nodes.push_back(NBITS_TRY(DecodeNode(node)));
    }
    return function;
  }

  // Takes over the types in `inferred`, a copy of `graph` that has been through shape inference.
  Status AdoptTypes(onnx::GraphProto& inferred, Graph& graph) const {
    graph.value_info = NBITS_TRY(Declarations(inferred.value_info()));
    graph.outputs = NBITS_TRY(Declarations(inferred.output()));
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      const auto subgraphs = MutableSubgraphs(*inferred.mutable_node(i));
      for (size_t j = 0; j < subgraphs.size(); ++j) {
        NBITS_TRY(AdoptTypes(*subgraphs[j], graph.nodes[i].subgraphs[j]));
      }
    }
    return {};
  }
};

// A copy of the model without its weights. Shape inference needs the values of small tensors only,
// such as the shape that a Reshape takes.
onnx::ModelProto Skeleton(const onnx::ModelProto& proto, const Model& model) {
  constexpr size_t kSmallTensorBytes = 1024;
  onnx::ModelProto skeleton;
  skeleton.set_ir_version(std::max<int64_t>(proto.ir_version(), 4));
  *skeleton.mutable_opset_import() = proto.opset_import();
  if (!std::ranges::contains(proto.opset_import(), kMicrosoftDomain,
                             [](const auto& import) { return import.domain(); })) {
    skeleton.add_opset_import()->set_domain(kMicrosoftDomain);
    skeleton.mutable_opset_import()->rbegin()->set_version(1);
  }
  *skeleton.mutable_functions() = proto.functions();
  onnx::GraphProto& graph = *skeleton.mutable_graph();
  *graph.mutable_node() = proto.graph().node();
  *graph.mutable_output() = proto.graph().output();
  *graph.mutable_value_info() = proto.graph().value_info();

  std::set<std::string_view> present;
  const auto add_input = [&](const Value& value) {
    if (!present.insert(value.name).second) return;
    onnx::ValueInfoProto& input = *graph.add_input();
    input.set_name(value.name);
    *input.mutable_type() = WriteDeclaredType(value.declared);
  };
  std::ranges::for_each(model.graph.inputs, add_input);
  for (const onnx::TensorProto& tensor : proto.graph().initializer()) {
    if (tensor.external_data().empty() && tensor.ByteSizeLong() <= kSmallTensorBytes &&
        present.insert(tensor.name()).second) {
      *graph.add_initializer() = tensor;
    }
  }
  std::ranges::for_each(model.graph.initializers, add_input);
  return skeleton;
}

// The onnx library's rules for other operators trust the model: a malformed node can crash them,
// and forty Concat nodes ask for 2^40 dimensions. That is not ours to report, and leaves the types
// as they were declared.
std::optional<onnx::GraphProto> Infer(onnx::ModelProto skeleton) {
  RegisterOnnxSchemas();
  const int64_t size = skeleton.ByteSizeLong();
  const Allowance allowance = {.bytes = (128 << 20) + 50 * size, .seconds = 5 + size / 100'000};
  // Following the values of shapes tells more, but takes 80 bytes for each element of every vector.
  for (const bool follow_values : {true, false}) {
    const std::optional<std::string> answer = RunConfined(allowance, [&] {
      try {
        onnx::shape_inference::InferShapes(skeleton, onnx::OpSchemaRegistry::Instance(),
                                           onnx::ShapeInferenceOptions(false, 0, follow_values));
      } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
        // What was inferred up to there still holds.
      }
      return skeleton.graph().SerializeAsString();
    });
    if (onnx::GraphProto graph; answer && graph.ParseFromString(*answer)) return graph;
  }
  return std::nullopt;
}

Result<std::shared_ptr<onnx::ModelProto>> ParseModelProto(Bytes bytes) {
  auto proto = std::make_shared<onnx::ModelProto>();
  NBITS_TRY(ParseMessage(bytes, "an ONNX model", *proto));
  if (!proto->has_graph()) return Fail("found no graph, expected an ONNX model");
  SortNodes(*proto);
  return proto;
}

}  // namespace

std::vector<onnx::GraphProto*> MutableSubgraphs(onnx::NodeProto& node) {
  std::vector<onnx::GraphProto*> subgraphs;
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (attribute.has_g()) subgraphs.push_back(attribute.mutable_g());
    for (onnx::GraphProto& graph : *attribute.mutable_graphs()) subgraphs.push_back(&graph);
  }
  return subgraphs;
}

Result<std::shared_ptr<onnx::ModelProto>> ReadModelProto(const Path& path) {
  const MappedFile file = NBITS_TRY(MapFile(path));
  return Within(path.string(), ParseModelProto(file.bytes));
}

Result<Model> DecodeModel(const std::shared_ptr<const onnx::ModelProto>& proto, const Path& path,
                          Types types) {
  Decoder decoder = {proto, std::make_shared<ExternalData>(path), {}};
  decoder.catalogue = NBITS_TRY(ReadCatalogue(*proto));
  Model model;
  model.graph = NBITS_TRY(decoder.DecodeGraph(proto->graph().name(), proto->graph()));
  model.opset = MicrosoftOpset(*proto);
  for (const onnx::FunctionProto& function : proto->functions()) {
    model.functions.push_back(NBITS_TRY(decoder.DecodeFunction(function)));
  }
  NBITS_TRY(CheckCalls(model));
  if (types == Types::kAsDeclared) return model;

  if (auto inferred = Infer(Skeleton(*proto, model)))
    NBITS_TRY(decoder.AdoptTypes(*inferred, model.graph));
  return model;
}

Result<Model> ReadModel(const Path& path, Types types) {
  const auto proto = NBITS_TRY(ReadModelProto(path));
  return Within(path.string(), DecodeModel(proto, path, types));
}

Result<std::vector<Path>> ExternalFiles(const Path& model) {
  std::set<std::string> locations;
  CollectLocations(*NBITS_TRY(ReadModelProto(model)), locations);
  const ExternalData external(model);
  std::vector<Path> files;
  for (const std::string& location : locations) {
    if (const Result<Path> file = external.Resolve(location)) files.push_back(*file);
  }
  return files;
}

Result<Model> ParseModel(Bytes bytes, Types types) {
  return DecodeModel(NBITS_TRY(ParseModelProto(bytes)), {}, types);
}

Result<NamedTensor> ReadTensor(const Path& path, Validity validity) {
  const MappedFile file = NBITS_TRY(MapFile(path));
  const auto read = [&]() -> Result<NamedTensor> {
    const auto proto = std::make_shared<onnx::TensorProto>();
    NBITS_TRY(ParseMessage(file.bytes, "an ONNX TensorProto", *proto));
    if (proto->data_type() == 0) return Fail("found no data_type, expected an ONNX TensorProto");
    ExternalData external(path);
    const Tensor tensor = NBITS_TRY(DecodeTensor(*proto, proto, external));
    if (validity == Validity::kChecked) NBITS_TRY(CheckTensor("the tensor", tensor));
    return NamedTensor{proto->name(), tensor};
  };
  return Within(path.string(), read());
}

}  // namespace nbits::graph
