#include "bindings/arguments.h"

#include <algorithm>
#include <utility>

namespace nbits::bindings {
namespace {

static_assert(NBITS_MAX_RANK == kMaxRank);

template <class T>
Result<std::span<T>> List(std::string_view name, T* first, size_t count) {
  if (first || count == 0) return std::span(first, count);
  return Fail("{} is null, expected {} of them", name, count);
}

}  // namespace

Result<Operand> FromC(std::string_view name, const nbits_tensor* tensor) {
  const nbits_tensor& t = *NBITS_TRY(NotNull(name, tensor));
  Operand operand = {
      {t.type == NBITS_UNKNOWN ? ElementType::kUnknown : static_cast<ElementType>(t.type)}};
  if (t.rank < NBITS_UNKNOWN || t.rank > kMaxRank) {
    return Refuse(Rule::kRankLimit, "{} has rank {}, expected 0 to {}", name, t.rank, kMaxRank);
  }
  if (t.rank > 0 && !t.dims) return Fail("{} has null dims, expected {} of them", name, t.rank);
  if (t.data) operand.bytes = Bytes(static_cast<const uint8_t*>(t.data), t.bytes);
  if (t.rank == NBITS_UNKNOWN) return operand;

  const std::span dims(t.dims, t.rank);
  Shape& shape = operand.type.shape.emplace(dims.begin(), dims.end());
  if (t.data) return operand;
  std::ranges::replace(shape, Dim(NBITS_UNKNOWN), Dim());
  const bool known =
      operand.type.element != ElementType::kUnknown && !std::ranges::contains(dims, NBITS_UNKNOWN);
  if (known && std::ranges::contains(dims, 0)) operand.bytes.emplace();
  return operand;
}

Result<Node> FromC(const nbits_node& from, std::span<const std::string_view> input_names) {
  Node node = {.dialect = Dialect::kOnnxRuntime};
  node.attributes.reserve(from.attribute_count);
  for (const nbits_attribute& attribute :
       NBITS_TRY(List("attributes", from.attributes, from.attribute_count))) {
    node.attributes.push_back(
        {NBITS_TRY(NotNull("an attribute's name", attribute.name)), attribute.value});
  }
  const auto inputs = NBITS_TRY(List("inputs", from.inputs, from.input_count));
  node.inputs.resize(inputs.size());
  for (size_t slot = 0; slot < std::min(inputs.size(), input_names.size()); ++slot) {
    if (inputs[slot]) node.inputs[slot] = NBITS_TRY(FromC(input_names[slot], inputs[slot]));
  }
  return node;
}

Result<TypedNode> FromC(const nbits_node* node) {
  const nbits_node& n = *NBITS_TRY(NotNull("node", node));
  const OperatorSchema* schema =
      NBITS_TRY(FindOperatorSchema(NBITS_TRY(NotNull("op_type", n.op_type))));
  return TypedNode{schema, NBITS_TRY(FromC(n, schema->inputs))};
}

Result<MutableBytes> OutputFromC(void* output, size_t bytes) {
  if (!output && bytes > 0) return Fail("output is null, expected {} bytes", bytes);
  return MutableBytes(static_cast<uint8_t*>(output), bytes);
}

void ToC(const TensorType& type, nbits_shape* to) {
  if (!to) return;
  const bool typed = type.element != ElementType::kUnknown;
  to->type = typed ? std::to_underlying(type.element) : NBITS_UNKNOWN;
  to->rank = type.shape ? static_cast<int32_t>(type.shape->size()) : NBITS_UNKNOWN;
  for (int axis = 0; axis < to->rank; ++axis) {
    const Dim& dim = (*type.shape)[axis];
    to->dims[axis] = dim.known() ? dim.value() : NBITS_UNKNOWN;
  }
  const std::span dims(to->dims, std::max(to->rank, 0));
  const bool sized = typed && type.shape && !std::ranges::contains(dims, NBITS_UNKNOWN);
  to->bytes = sized ? ElementCount(dims) * FloatBytes(type.element) : NBITS_UNKNOWN;
}

}  // namespace nbits::bindings
