// The cases of MatMulNBits in each generated suite.

#ifndef NBITS_CONFORMANCE_OPERATORS_MATMUL_SUITES_H_
#define NBITS_CONFORMANCE_OPERATORS_MATMUL_SUITES_H_

#include "conformance/generate/plan.h"

namespace nbits::conformance {

void PlanMatMul(SuiteName suite, Plan& plan);

// These parts have files of their own.
void PlanMatMulRefusals(Plan& plan);
void PlanMatMulExtended(Plan& plan);
void PlanMatMulLayers(Plan& plan);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_MATMUL_SUITES_H_
