// The packed form of MatMulNBits' weights.
//
// A panel is `width` neighbouring columns of W, two vectors' worth. That width is often called
// `nr`. Each column has its own lane, so no micro-kernel sums across lanes, and one vector
// multiplication rescales a block of as many columns as there are lanes. A panel is stored as
// planes, and all but the gains are the transpose of one operand:
//
//                  column 0      column 1            column width - 1
//   scales       [ block 0    ][ block 0    ] ... [ block 0    ]      in `scale_type`
//                ...
//   zero points  like the codes if packed, like the scales if floating
//   gains        one number for each block, except at level 4
//   codes        [ word 0     ][ word 0     ] ... [ word 0     ]      32-bit words, as in B
//                [ word 1     ][ word 1     ] ... [ word 1     ]
//                ...
//
// The planes before the codes are the panel's head. A block's gain estimates the mean of its
// squared weights, summed over the columns. That is how much it amplifies noise in the activations
// (see safeguards.h).
//
// The bits inside a word stay where B has them; the activations are arranged to match. So packing
// is cheap enough to do on every call when the weights are not prepared. Apart from the gains a
// panel is no larger than its source, except that 3-bit codes are widened to 4 bits. It is smaller
// if its FLOAT scales are kept in 16 bits, which preparation does where that changes none of them.

#ifndef NBITS_OPTIMIZED_KERNELS_PANEL_H_
#define NBITS_OPTIMIZED_KERNELS_PANEL_H_

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/bytes.h"
#include "base/integers.h"
#include "schema/matmul_weights.h"

namespace nbits::optimized {

// A panel is this many vectors wide. With two, each broadcast activation serves two
// multiplications, and the accumulators of six rows still fit in 16 registers.
inline constexpr int kVectors = 2;

// Kernels advance along K by this many activations at a time, a step. It is the smallest block.
inline constexpr int kStep = 16;

// A group is a block, or the part of a long block, whose products are summed before they are
// multiplied by the scale. At this length rescaling costs a few percent, and an integer sum, at
// most 128 * 127 * 255, is still exact as a float.
inline constexpr int kMaxGroupLength = 128;

// An estimate needs FP32's range, but not its precision.
inline constexpr ElementType kGainType = ElementType::kBfloat16;

// The sizes of a panel and its planes. The format must be supported (see optimized/supported.h),
// which keeps all of them far from overflow.
struct PanelLayout : MatMulFormat {
  PanelLayout() = default;
  PanelLayout(const MatMulFormat& format, int panel_width)
      : PanelLayout(format, panel_width, format.type) {}

  PanelLayout(const MatMulFormat& format, int panel_width, ElementType type_of_scales)
      : MatMulFormat(format),
        width(panel_width),
        panels(CeilDiv(N, width)),
        scale_type(type_of_scales),
        code_bits(bits == 3 ? 4 : bits),
        block_shift(std::countr_zero(static_cast<uint64_t>(block_size))),
        longest_group(std::min<int64_t>(
            {block_size, kMaxGroupLength, std::max<int64_t>(kStep, std::bit_ceil<uint64_t>(K))})),
        depth(RoundUp(K, longest_group)),
        zero_points_offset(blocks() * FloatBytes(scale_type) * width),
        gains_offset(zero_points_offset + ZeroPointBytes() * width),
        head_bytes(gains_offset + GainBytes()),
        bytes(head_bytes + CodeBytes(depth)) {}

  // Returns the bytes that a panel's codes take for `length` rows of W.
  int64_t CodeBytes(int64_t length) const { return length * code_bits / 8 * width; }

  // Returns the number of blocks, rounded up to whole vectors.
  int64_t padded_blocks() const { return RoundUp(blocks(), width / kVectors); }

  int width;
  int64_t panels;          // W has this many.
  ElementType scale_type;  // This is the node's type, or a 16-bit one that holds every scale.
  int code_bits;           // A code takes this many bits in the panel.
  int block_shift;         // This is log2(block_size).
  int longest_group;       // No method may take longer groups.
  // This is K, rounded up to such groups. B has codes that far, since it stores whole blocks.
  int64_t depth;
  int64_t zero_points_offset;
  int64_t gains_offset;
  int64_t head_bytes;  // The codes start here.
  int64_t bytes;       // This is the size of one whole panel.

 private:
  // The padding keeps the codes aligned to a vector.
  int64_t GainBytes() const {
    return accuracy_level != 4 ? RoundUp(blocks(), width) * FloatBytes(kGainType) : 0;
  }

  // Packed zero points are transposed as whole 32-bit words.
  int64_t ZeroPointBytes() const {
    return RoundUp(zero_point_stride(), zero_points == ZeroPoints::kPacked ? 4 : 1);
  }
};

// Returns the bytes that the panel at column `n` is packed from, of an operand that has `stride`
// bytes for each column. Beyond the last column there are none.
inline Bytes PanelSource(Bytes operand, int64_t stride, int64_t n, int width) {
  const Bytes rest = operand.subspan(std::min<size_t>(n * stride, operand.size()));
  return rest.first(std::min<size_t>(width * stride, rest.size()));
}

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_KERNELS_PANEL_H_
