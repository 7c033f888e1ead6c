// Finds the place in the table that each element of GatherBlockQuantized's output comes from.
//
// The output has the table's axes, except that the indices stand in for the gathered one. Each axis
// moves the code, the scale and the zero point by strides of its own, and a place is the sum of
// those moves. That one rule covers every gather_axis and quantize_axis, and broadcast scales.

#ifndef NBITS_OPTIMIZED_GATHER_LAYOUT_H_
#define NBITS_OPTIMIZED_GATHER_LAYOUT_H_

#include <array>
#include <cstdint>
#include <span>

#include "optimized/kernels/gather.h"
#include "schema/gather_block_quantized.h"

namespace nbits::optimized {

struct GatherAxis {
  int64_t length;  // For the gathered axis this is the number of indices.
  // The strides of the scale and the zero point are from block to block. They are 0 if one scale
  // serves the whole axis.
  Place stride;
  int block_shift;  // A block is 2^block_shift long.
  bool gathered;
};

class GatherLayout {
 public:
  // The output must not be empty. The problem is borrowed.
  explicit GatherLayout(const GatherProblem& problem);

  // Returns the output's axes, the outermost first. Those of length 1 are left out, unless they are
  // gathered, and short neighbours that act as one axis are merged.
  std::span<const GatherAxis> axes() const { return std::span(axes_).last(rank_); }

  // Takes the coordinates along `axes` in row-major order, and writes their places from number
  // `first` on. `axes` is any part of axes().
  void Locate(std::span<const GatherAxis> axes, int64_t first, std::span<Place> places) const;

 private:
  void Prepend(const GatherAxis& axis);

  const GatherProblem& problem_;
  std::array<GatherAxis, kMaxRank> axes_;
  int rank_ = 0;
};

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_GATHER_LAYOUT_H_
