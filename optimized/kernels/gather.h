// What the kernel of GatherBlockQuantized is given: a table, and the places of some rows in it.

#ifndef NBITS_OPTIMIZED_KERNELS_GATHER_H_
#define NBITS_OPTIMIZED_KERNELS_GATHER_H_

#include <cstdint>
#include <limits>

#include "base/bytes.h"
#include "schema/element_type.h"

namespace nbits::optimized {

// Where one element of the output comes from. Each member counts the elements of its operand, so a
// place can be in the middle of a byte.
struct Place {
  // An index that is out of range gives this `code`. It stays negative when a place is added.
  static constexpr int64_t kNowhere = std::numeric_limits<int64_t>::min();

  int64_t code;
  int64_t scale;
  int64_t zero_point;

  bool exists() const { return code >= 0; }
  Place operator+(const Place& other) const {
    return {code + other.code, scale + other.scale, zero_point + other.zero_point};
  }
};

// A row is a run of neighbouring codes that become neighbours in the output.
struct GatherTable {
  ElementType data_type;  // UINT8 stands for unsigned codes of any width.
  int bits;
  ElementType type;  // The scales and the output have this type.
  Bytes codes;
  Bytes scales;
  Bytes zero_points;  // These are stored like the codes.
  int default_zero_point;

  int64_t row_length;
  // So many neighbouring codes of a row share a scale. This is a whole number of steps, the whole
  // row, or 1. The last needs codes of 4 or 8 bits, and rows of 2-bit codes must start on a byte.
  int64_t block_size;
};

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_KERNELS_GATHER_H_
