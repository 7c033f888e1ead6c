// The quantized weight matrix of MatMulNBits, whether it came as tensors or as an encoded value.
//
//   W[k, n] = (code[n, k] - zero_point[n, k / block_size]) * scale[n, k / block_size]
//
// A code is one quantized weight, an unsigned integer of `bits` bits. A block is `block_size`
// neighbouring codes of one column, which share a scale and a zero point. All three operands are
// stored column by column.
//
// With the input g_idx the codes stay where they are, but g_idx[k] takes the place of
// k / block_size. The weights that then share a scale are called a group. Groups need not be
// contiguous or equally large, and may be empty.

#ifndef NBITS_SCHEMA_MATMUL_WEIGHTS_H_
#define NBITS_SCHEMA_MATMUL_WEIGHTS_H_

#include <cstdint>

#include "schema/element_type.h"
#include "schema/shape.h"
#include "schema/tensor.h"

namespace nbits {

enum class ZeroPoints {
  // The input is omitted, and every zero point is 2^(bits - 1).
  kAbsent,
  // They are unsigned integers, packed like the codes. Each column starts a new byte.
  kPacked,
  // They have a floating type, and need not be whole numbers.
  kFloating,
};

// Describes the weights completely, apart from their bytes.
struct MatMulFormat {
  int64_t K = 0;
  int64_t N = 0;
  int bits = 4;
  int64_t block_size = 0;
  int accuracy_level = 0;
  ElementType type = ElementType::kUnknown;  // A, scales, bias and Y all have this type.
  ZeroPoints zero_points = ZeroPoints::kAbsent;
  bool encoded = false;  // B is an encoded value. See encoded_layout.h.
  bool grouped = false;  // The node has a g_idx.
  // This is the type of floating zero points if it differs from `type`, and otherwise unknown.
  ElementType mixed_zero_point_type = ElementType::kUnknown;

  // Returns the number of blocks in one column.
  int64_t blocks() const { return CeilDiv(K, block_size); }
  int64_t block_bytes() const { return block_size * bits / 8; }
  // INT3 gives each packed zero point a whole byte.
  int zero_point_bits() const { return bits == 3 ? 8 : bits; }

  // Returns the type of floating zero points.
  ElementType zero_point_type() const {
    return mixed_zero_point_type == ElementType::kUnknown ? type : mixed_zero_point_type;
  }

  // A stride is the number of bytes from one column to the next.
  int64_t code_stride() const { return blocks() * block_bytes(); }
  int64_t scale_stride() const { return blocks() * FloatBytes(type); }
  int64_t zero_point_stride() const {
    if (zero_points == ZeroPoints::kAbsent) return 0;
    return zero_points == ZeroPoints::kPacked ? CeilDiv(blocks(), 8 / zero_point_bits())
                                              : blocks() * FloatBytes(zero_point_type());
  }

  bool operator==(const MatMulFormat&) const = default;
};

// The bytes are borrowed, and need no alignment.
struct MatMulWeights : MatMulFormat {
  // A byte's first code is in its lowest bits. A column's last block is stored whole, even where it
  // reaches beyond K.
  Bytes codes;
  Bytes scales;
  Bytes zero_point_bytes;
  Bytes g_idx;  // This holds at least K of INT32, each less than blocks(), if `grouped` is set.
};

}  // namespace nbits

#endif  // NBITS_SCHEMA_MATMUL_WEIGHTS_H_
