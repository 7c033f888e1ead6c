// The packed form of MatMulNBits' weights.
//
// A panel is `width` neighbouring columns of W, two vectors' worth. Each column has its own lane,
// so no kernel ever sums across lanes, and one vector multiplication rescales a block of as many
// columns as there are lanes. A panel is three planes, each a transpose of the operand it is from:
//
//                  column 0      column 1            column width - 1
//   scales       [ block 0    ][ block 0    ] ... [ block 0    ]      in the node's type
//                ...
//   zero points  like the codes if packed, like the scales if floating
//   codes        [ word 0     ][ word 0     ] ... [ word 0     ]      32-bit words, as in B
//                [ word 1     ][ word 1     ] ... [ word 1     ]
//                ...
//
// The bits inside a word stay where B has them; the activations are arranged to match. So packing
// is cheap enough to do on every call when the weights are not prepared, and a panel is no larger
// than its source. The exception is INT3, whose codes are widened to 4 bits.

#ifndef NBITS_OPTIMIZED_KERNELS_PANEL_H_
#define NBITS_OPTIMIZED_KERNELS_PANEL_H_

#include <algorithm>
#include <bit>
#include <cstdint>

#include "schema/matmul_weights.h"

namespace nbits::optimized {

// Kernels advance along K in steps of the smallest block.
inline constexpr int kStep = 16;

// A group is the part of a block that is summed before it is rescaled. At this length rescaling
// costs a few percent, and an integer sum, at most 128 * 127 * 255, is still exact as a float.
inline constexpr int kMaxGroup = 128;

struct PanelLayout : MatMulFormat {
  PanelLayout(const MatMulFormat& format, int panel_width)
      : MatMulFormat(format),
        width(panel_width),
        code_bits(bits == 3 ? 4 : bits),
        block_shift(std::countr_zero(static_cast<uint64_t>(block_size))),
        depth(RoundUp(K, std::min<int64_t>(block_size, kMaxGroup))),
        zero_points_offset(scale_stride() * width),
        head_bytes(zero_points_offset + ZeroPointBytes() * width),
        bytes(head_bytes + CodeBytes(depth)) {}

  // Of a panel's codes for so much of K.
  int64_t CodeBytes(int64_t length) const { return length * code_bits / 8 * width; }

  int64_t panels() const { return CeilDiv(N, width); }

  int width;
  int code_bits;
  int block_shift;  // log2(block_size)
  int64_t depth;    // K in whole groups. B has codes that far, since it stores whole blocks.
  int64_t zero_points_offset;
  int64_t head_bytes;  // The scales and zero points, which the codes follow.
  int64_t bytes;       // Of one panel.

 private:
  int64_t ZeroPointBytes() const {
    return RoundUp(zero_point_stride(), zero_points == ZeroPoints::kPacked ? 4 : 1);
  }
};

// What the panel at column `n` takes from an operand with `stride` bytes for each column. Beyond
// the last column that is nothing.
inline Bytes PanelSource(Bytes operand, int64_t stride, int64_t n, int width) {
  const Bytes rest = operand.subspan(std::min<size_t>(n * stride, operand.size()));
  return rest.first(std::min<size_t>(width * stride, rest.size()));
}

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_KERNELS_PANEL_H_
