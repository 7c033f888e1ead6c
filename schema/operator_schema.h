// The one description of each operator: its name, inputs and attributes, and its rules. Code that
// serves every operator works from these, and so names none.

#ifndef NBITS_SCHEMA_OPERATOR_SCHEMA_H_
#define NBITS_SCHEMA_OPERATOR_SCHEMA_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "schema/node.h"

namespace nbits {

// All attributes of these operators are integers.
struct AttributeSchema {
  enum class Kind {
    kSize,    // It repeats a dimension of an operand, so only one value can be right.
    kFormat,  // It says how the operands are stored.
    kAxis,    // It names an axis, and counts from the end if it is negative.
    kHint,    // A runtime can ignore it and still be right.
  };

  std::string_view name;  // This is a string literal.
  Kind kind;
  std::optional<int64_t> default_value;  // A required attribute has none.
};

struct OperatorSchema {
  std::string_view name;
  std::span<const std::string_view> inputs;  // These are the names of the slots, in order.
  size_t required_inputs;                    // So many of the first slots are never omitted.
  std::span<const AttributeSchema> attributes;
  std::string_view output;

  // Applies every rule that the operands' types and shapes decide.
  Result<Inference> (*infer)(const Node& node);

  // Returns null if the operator has no such attribute.
  const AttributeSchema* FindAttribute(std::string_view attribute) const;
};

// Lists every operator.
std::span<const OperatorSchema* const> OperatorSchemas();

// Returns the operator of that name. The error lists the known ones.
Result<const OperatorSchema*> FindOperatorSchema(std::string_view name);

}  // namespace nbits

#endif  // NBITS_SCHEMA_OPERATOR_SCHEMA_H_
