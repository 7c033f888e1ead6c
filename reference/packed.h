// Reading of packed unsigned integers.

#ifndef NBITS_REFERENCE_PACKED_H_
#define NBITS_REFERENCE_PACKED_H_

#include <cstdint>

#include "schema/tensor.h"

namespace nbits::reference {

// Returns element `index` of an array of `bits`-wide integers that starts at the lowest bit of
// `bytes`.
inline int LoadPacked(Bytes bytes, int bits, int64_t index) {
  const int64_t first_bit = index * bits;
  int window = bytes[first_bit / 8];
  if (first_bit % 8 + bits > 8) window |= bytes[first_bit / 8 + 1] << 8;  // 3 bits can straddle.
  return (window >> (first_bit % 8)) & ((1 << bits) - 1);
}

}  // namespace nbits::reference

#endif  // NBITS_REFERENCE_PACKED_H_
