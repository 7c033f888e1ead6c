// What the wrong elements of a MatMulNBits may equal: a sum with terms lost, doubled or scaled
// wrongly, with the bias too often, without zero points, or of activations in less precision.

#ifndef NBITS_CONFORMANCE_OPERATORS_MATMUL_EQUALITIES_H_
#define NBITS_CONFORMANCE_OPERATORS_MATMUL_EQUALITIES_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "conformance/generate/family.h"
#include "schema/matmul_weights.h"

namespace nbits::conformance {

// Family, in conformance/generate/family.h, explains these two.
std::vector<Equality> MatMulEqualities(std::span<const WrongCall> calls);
Result<Tensor> ActivationsAtLevel4(const Node& call);

// These return an equality as it is worded, without evidence.
Equality LostTerms(const MatMulFormat& format, int64_t first_k, int64_t end_k);
Equality BorrowedScale(const MatMulFormat& format, int64_t block, int64_t from_block);
Equality RepeatedBias(const MatMulFormat& format, int64_t times);
Equality NarrowedActivations(ElementType type);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_MATMUL_EQUALITIES_H_
