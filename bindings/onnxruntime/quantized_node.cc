#include "bindings/onnxruntime/quantized_node.h"

#include "bindings/onnxruntime/attributes.h"
#include "optimized/supported.h"

namespace nbits::onnxruntime {

const OperatorSchema* SchemaOf(GraphNode node) {
  for (const OperatorSchema* schema : OperatorSchemas()) {
    if (Is(node, schema->name, kMicrosoft)) return schema;
  }
  return nullptr;
}

Result<Node> ReadQuantizedNode(GraphNode node, const OperatorSchema& schema) {
  Node read = {.dialect = Dialect::kOnnxRuntime};
  std::vector<std::string_view> known;
  for (const AttributeSchema& attribute : schema.attributes) known.push_back(attribute.name);
  NBITS_TRY(CheckAttributes(node, known));
  for (const Ort::ConstOpAttr attribute : node.GetAttributes()) {
    const std::string name = attribute.GetName();
    if (!schema.FindAttribute(name)) continue;
    int64_t value = 0;
    if (!attribute.GetValue(value).IsOK()) return Fail("{} has another type, expected INT", name);
    read.attributes.push_back({name, value});
  }
  for (const GraphValue input : node.GetInputs())
    read.inputs.push_back(input ? std::optional(Operand{TypeOf(input)}) : std::nullopt);

  if (&schema == &matmul::kSchema) {
    NBITS_TRY(optimized::CheckSupported(NBITS_TRY(InferMatMul(read)).format));
  } else {
    NBITS_TRY(optimized::CheckSupported(NBITS_TRY(InferGather(read)).format));
  }
  return read;
}

}  // namespace nbits::onnxruntime
