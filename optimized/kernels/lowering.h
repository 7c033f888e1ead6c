// The kernels that rewrite operands, for optimized/matmul_lowering.h.

#ifndef NBITS_OPTIMIZED_KERNELS_LOWERING_H_
#define NBITS_OPTIMIZED_KERNELS_LOWERING_H_

#include <cstdint>
#include <span>

#include "base/bytes.h"
#include "base/integers.h"
#include "schema/element_type.h"

namespace nbits::optimized {

// Asks for the same rearrangement of the elements in each column of an operand.
struct Rearrangement {
  int bits;  // An element has 2, 4, 8, 16 or 32. The first of a byte is in its lowest bits.
  // Element i of a new column is element sources[i] of the old one. If the new column has room for
  // more, it repeats the last.
  std::span<const int64_t> sources;
  int64_t columns;
  const uint8_t* from;
  int64_t from_stride;  // A stride is the number of bytes in a column.
  uint8_t* to;
  int64_t to_stride;
};

struct LoweringKernels {
  // `rearrange` takes this many columns at a time, one for each byte of a vector.
  int width;

  // Returns the scratch that `rearrange` needs.
  int64_t ScratchBytes(int64_t from_stride) const { return RoundUp(from_stride, 64) * width; }

  // Writes the columns from `first` on, up to `width` of them. `scratch` starts on a cache line.
  void (*rearrange)(const Rearrangement& job, int64_t first, uint8_t* scratch);

  // Converts an array from one of the three floating types to another, rounding to nearest.
  void (*convert)(ElementType from_type, Bytes from, ElementType to_type, uint8_t* to);
};

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_KERNELS_LOWERING_H_
