// The wrong and the correct variants of MatMulNBits' model kernel.

#ifndef NBITS_CONFORMANCE_OPERATORS_MATMUL_MUTANTS_H_
#define NBITS_CONFORMANCE_OPERATORS_MATMUL_MUTANTS_H_

#include <vector>

#include "conformance/generate/mutant.h"
#include "conformance/operators/matmul/stages.h"

namespace nbits::conformance::model {

using MatMulMutantList = MutantList<MatMulStages>;

// The first adds mutants that read or write the wrong place, and the second ones that read the
// right values and compute badly with them.
void AddMatMulLayoutMutants(MatMulMutantList& add);
void AddMatMulArithmeticMutants(MatMulMutantList& add);

// These are wrong only on nodes of the onnxruntime dialect.
std::vector<Mutant> ExtendedMatMulMutants();

// Between them, these kernels use every permission of both profiles.
std::vector<CorrectKernel> CorrectMatMulKernels();

}  // namespace nbits::conformance::model

#endif  // NBITS_CONFORMANCE_OPERATORS_MATMUL_MUTANTS_H_
