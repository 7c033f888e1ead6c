// The gradient of MatMulNBits. The weights count as constants.

#ifndef NBITS_REFERENCE_GRADIENT_H_
#define NBITS_REFERENCE_GRADIENT_H_

#include "schema/matmul_nbits.h"

namespace nbits::reference {

// The gradients with respect to A and bias, given dY, the gradient with respect to Y. Each is
// summed in double and rounded once to the node's type.
struct MatMulGradient {
  Tensor a;     // This is dY times the transpose of W, in A's shape.
  Tensor bias;  // This is dY summed over all axes but the last.
};

// `dy` has Y's type and shape. Refuses an encoded B.
Result<MatMulGradient> Gradient(const Checked<MatMulProblem>& problem, const Tensor& dy);

}  // namespace nbits::reference

#endif  // NBITS_REFERENCE_GRADIENT_H_
