// The driver carries out a MatMulPlan: it walks the loop nest of matmul_plan.h and calls the
// kernels.

#ifndef NBITS_OPTIMIZED_MATMUL_DRIVER_H_
#define NBITS_OPTIMIZED_MATMUL_DRIVER_H_

#include <cstdint>

#include "optimized/context.h"
#include "schema/matmul_nbits.h"

namespace nbits::optimized {

// Computes Y for a supported format. `panels` holds all the packed panels, end to end. If it is
// null, `weights` are packed a slab at a time instead. This fails only for lack of memory.
Status Multiply(const MatMulCall& call, const MatMulWeights& weights, const uint8_t* panels,
                uint8_t* y, Context& context);

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_MATMUL_DRIVER_H_
