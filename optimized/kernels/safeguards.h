// What keeps level 0 as accurate as a plain FP32 kernel, one that dequantizes the weights first.
//
// The fast methods apply a block's scale after they have summed, so a sum can overflow where the
// result does not. The integer ones also round each activation relative to the largest of its
// group. That does no harm as long as large activations make the result large too. It does harm if
// they meet weights of zero, which cannot be seen from A alone. Two things guard against this:
//
// - Staging sets outliers aside: activations that are far larger than is typical for their row.
//   They are multiplied one by one in FP32, and the rest of their group keeps its precision. This
//   is a matter of speed alone, as it lets the rows of real language models pass the review.
//
// - When a row's sums for a panel are complete, they are reviewed. They are rejected if they are
//   not finite, or if the rounding noise that is expected in them is not small beside them. The
//   driver then computes that row of that panel again, with the plain FP32 kernel.
//
// Both look at one row at a time, so no row's values affect the result of another.
// docs/kernels.md has the formula of the review.

#ifndef NBITS_OPTIMIZED_KERNELS_SAFEGUARDS_H_
#define NBITS_OPTIMIZED_KERNELS_SAFEGUARDS_H_

#include <cstdint>
#include <span>

#include "schema/element_type.h"

namespace nbits::optimized {

// What a method has to be guarded against.
enum class Safeguard {
  kNone,      // It dequantizes first, or it is for level 4. Its sums are not reviewed.
  kOverflow,  // Its sums are rejected if they are not finite.
  kRounding,  // They are also rejected if they are noisy, and staging sets outliers aside.
};

// Returns how much noise the review accepts, as a share of the root mean square of the sums.
// Normally distributed activations have about 3 * 2^-24, heavy-tailed ones up to 8 * 2^-24, and a
// sum of 1024 products in FP32 has 10 * 2^-24. A 16-bit output is rounded by at least 2^-12 anyway.
constexpr float AcceptedNoise(ElementType type) {
  return type == ElementType::kFloat ? 12 * 0x1p-24f : 0x1p-14f;
}

// An activation is an outlier if it is this many times the typical magnitude of its row. For normal
// data that is about 22 standard deviations. A few smaller ones leave the noise acceptable.
inline constexpr float kOutlierRatio = 16;

// Returns how many outliers a row may set aside. Each costs about a third as much as a group of 32.
// A row with more sets aside only its largest.
constexpr int64_t MostOutliers(int64_t K) { return K / 128 + 12; }

// The review multiplies a block's noise by its gain (see panel.h). Both are raised to these floors,
// so that the product cannot underflow and hide the noise.
inline constexpr float kLeastNoise = 0x1p-40f;
inline constexpr float kLeastGain = 0x1p-80f;

struct Outlier {
  int64_t k;
  float value;
};

// What staging notes about one row of A. The driver provides the memory of the two spans, which are
// empty unless the safeguard is kRounding.
struct RowNotes {
  // This is the inverse of the row's typical magnitude. The review multiplies by it before it
  // squares anything, so that the squares stay in range.
  float normalizer = 0;

  // For each block, this is the sum of the squared errors that are expected in its activations.
  // Each error has been multiplied by `normalizer / AcceptedNoise`. Zeros pad it to whole vectors.
  std::span<float> noise;

  // The first `outlier_count` of these are the row's outliers, in order of k.
  std::span<Outlier> outliers;
  int64_t outlier_count = 0;
};

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_KERNELS_SAFEGUARDS_H_
