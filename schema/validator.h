// The checks from which the operators' rules are built. They are private to this package.
//
// Each check passes what it cannot disprove: an unknown type, rank or dimension. That makes the
// same rules serve shape inference and, when everything is known, validation.

#ifndef NBITS_SCHEMA_VALIDATOR_H_
#define NBITS_SCHEMA_VALIDATOR_H_

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "schema/node.h"
#include "schema/operator_schema.h"

namespace nbits {

struct Validator {
  const Node& node;
  const OperatorSchema& op;
  Inference inference = {};

  // Checks the opset, the numbers of inputs and outputs, that the first `required` inputs are
  // present, and that every tensor has a possible shape which its bytes fill exactly.
  Status CheckNode(size_t required) const;

  Status RequireInput(size_t slot) const;

  // Fails unless each present input from `first` up to `end` has its value.
  Status RequireValues(size_t first, size_t end) const;

  // Returns the value of one of the operator's attributes, or its default.
  Result<int64_t> IntAttribute(std::string_view name) const;

  // These check an input's type and shape, and pass if it is omitted. `rule` goes into the error.
  Status ExpectType(Rule rule, size_t slot, std::span<const ElementType> allowed) const;
  Status ExpectType(Rule rule, size_t slot, std::initializer_list<ElementType> allowed) const {
    return ExpectType(rule, slot, std::span(allowed));
  }
  // No two of the allowed shapes may have the same rank.
  Status ExpectShape(Rule rule, size_t slot, std::initializer_list<Shape> allowed);

  // Returns false if the two certainly differ. If that depends on a symbol, it records a constraint
  // and returns true.
  bool Unify(const Dim& found, const Dim& expected);

  // Sets the inferred output, refusing one that is too large.
  Status SetOutput(TensorType type);

  bool is_core() const { return node.dialect == Dialect::kCore; }

  ElementType TypeOf(size_t slot) const {
    return node.input(slot) ? node.input(slot)->type.element : ElementType::kUnknown;
  }
  Bytes BytesOf(size_t slot) const {
    return node.input(slot) ? node.input(slot)->bytes.value_or(Bytes()) : Bytes();
  }

  // Marks a value as having passed every rule.
  template <class T>
  static Checked<T> Seal(T value) {
    return Checked<T>(std::move(value));
  }
};

// Refuses anything but a power of two from 16 to 2^max_exponent.
Status CheckBlockSize(int64_t block_size, int max_exponent);

// Refuses an output buffer of the wrong size, or one that overlaps an input.
Status CheckOutputBuffer(Bytes output, int64_t expected_bytes, std::initializer_list<Bytes> inputs);

}  // namespace nbits

#endif  // NBITS_SCHEMA_VALIDATOR_H_
