// Lowering turns a MatMulNBits that the kernels were not written for into an equal, plain one.
//
//   The node has                      The plain one has
//   g_idx                             its weights sorted by group, and the same order in A
//   zero points of another type       everything in FLOAT, which holds all three types exactly
//   K or N of 0                       nothing to multiply
//
// The weights are rewritten once if they are prepared, and otherwise for each call. A is rewritten
// for each call, a few hundred rows at a time.

#ifndef NBITS_OPTIMIZED_MATMUL_LOWERING_H_
#define NBITS_OPTIMIZED_MATMUL_LOWERING_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "optimized/context.h"
#include "schema/matmul_nbits.h"

namespace nbits::optimized {

// Returns whether the format has one of the three. All below needs that, and a supported format.
constexpr bool NeedsLowering(const MatMulFormat& format) {
  return format.grouped || format.mixed_zero_point_type != ElementType::kUnknown || format.K == 0 ||
         format.N == 0;
}

// The memory that lowering takes. Each size is a whole number of cache lines, and has room for any
// g_idx.
struct LoweringBytes {
  LoweringBytes(const MatMulFormat& format, int64_t M, int threads, Isa isa);

  int64_t order = 0;    // The order of the weights is needed for as long as they are used.
  int64_t weights = 0;  // The plain weights are needed until they are packed.
  int64_t rows = 0;     // Each call needs this for A, the bias and Y.
};

class Lowering {
 public:
  // Computes Y for a plain call on the plain weights.
  using PlainMultiply = std::function<Status(const MatMulCall& call, uint8_t* y)>;

  // Rewrites the weights. The two pieces of memory have the sizes that LoweringBytes gives.
  Lowering(const MatMulWeights& weights, uint8_t* order_memory, uint8_t* weight_memory,
           const Context& context);

  // These have a K or N of 0 if the original ones do. Their bytes are in the weights' memory, or
  // are the original ones.
  const MatMulWeights& plain_weights() const { return plain_; }

  // Computes Y for a call on the original weights.
  Status Run(const MatMulCall& call, uint8_t* y, uint8_t* row_memory, const Context& context,
             const PlainMultiply& multiply) const;

 private:
  MatMulWeights plain_;
  // Row k of the plain W is row order_[k] of the original. A row that repeats the one before it is
  // padding. This is empty if the order has not changed.
  std::span<const int64_t> order_;
};

// Returns the most memory of a call with M rows, or with any number, and with any g_idx.
// plain_memory(format, M) returns the same for a plain node.
Result<Memory> LoweredPeakMemory(
    const MatMulFormat& format, std::optional<int64_t> M, bool prepared, int threads, Isa isa,
    const std::function<Result<Memory>(const MatMulFormat&, std::optional<int64_t>)>& plain_memory);

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_MATMUL_LOWERING_H_
