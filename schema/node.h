// The validator's input: one node's raw attributes and whatever is known of its operands.

#ifndef NBITS_SCHEMA_NODE_H_
#define NBITS_SCHEMA_NODE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "schema/shape.h"
#include "schema/tensor.h"

namespace nbits {

// What is known of a tensor without its values.
struct TensorType {
  ElementType element = ElementType::kUnknown;
  std::optional<Shape> shape;  // This is empty if even the rank is unknown.

  // Returns a text such as "FLOAT [2, batch]".
  std::string ToString() const;
  bool operator==(const TensorType&) const = default;
};

// An EncodedValueProto, or only its struct type, as a model gave it and before any check. See
// docs/encoded-weights.md.
struct EncodedValue {
  struct Field {
    std::string name;
    TensorType type;
    // A constant field has its int64_data here. Any other field has its bytes in the payload.
    std::optional<std::vector<int64_t>> constant;
  };

  std::string layout;  // This is the struct type's name. The affine layout has none.
  std::vector<Field> fields;
  // If the declaration has more than a name and fields, this names one such part, as "doc_string".
  std::string extra;

  // A graph input has the declaration alone, and none of the following.
  std::optional<Bytes> payload;
  std::shared_ptr<const void> owner;  // This keeps the payload alive.
  std::optional<TensorType> logical_type;
  // This is "external_data" or "parameter_ref" if the value keeps its bytes in that way.
  std::string other_storage;
};

// An input of a node. Shape inference knows the type at most; a run knows the bytes too.
struct Operand {
  TensorType type;
  std::optional<Bytes> bytes;
  std::shared_ptr<const EncodedValue> encoded;  // An encoded operand sets only this.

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
  std::string type = "INT";  // This is ONNX's name for it. Only an INT has a `value`.
};

// A dialect is a set of legal nodes. docs/operators.md states both.
enum class Dialect {
  kCore,         // This is the specification, with each of its refusals.
  kOnnxRuntime,  // This adds all that ONNX Runtime's schema allows.
};
inline constexpr std::string_view kDialectNames[] = {"core", "onnxruntime"};

struct Node {
  std::vector<Attribute> attributes;
  std::vector<std::optional<Operand>> inputs;  // An omitted input is empty.
  int outputs = 1;
  int64_t opset = 1;                 // This is the version of com.microsoft that the model imports.
  Dialect dialect = Dialect::kCore;  // The node is validated by the rules of this dialect.

  // Returns null if the input is omitted. A slot is a position in the list of inputs.
  const Operand* input(size_t slot) const {
    return slot < inputs.size() && inputs[slot] ? &*inputs[slot] : nullptr;
  }
};

// What the rules conclude from types and shapes alone.
struct Inference {
  // The node is valid only if the symbolic dimension turns out to equal `value`.
  struct Constraint {
    Dim symbol;
    Dim value;
    bool operator==(const Constraint&) const = default;
  };

  TensorType output;
  std::vector<Constraint> constraints;
};

// A T that has passed the validator, which alone can make one. Implementations take nothing else,
// and so need not ask again whether their input is legal. Whether they have a kernel for it is
// another question, and their own.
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
