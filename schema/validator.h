// The checks from which both operators' rules are built. Private to this package.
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

  // The opset, the numbers of inputs and outputs, the presence of the first `required` inputs, and
  // that every tensor's shape is possible and filled by its bytes.
  Status CheckNode(size_t required) const;

  Status RequireInput(size_t slot) const;

  // Fails unless each present input from `first` up to `end` has its value.
  Status RequireValues(size_t first, size_t end) const;

  // Returns the value of one of the operator's attributes, or its default.
  Result<int64_t> IntAttribute(std::string_view name) const;

  // The checks on an input pass if it is omitted.
  Status ExpectType(Rule rule, size_t slot, std::span<const ElementType> allowed) const;
  Status ExpectType(Rule rule, size_t slot, std::initializer_list<ElementType> allowed) const {
    return ExpectType(rule, slot, std::span(allowed));
  }
  // The allowed shapes differ in rank.
  Status ExpectShape(Rule rule, size_t slot, std::initializer_list<Shape> allowed);

  // False if the two certainly differ. Records a constraint if that depends on a symbol.
  bool Unify(const Dim& found, const Dim& expected);

  // Sets the inferred output, refusing one that is too large.
  Status SetOutput(TensorType type);

  ElementType TypeOf(size_t slot) const {
    return node.input(slot) ? node.input(slot)->type.element : ElementType::kUnknown;
  }
  Bytes BytesOf(size_t slot) const {
    return node.input(slot) ? node.input(slot)->bytes.value_or(Bytes()) : Bytes();
  }

  template <class T>
  static Checked<T> Seal(T value) {
    return Checked<T>(std::move(value));
  }
};

Status CheckBlockSize(int64_t block_size, int max_exponent);

// Refuses an output buffer of the wrong size, or one that overlaps an input.
Status CheckOutputBuffer(Bytes output, int64_t expected_bytes, std::initializer_list<Bytes> inputs);

}  // namespace nbits

#endif  // NBITS_SCHEMA_VALIDATOR_H_
