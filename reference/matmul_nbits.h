// MatMulNBits as its formula, in double. accuracy_level has no effect here.

#ifndef NBITS_REFERENCE_MATMUL_NBITS_H_
#define NBITS_REFERENCE_MATMUL_NBITS_H_

#include <cstdint>
#include <vector>

#include "schema/matmul_nbits.h"

namespace nbits::reference {

// Returns the block whose scale and zero point apply to row `k` of W.
int64_t GroupOf(const MatMulWeights& w, int64_t k);

// These return the scale and the zero point of one block of column `n`.
double Scale(const MatMulWeights& w, int64_t n, int64_t block);
double ZeroPoint(const MatMulWeights& w, int64_t n, int64_t block);

// Returns the dequantized weights W[k, n] for every k.
std::vector<double> Column(const MatMulWeights& w, int64_t n);

// Computes Y = A x W + bias, and rounds it once to the output type.
Status Run(const Checked<MatMulProblem>& problem, MutableBytes y);

}  // namespace nbits::reference

#endif  // NBITS_REFERENCE_MATMUL_NBITS_H_
