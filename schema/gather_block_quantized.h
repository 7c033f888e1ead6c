// The rules of com.microsoft GatherBlockQuantized, which looks up slices of a quantized table and
// dequantizes them:
//
//   output = (code - zero_point) * scale
//
// A code is one quantized value of `bits` bits. A block is `block_size` neighbouring codes of one
// row, which share a scale and a zero point.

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
};

struct GatherInference : Inference {
  GatherFormat format;
};

// All that one run reads. A table of any rank is seen as [slices, rows_per_slice, row_length]: an
// index selects a slice, and blocks run along a row. The bytes are borrowed from the operands, and
// need no alignment.
struct GatherProblem : GatherFormat {
  int64_t slices = 0;
  int64_t rows_per_slice = 0;
  int64_t row_length = 0;  // This counts codes, not bytes.
  // A byte's first code is in its lowest bits. A row's last block may be short, and is not padded.
  Bytes data;
  Bytes scales;
  // These are packed like the codes, and each row starts a new byte. If the input is omitted this
  // is empty, and every zero point is 2^(bits - 1).
  Bytes zero_points;

  ElementType index_type = ElementType::kInt64;
  int64_t index_count = 0;
  Bytes indices;
  Dims output_dims;

  // Returns the number of blocks in one row.
  int64_t blocks() const { return CeilDiv(row_length, block_size); }

  // A stride is the number of bytes from one row to the next.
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
