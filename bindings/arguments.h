// Between the structs of nbits.h and the validator's.

#ifndef NBITS_BINDINGS_ARGUMENTS_H_
#define NBITS_BINDINGS_ARGUMENTS_H_

#include <span>
#include <string_view>

#include "bindings/nbits.h"
#include "schema/matmul_nbits.h"
#include "schema/node.h"
#include "schema/operator_schema.h"

namespace nbits::bindings {

template <class T>
Result<T*> NotNull(std::string_view name, T* pointer) {
  if (pointer) return pointer;
  return Fail("{} is null, expected a pointer", name);
}

struct TypedNode {
  const OperatorSchema* schema;
  Node node;

  bool is_matmul() const { return schema == &matmul::kSchema; }
};

Result<TypedNode> FromC(const nbits_node* node);
// This one takes a node of any operator, and does not look at its op_type.
Result<Node> FromC(const nbits_node& from, std::span<const std::string_view> input_names);
Result<Operand> FromC(std::string_view name, const nbits_tensor* tensor);
Result<MutableBytes> OutputFromC(void* output, size_t bytes);

// `to` may be null.
void ToC(const TensorType& type, nbits_shape* to);

}  // namespace nbits::bindings

#endif  // NBITS_BINDINGS_ARGUMENTS_H_
