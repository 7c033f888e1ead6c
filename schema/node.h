// The validator's input: one node's raw attributes and whatever is known of its operands.

#ifndef NBITS_SCHEMA_NODE_H_
#define NBITS_SCHEMA_NODE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "schema/shape.h"
#include "schema/tensor.h"

namespace nbits {

struct TensorType {
  ElementType element = ElementType::kUnknown;
  std::optional<Shape> shape;  // Empty if even the rank is unknown.

  // As "FLOAT [2, batch]".
  std::string ToString() const;
  bool operator==(const TensorType&) const = default;
};

// An EncodedValueProto, or just its struct type, as it was found. See docs/encoded-weights.md.
struct EncodedValue {
  struct Field {
    std::string name;
    TensorType type;
    // The int64_data of a constant field. Empty for a field of the payload.
    std::optional<std::vector<int64_t>> constant;
  };

  std::string layout;  // The struct type's name. Empty for the affine layout.
  std::vector<Field> fields;
  std::string extra;  // One part of the declaration beyond those, such as "doc_string".

  // A graph input has the declaration alone, and none of the following.
  std::optional<Bytes> payload;
  std::shared_ptr<const void> owner;  // Keeps the payload alive.
  std::optional<TensorType> logical_type;
  std::string other_storage;  // "external_data" or "parameter_ref", if one is set.
};

// An input of a node. Shape inference knows the type at most; a run knows the bytes too.
struct Operand {
  TensorType type;
  std::optional<Bytes> bytes;
  std::shared_ptr<const EncodedValue> encoded;  // Set, in place of the others, if encoded.

  // Borrows the tensor's bytes.
  static Operand Of(const Tensor& tensor) {
    return {{tensor.type, ToShape(tensor.dims)}, tensor.bytes};
  }
  static Operand Of(EncodedValue value) {
    return {.encoded = std::make_shared<const EncodedValue>(std::move(value))};
  }

  bool has_value() const { return encoded ? encoded->payload.has_value() : bytes.has_value(); }
};

struct Attribute {
  std::string name;
  int64_t value = 0;
  std::string type = "INT";  // ONNX's name. `value` means nothing for another type.
};

struct Node {
  std::vector<Attribute> attributes;
  std::vector<std::optional<Operand>> inputs;  // An omitted input is empty.
  int outputs = 1;
  int64_t opset = 1;  // The imported version of com.microsoft.

  // Null if omitted.
  const Operand* input(size_t slot) const {
    return slot < inputs.size() && inputs[slot] ? &*inputs[slot] : nullptr;
  }
};

// What the rules conclude from types and shapes alone.
struct Inference {
  // A symbolic dimension and what it must equal for the node to be valid.
  struct Constraint {
    Dim symbol;
    Dim value;
    bool operator==(const Constraint&) const = default;
  };

  TensorType output;
  std::vector<Constraint> constraints;
};

// A T that has passed the validator. Implementations take nothing else, and so check nothing.
template <class T>
class Checked {
 public:
  const T& operator*() const { return value_; }
  const T* operator->() const { return &value_; }

 private:
  friend struct Validator;
  explicit Checked(T value) : value_(std::move(value)) {}

  T value_;
};

}  // namespace nbits

#endif  // NBITS_SCHEMA_NODE_H_
