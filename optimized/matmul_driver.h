// The driver carries out a MatMulPlan: it walks the loop nest of matmul_plan.h and calls the
// kernels.

#ifndef NBITS_OPTIMIZED_MATMUL_DRIVER_H_
#define NBITS_OPTIMIZED_MATMUL_DRIVER_H_

#include <cstdint>
#include <span>

#include "optimized/context.h"
#include "optimized/kernels/panel.h"
#include "schema/matmul_nbits.h"

namespace nbits::optimized {

// One Y to compute. Its format must be supported, and need no lowering.
struct Multiplication {
  const MatMulCall* call;
  PanelLayout layout;
  // This holds all the packed panels, end to end. If it is null, `weights` are packed a slab at a
  // time instead.
  const uint8_t* panels;
  const MatMulWeights* weights;
  uint8_t* y;
};

// Returns whether the two have the same A, and would stage it in the same way.
bool StageAlike(const Multiplication& a, const Multiplication& b, const Kernels& kernels);

// Computes each Y. All of them must stage alike, and A is staged once for all. This fails only for
// lack of memory.
Status Multiply(std::span<const Multiplication> multiplications, Context& context);

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_MATMUL_DRIVER_H_
