// The numbers in a MatMulNBits case. A worst-case bound is loose on long random sums, so each of
// these patterns is built to leave some kind of mistake no room to hide.

#ifndef NBITS_CONFORMANCE_CASES_MATMUL_VALUES_H_
#define NBITS_CONFORMANCE_CASES_MATMUL_VALUES_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "schema/matmul_weights.h"

namespace nbits::conformance {

enum class MatMulValues {
  kExact,
  kDense,
  kProbe,
  kOddScales,
  kExtreme,
  kOneSign,
  kOutlier,
  kCancel,
  kSmallTerms,
  kBalanced,
  kZeros,
  kLarge,
  kSmall,
  kSubnormal,
  kOverflow,
  kNanRow,
  kNanColumn,
};
inline constexpr int kMatMulValuesCount = static_cast<int>(MatMulValues::kNanColumn) + 1;

std::string_view Name(MatMulValues values);
std::string_view Purpose(MatMulValues values);

// Not yet rounded to the node's type.
struct MatMulData {
  std::vector<double> a;            // [M, K]
  std::vector<uint8_t> codes;       // As in B. The padding is noise, or zero for an encoded B.
  std::vector<double> scales;       // [N, blocks]
  std::vector<double> zero_points;  // [N, blocks]
  std::vector<double> bias;         // [N]
};

MatMulData MakeMatMulData(MatMulValues values, const MatMulFormat& format, int64_t M,
                          Random& random);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_CASES_MATMUL_VALUES_H_
