// The rules of com.microsoft GatherBlockQuantized: slices of a quantized table, dequantized.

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

struct GatherFormat {
  int bits = 4;
  int64_t block_size = 128;
  ElementType type = ElementType::kUnknown;  // Of the scales and the output.
};

struct GatherInference : Inference {
  GatherFormat format;
};

// The table as [slices, rows_per_slice, row_length]. An index selects a slice, and blocks run along
// a row. It borrows the operands' bytes, which need no alignment.
struct GatherProblem : GatherFormat {
  int64_t slices = 0;
  int64_t rows_per_slice = 0;
  int64_t row_length = 0;  // In codes.
  Bytes data;              // The first code in the lowest bits. A short last block is not padded.
  Bytes scales;
  Bytes zero_points;  // Packed like the codes, each row from a new byte. Empty if omitted.

  ElementType index_type = ElementType::kInt64;
  int64_t index_count = 0;
  Bytes indices;
  Dims output_dims;

  int64_t blocks() const { return CeilDiv(row_length, block_size); }  // In one row.
  // Bytes from one row to the next.
  int64_t data_stride() const { return row_length / (8 / bits); }
  int64_t zero_point_stride() const { return CeilDiv(blocks(), 8 / bits); }

  ElementType output_type() const { return type; }
  int64_t output_bytes() const { return ElementCount(output_dims) * FloatBytes(type); }
};

// Applies every rule that types and shapes decide.
Result<GatherInference> InferGather(const Node& node);

// Applies every rule. All inputs need values.
Result<Checked<GatherProblem>> CheckGather(const Node& node);

// Refuses an output buffer of the wrong size, or one that overlaps an input.
Status CheckOutput(const GatherProblem& problem, Bytes output);

}  // namespace nbits

#endif  // NBITS_SCHEMA_GATHER_BLOCK_QUANTIZED_H_
