// What the optimized implementation has kernels for.
//
// The validator in schema/ says whether a node is legal. This says whether we can run it, and lists
// each value that the kernels were written for. Every entry point of this package asks here first.
// So when the validator comes to allow something new, that is refused until it is added here too.

#ifndef NBITS_OPTIMIZED_SUPPORTED_H_
#define NBITS_OPTIMIZED_SUPPORTED_H_

#include "base/result.h"
#include "schema/gather_block_quantized.h"
#include "schema/matmul_weights.h"

namespace nbits::optimized {

// The error names what has no kernel, and what would have one. It carries no rule, since the node
// breaks none.
Status CheckSupported(const MatMulFormat& format);
Status CheckSupported(const GatherFormat& format);
Status CheckSupported(const GatherProblem& problem);

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_SUPPORTED_H_
