// Exact conversion between double and the floating types, in integer and exact double operations
// alone, so that no compiler, library or CPU can change a result.

#ifndef NBITS_REFERENCE_FLOATING_H_
#define NBITS_REFERENCE_FLOATING_H_

#include <cstdint>
#include <span>
#include <vector>

#include "schema/element_type.h"
#include "schema/tensor.h"

namespace nbits::reference {

// Returns 2^exponent, for an exponent from -1022 to 1023.
double PowerOfTwo(int exponent);

// FLOAT, FLOAT16 or BFLOAT16 as an IEEE 754 binary format.
struct FloatFormat {
  int fraction_bits;
  int exponent_bits;

  static FloatFormat Of(ElementType type);

  int max_exponent() const { return (1 << (exponent_bits - 1)) - 1; }
  // Returns the exponent of the smallest normal number.
  int min_exponent() const { return 1 - max_exponent(); }
  // Returns the largest relative error of one rounding to nearest.
  double unit_roundoff() const { return PowerOfTwo(-fraction_bits - 1); }
};

// Returns the nearest value of `type`, in one rounding with ties to even. Overflow gives infinity.
double RoundTo(ElementType type, double value);

// These read one element, or all, of an array of FLOAT, FLOAT16, BFLOAT16 or DOUBLE.
double LoadFloat(ElementType type, Bytes bytes, int64_t index);
std::vector<double> LoadFloats(ElementType type, Bytes bytes);

// Rounds as RoundTo does and stores the result. Every NaN is stored as the positive quiet one.
void StoreFloat(ElementType type, double value, MutableBytes bytes, int64_t index);

// Returns a tensor of `values`, each rounded to `type`.
Tensor FloatTensor(ElementType type, Dims dims, std::span<const double> values);

}  // namespace nbits::reference

#endif  // NBITS_REFERENCE_FLOATING_H_
