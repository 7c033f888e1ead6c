#include "schema/validator.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <string>
#include <vector>

namespace nbits {
namespace {

// "a", "a or b", "a, b or c".
template <class Items, class Describe>
std::string Alternatives(const Items& items, Describe describe) {
  std::vector<std::string> words;
  for (const auto& item : items) words.push_back(describe(item));
  const std::string last = words.back();
  words.pop_back();
  return words.empty() ? last : Join(words, ", ") + " or " + last;
}

// Checks the known dimensions, as if each other one were 1.
Status CheckPossible(std::string_view name, const TensorType& type) {
  if (!type.shape) return {};
  Dims least(type.shape->size());
  std::ranges::transform(*type.shape, least.begin(),
                         [](const Dim& dim) { return dim.known() ? dim.value() : 1; });
  NBITS_TRY(ByteCount(name, type.element, least));
  return {};
}

Status CheckOperand(std::string_view name, const Operand& operand) {
  if (!operand.bytes) return CheckPossible(name, operand.type);
  const auto dims = operand.type.shape.and_then(KnownDims);
  if (!dims || operand.type.element == ElementType::kUnknown) {
    return Refuse(Rule::kBufferSize, "{} has bytes and the type {}, expected a fully known type",
                  name, operand.type.ToString());
  }
  return CheckBuffer(name, operand.type.element, *dims, *operand.bytes);
}

}  // namespace

Status Validator::CheckNode(size_t required) const {
  if (node.opset != 1) {
    return Refuse(Rule::kOpset, "the com.microsoft opset is {}, expected 1", node.opset);
  }
  if (node.inputs.size() < required || node.inputs.size() > op.inputs.size()) {
    return Refuse(Rule::kInputCount, "the node has {} inputs, expected {} to {}",
                  node.inputs.size(), required, op.inputs.size());
  }
  if (node.outputs != 1) {
    return Refuse(Rule::kOutputCount, "the node has {} outputs, expected 1", node.outputs);
  }
  for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
    if (slot < required) NBITS_TRY(RequireInput(slot));
    if (node.input(slot)) NBITS_TRY(CheckOperand(op.inputs[slot], *node.input(slot)));
  }
  return {};
}

Status Validator::RequireInput(size_t slot) const {
  if (node.input(slot)) return {};
  return Refuse(Rule::kInputMissing, "{} is omitted, expected it as input {}", op.inputs[slot],
                slot);
}

Status Validator::RequireValues(size_t first, size_t end) const {
  for (size_t slot = first; slot < end; ++slot) {
    if (node.input(slot) && !node.input(slot)->has_value()) {
      return Refuse(Rule::kInputMissing, "{} has only a type, expected a value", op.inputs[slot]);
    }
  }
  return {};
}

Result<int64_t> Validator::IntAttribute(std::string_view name) const {
  const auto found = std::ranges::find(node.attributes, name, &Attribute::name);
  if (found == node.attributes.end()) {
    if (const auto value = op.FindAttribute(name)->default_value) return *value;
    return Refuse(Rule::kAttributeMissing, "the attribute {} is absent, expected an INT", name);
  }
  if (found->type != "INT") {
    return Refuse(Rule::kAttributeType, "the attribute {} has type {}, expected INT", name,
                  found->type);
  }
  if (const auto count = std::ranges::count(node.attributes, name, &Attribute::name); count > 1) {
    return Refuse(Rule::kAttributeType, "the attribute {} is given {} times, expected once", name,
                  count);
  }
  return found->value;
}

Status Validator::ExpectType(Rule rule, size_t slot, std::span<const ElementType> allowed) const {
  const bool encoded = node.input(slot) && node.input(slot)->encoded;
  const ElementType found = TypeOf(slot);
  if (!encoded && (found == ElementType::kUnknown || std::ranges::contains(allowed, found))) {
    return {};
  }
  return Refuse(rule, "{} has type {}, expected {}", op.inputs[slot],
                encoded ? "struct" : Name(found),
                Alternatives(allowed, [](ElementType type) { return Name(type); }));
}

Status Validator::ExpectShape(Rule rule, size_t slot, std::initializer_list<Shape> allowed) {
  if (!node.input(slot) || !node.input(slot)->type.shape) return {};
  const Shape& found = *node.input(slot)->type.shape;
  for (const Shape& expected : allowed) {
    if (std::ranges::equal(found, expected, std::bind_front(&Validator::Unify, this))) return {};
  }
  return Refuse(rule, "{} has shape {}, expected {}", op.inputs[slot], ToString(found),
                Alternatives(allowed, [](const Shape& shape) { return ToString(shape); }));
}

bool Validator::Unify(const Dim& found, const Dim& expected) {
  if (found == expected || found == Dim() || expected == Dim()) return true;
  if (found.known() && expected.known()) return false;
  const Inference::Constraint constraint = {found.known() ? expected : found,
                                            found.known() ? found : expected};
  for (const Inference::Constraint& earlier : inference.constraints) {
    if (earlier == constraint) return true;
    if (earlier.symbol == constraint.symbol && earlier.value.known() && constraint.value.known()) {
      return false;
    }
  }
  inference.constraints.push_back(constraint);
  return true;
}

Status Validator::SetOutput(TensorType type) {
  NBITS_TRY(CheckPossible(op.output, type));
  inference.output = std::move(type);
  return {};
}

Status CheckBlockSize(int64_t block_size, int max_exponent) {
  if (block_size >= 16 && block_size <= int64_t{1} << max_exponent &&
      std::has_single_bit(static_cast<uint64_t>(block_size))) {
    return {};
  }
  return Refuse(Rule::kBlockSize, "block_size is {}, expected a power of two from 16 to 2^{}",
                block_size, max_exponent);
}

Status CheckOutputBuffer(Bytes output, int64_t expected_bytes,
                         std::initializer_list<Bytes> inputs) {
  if (std::cmp_not_equal(output.size(), expected_bytes)) {
    return Refuse(Rule::kOutputBuffer, "the output buffer holds {} bytes, expected {}",
                  output.size(), expected_bytes);
  }
  const auto starts_before_end = [](Bytes a, Bytes b) {
    return !b.empty() && std::less()(a.data(), b.data() + b.size());
  };
  for (const Bytes input : inputs) {
    if (starts_before_end(input, output) && starts_before_end(output, input)) {
      return Refuse(Rule::kOutputBuffer,
                    "the output buffer overlaps an input, expected separate memory");
    }
  }
  return {};
}

}  // namespace nbits
