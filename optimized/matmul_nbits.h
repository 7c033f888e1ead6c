// MatMulNBits in SIMD, on any number of threads.
//
//   ThreadPool pool(4);
//   Context context(&pool);
//   const auto prepared = NBITS_TRY(PreparedMatMul::Create(weights, context));
//   NBITS_TRY(prepared.Run(NBITS_TRY(prepared.Check(a, nullptr)), y, context));
//
// For one instruction set and one shape, a row of Y depends only on the weights, the bias and its
// own row of A. It does not depend on the other rows, on the threads, or on whether the weights
// were prepared.
//
// Every function here refuses a format that it has no kernel for. See supported.h.

#ifndef NBITS_OPTIMIZED_MATMUL_NBITS_H_
#define NBITS_OPTIMIZED_MATMUL_NBITS_H_

#include <cstdint>
#include <optional>
#include <span>

#include "optimized/buffer.h"
#include "optimized/context.h"
#include "optimized/kernels/panel.h"
#include "optimized/matmul_lowering.h"
#include "schema/matmul_nbits.h"

namespace nbits::optimized {

// Runs straight from the caller's buffers, and packs the weights a little at a time into scratch.
Status Run(const Checked<MatMulProblem>& problem, MutableBytes y, Context& context);

struct Multiplication;
struct Product;

// Weights that are packed once for many runs. Several callers may run them at the same time.
class PreparedMatMul {
 public:
  // Copies tensor weights, which the caller may then free. An encoded B is never copied: its
  // payload must outlive this object.
  static Result<PreparedMatMul> Create(const Checked<MatMulWeights>& weights,
                                       const Context& context);

  // Validates A and bias, which may be null, against these weights.
  Result<Checked<MatMulCall>> Check(const Operand& a, const Operand* bias) const {
    return CheckMatMulCall(weights_, a, bias);
  }

  // Allocates nothing once the context has the scratch. The context needs the instruction set that
  // the weights were prepared for.
  Status Run(const Checked<MatMulCall>& call, MutableBytes y, Context& context) const;

 private:
  friend Status RunTogether(std::span<const Product> products, Context& context);

  PreparedMatMul(const Checked<MatMulWeights>& weights, Isa isa) : weights_(weights), isa_(isa) {}

  // Fills `panels_` from weights that need no lowering.
  Status Pack(const MatMulWeights& plain, const Context& context);

  Status CheckRun(const Checked<MatMulCall>& call, MutableBytes y, const Context& context) const;

  // Returns what the driver needs for a call that needs no lowering.
  Multiplication With(const MatMulCall& plain, uint8_t* y) const;

  Checked<MatMulWeights> weights_;  // Its bytes are read only if there are no panels.
  Isa isa_;
  PanelLayout layout_;
  Buffer panels_;
  std::optional<Lowering> lowering_;  // If this is set, the panels are those of its plain weights.
  Buffer order_memory_;
};

// Returns the memory that a call with M rows allocates, either on `prepared` weights or straight
// from the caller's buffers. Without M, it returns the most that any number of rows takes. With
// a g_idx, it returns the most that any values of it take. Prepared FLOAT weights take less if 16
// bits hold all their scales.
Result<Memory> PeakMemory(const MatMulFormat& format, std::optional<int64_t> M, bool prepared,
                          int threads, Isa isa);

// These are the arguments of one PreparedMatMul::Run.
struct Product {
  const PreparedMatMul* weights;
  Checked<MatMulCall> call;
  MutableBytes y;
};

// Runs several products, with the same results as one Run after the other. Neighbours in the list
// that have the same A and differ only in N stage it once, and share one handover to the threads.
// No product may read or write the Y of another.
Status RunTogether(std::span<const Product> products, Context& context);

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_MATMUL_NBITS_H_
