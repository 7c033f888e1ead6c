// The numbers in a MatMulNBits case. A worst-case bound is loose on long random sums, so each of
// these patterns is built to leave some kind of mistake no room to hide.

#ifndef NBITS_CONFORMANCE_OPERATORS_MATMUL_VALUES_H_
#define NBITS_CONFORMANCE_OPERATORS_MATMUL_VALUES_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "conformance/case/feature.h"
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
  kLayer,  // This paints only the weights and the bias. probe_rows.h has its activations.
};

// Returns the word by which ids and manifests name each pattern.
std::span<const Word> MatMulValueWords();
std::string_view Purpose(MatMulValues values);

// These values are not yet rounded to the node's type.
struct MatMulData {
  std::vector<double> a;            // [M, K]
  std::vector<uint8_t> codes;       // As in B. The padding is noise, or zero for an encoded B.
  std::vector<double> scales;       // [N, blocks]
  std::vector<double> zero_points;  // [N, blocks]
  std::vector<double> bias;         // [N]
};

// `g_idx` is empty unless the format is grouped.
MatMulData MakeMatMulData(MatMulValues values, const MatMulFormat& format, int64_t M,
                          Random& random, std::span<const int32_t> g_idx = {});

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_MATMUL_VALUES_H_
