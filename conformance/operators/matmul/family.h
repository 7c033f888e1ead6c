// MatMulNBits, as the shared conformance code sees it.

#ifndef NBITS_CONFORMANCE_OPERATORS_MATMUL_FAMILY_H_
#define NBITS_CONFORMANCE_OPERATORS_MATMUL_FAMILY_H_

#include "conformance/generate/family.h"

namespace nbits::conformance {

const Family& MatMulFamily();

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_MATMUL_FAMILY_H_
