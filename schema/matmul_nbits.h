// The rules of com.microsoft MatMulNBits: Y = A x W + bias. A holds M rows of K activations, and W
// is the K x N matrix that the inputs B, scales and zero_points stand for (see matmul_weights.h).
//
//   Node node = {.attributes = {{"K", 64}, {"N", 8}, {"block_size", 32}},
//                .inputs = {Operand::Of(a), Operand::Of(b), Operand::Of(scales)}};
//   Result<Checked<MatMulProblem>> problem = CheckMatMul(node);

#ifndef NBITS_SCHEMA_MATMUL_NBITS_H_
#define NBITS_SCHEMA_MATMUL_NBITS_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "schema/matmul_weights.h"
#include "schema/node.h"
#include "schema/operator_schema.h"

namespace nbits {

namespace matmul {
inline constexpr std::string_view kName = "MatMulNBits";
enum Slot : size_t { kA, kB, kScales, kZeroPoints, kGIdx, kBias };
inline constexpr std::string_view kInputs[] = {"A", "B", "scales", "zero_points", "g_idx", "bias"};
extern const OperatorSchema kSchema;
}  // namespace matmul

struct MatMulInference : Inference {
  MatMulFormat format;

  // Returns M, the number of rows in A and Y, or nothing if a leading dimension is not known.
  std::optional<int64_t> rows() const {
    return output.shape.and_then(KnownDims).transform(
        [](const Dims& dims) { return ElementCount(std::span(dims).first(dims.size() - 1)); });
  }
};

// The operands that change from one multiplication by the same weights to the next. The bytes are
// borrowed, and need no alignment.
struct MatMulCall {
  MatMulFormat format;
  int64_t M = 0;  // This is the product of all dimensions of A but the last.
  Bytes a;
  Bytes bias;  // This is empty if the input is omitted.
  Dims output_dims;

  ElementType output_type() const { return format.type; }
  int64_t output_bytes() const { return M * format.N * FloatBytes(format.type); }
};

// All that one multiplication reads.
struct MatMulProblem : MatMulCall {
  MatMulWeights weights;
};

// Applies every rule that types and shapes decide, and infers the output. No input needs a value.
Result<MatMulInference> InferMatMul(const Node& node);

// Applies every rule, and returns what an implementation runs. Every input needs a value.
Result<Checked<MatMulProblem>> CheckMatMul(const Node& node);

// Checks the weights once, for a caller that will run them many times. A and bias need no values.
Result<Checked<MatMulWeights>> CheckMatMulWeights(const Node& node);

// Applies the rules on A and bias alone, for weights that were checked before. `bias` may be null.
Result<Checked<MatMulCall>> CheckMatMulCall(const Checked<MatMulWeights>& weights, const Operand& a,
                                            const Operand* bias);

// Refuses an output buffer of the wrong size, or one that overlaps an input.
Status CheckOutput(const MatMulCall& call, Bytes output);
Status CheckOutput(const MatMulProblem& problem, Bytes output);

// Refuses an encoded B, which is for inference only.
Status CheckDifferentiable(const MatMulFormat& format);

}  // namespace nbits

#endif  // NBITS_SCHEMA_MATMUL_NBITS_H_
