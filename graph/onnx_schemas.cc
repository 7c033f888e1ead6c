#include "graph/onnx_schemas.h"

#include <onnx/defs/schema.h>

#include <mutex>
#include <string>

#include "graph/encoded_proto.h"
#include "graph/tensor_proto.h"
#include "schema/operator_schema.h"

namespace nbits::graph {
namespace {

Result<Inference> Infer(const OperatorSchema& op, onnx::InferenceContext& context) {
  Node node = {.outputs = static_cast<int>(context.getNumOutputs()),
               .dialect = Dialect::kOnnxRuntime};
  for (const AttributeSchema& attribute : op.attributes) {
    if (const auto* found = context.getAttribute(std::string(attribute.name))) {
      node.attributes.push_back(DecodeAttribute(*found));
    }
  }
  // onnx shows an omitted input and one of unknown type alike. Both operators need their first
  // three, unless an encoded value stands for two of them.
  size_t needed = 3;
  for (size_t slot = 0; slot < context.getNumInputs(); ++slot) {
    std::optional<Operand> operand;
    if (const onnx::TypeProto* type = context.getInputType(slot)) {
      operand = NBITS_TRY(ReadDeclaredType(*type, {}));
      if (operand->encoded) needed = op.required_inputs;
    } else if (slot < needed) {
      operand = Operand{};
    }
    node.inputs.push_back(operand);
  }
  return op.infer(node);
}

// The schema admits anything of the right form, and leaves every rule to the validator.
onnx::OpSchema Schema(const OperatorSchema& op) {
  onnx::OpSchema schema(std::string(op.name), __FILE__, __LINE__);
  schema.SetDomain(std::string(kMicrosoftDomain)).SinceVersion(1).AllowUncheckedAttributes();
  const auto any_tensor = [&](std::string_view operand) {
    std::string type = Format("T_{}", operand);
    schema.TypeConstraint(type, onnx::OpSchema::all_tensor_types_ir11(), "");
    return type;
  };
  for (size_t slot = 0; slot < op.inputs.size(); ++slot) {
    schema.Input(static_cast<int>(slot), std::string(op.inputs[slot]), std::string(),
                 any_tensor(op.inputs[slot]),
                 slot < op.required_inputs ? onnx::OpSchema::Single : onnx::OpSchema::Optional);
  }
  schema.Output(0, std::string("output"), std::string(), any_tensor("output"));
  for (const AttributeSchema& attribute : op.attributes) {
    schema.Attr(std::string(attribute.name), std::string(), onnx::AttributeProto::INT, false);
  }
  schema.TypeAndShapeInferenceFunction([&op](onnx::InferenceContext& context) {
    const Result<Inference> inference = Infer(op, context);
    if (!inference) fail_shape_inference(inference.error().ToString());
    *context.getOutputType(0) = EncodeType(inference->output);
  });
  return schema;
}

}  // namespace

void RegisterOnnxSchemas() {
  static std::once_flag once;
  std::call_once(once, [] {
    const std::string domain(kMicrosoftDomain);
    auto& versions = onnx::OpSchemaRegistry::DomainToVersionRange::Instance();
    if (!versions.Map().contains(domain)) versions.AddDomainToVersion(domain, 1, 1);
    for (const OperatorSchema* op : OperatorSchemas()) {
      onnx::RegisterSchema(Schema(*op), 0, /*fail_duplicate_schema=*/false);
    }
  });
}

}  // namespace nbits::graph
