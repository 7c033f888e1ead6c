// The DequantizeLinear form, in which standard operators spell the product of MatMulNBits:
//
//   Y = MatMul(A, DequantizeLinear(x, x_scale, x_zero_point, axis=0, block_size=b))
//
// x is [K, N], of INT4, UINT4, INT8 or UINT8, and is packed in row-major order. x_scale is
// [ceil(K / b), N]. x_zero_point has the type of x and the shape of x_scale, and is 0 if omitted.
//
// To respell the form is to make the operands of the MatMulNBits that has the same weights. All
// other code then needs to know only that operator.

#ifndef NBITS_SCHEMA_DEQUANTIZE_LINEAR_H_
#define NBITS_SCHEMA_DEQUANTIZE_LINEAR_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "schema/matmul_weights.h"
#include "schema/node.h"

namespace nbits {

// These are the inputs and attributes of a DequantizeLinear node, with ONNX's defaults.
struct DequantizeLinear {
  Operand x;
  Operand scale;
  std::optional<Operand> zero_point;
  int64_t axis = 1;
  int64_t block_size = 0;
  int64_t output_dtype = 0;
};

// These are the attributes and the constant inputs of a MatMulNBits node. They own their bytes.
struct RespeltMatMul {
  std::vector<Attribute> attributes;
  Tensor b;
  Tensor scales;
  std::optional<Tensor> zero_points;

  // Returns the node with `a` as its first input. It borrows the tensors' bytes.
  Node WithInput(const Operand& a) const;
};

// Applies every rule, and returns the format of the equal MatMulNBits at level 0. The operands need
// types and shapes, but no values.
Result<MatMulFormat> InferDequantizeLinear(const DequantizeLinear& node);

// Transposes the weights, and shifts signed codes and zero points to unsigned ones. Every operand
// needs a value.
Result<RespeltMatMul> RespellAsMatMulNBits(const DequantizeLinear& node, int accuracy_level);

// Returns the same attributes and tensors without any bytes, for a caller that needs only types.
RespeltMatMul OutlineOf(const MatMulFormat& format);

}  // namespace nbits

#endif  // NBITS_SCHEMA_DEQUANTIZE_LINEAR_H_
