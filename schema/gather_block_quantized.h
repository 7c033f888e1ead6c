// The rules of com.microsoft GatherBlockQuantized, which looks up slices of a quantized table and
// dequantizes them:
//
//   output = (code - zero_point) * scale
//
// A code is one quantized value of `bits` bits. A block is `block_size` codes that are neighbours
// along quantize_axis, and share a scale and a zero point. A slice is all that one index selects.
//
// A UINT8 table holds one or more codes in each element. In a table of any other type an element is
// a code.

#ifndef NBITS_SCHEMA_GATHER_BLOCK_QUANTIZED_H_
#define NBITS_SCHEMA_GATHER_BLOCK_QUANTIZED_H_

#include <cstdint>
#include <string_view>

#include "schema/node.h"
#include "schema/operator_schema.h"

namespace nbits {

namespace gather {
inline constexpr std::string_view kName = "GatherBlockQuantized";
enum Slot : size_t { kData, kIndices, kScales, kZeroPoints };
inline constexpr std::string_view kInputs[] = {"data", "indices", "scales", "zero_points"};
extern const OperatorSchema kSchema;
}  // namespace gather

// How the table is stored, whatever its shape.
struct GatherFormat {
  int bits = 4;
  int64_t block_size = 128;
  ElementType type = ElementType::kUnknown;  // The scales and the output have this type.
  ElementType data_type = ElementType::kUint8;

  // Returns the zero point of a table that has none.
  int default_zero_point() const { return data_type == ElementType::kUint8 ? 1 << (bits - 1) : 0; }
};

struct GatherInference : Inference {
  GatherFormat format;
};

// All that one run reads. The bytes are borrowed from the operands, and need no alignment. Where
// the attribute block_size is 0, the member has the length of the quantized axis.
struct GatherProblem : GatherFormat {
  // In the usual layout a table of any rank is seen as [slices, rows_per_slice, row_length], and
  // blocks run along a row. For other layouts only `slices` has a meaning.
  int64_t slices = 0;  // This is the length of gather_axis.
  int64_t rows_per_slice = 0;
  int64_t row_length = 0;  // This counts codes, not bytes.

  // The codes are packed in row-major order, and a byte's first code is in its lowest bits. The
  // last block along the quantized axis may be short, and is not padded. So a row of an INT4, UINT4
  // or FP4 table may start in the middle of a byte.
  Bytes data;
  Bytes scales;
  // There is one for each scale, packed like the codes. In a UINT8 table each row of them starts a
  // new byte. If the input is omitted this is empty.
  Bytes zero_points;

  ElementType index_type = ElementType::kInt64;
  int64_t index_count = 0;
  Bytes indices;
  Dims output_dims;

  Dims table_dims;  // These count codes, not bytes.
  // These have the number of blocks on the quantized axis. On another axis they have the table's
  // length, or 1 if the scales are broadcast along it.
  Dims scale_dims;
  int gather_axis = 0;  // Neither axis is negative.
  int quantize_axis = 1;

  // Returns whether indices select along the first axis, blocks run along another that is the last,
  // and no scale is broadcast. The core dialect has no other layout.
  bool usual_layout() const;

  // Returns the number of blocks in one row of the usual layout.
  int64_t blocks() const { return CeilDiv(row_length, block_size); }

  // A stride is the number of bytes from one row of a UINT8 table to the next.
  int64_t data_stride() const { return row_length / (8 / bits); }
  int64_t zero_point_stride() const { return CeilDiv(blocks(), 8 / bits); }

  ElementType output_type() const { return type; }
  int64_t output_bytes() const { return ElementCount(output_dims) * FloatBytes(type); }
};

// Applies every rule that types and shapes decide, and infers the output. No input needs a value.
Result<GatherInference> InferGather(const Node& node);

// Applies every rule, and returns what an implementation runs. Every input needs a value.
Result<Checked<GatherProblem>> CheckGather(const Node& node);

// Refuses an output buffer of the wrong size, or one that overlaps an input.
Status CheckOutput(const GatherProblem& problem, Bytes output);

}  // namespace nbits

#endif  // NBITS_SCHEMA_GATHER_BLOCK_QUANTIZED_H_
