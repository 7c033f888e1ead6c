// The contract between the drivers and the SIMD kernels of one instruction set.
//
// A kernel holds no state, allocates nothing, starts no thread and trusts its arguments. It touches
// no byte outside the caller's operands, whatever their size and alignment.

#ifndef NBITS_OPTIMIZED_KERNELS_KERNELS_H_
#define NBITS_OPTIMIZED_KERNELS_KERNELS_H_

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

#include "optimized/kernels/panel.h"
#include "schema/gather_block_quantized.h"
#include "schema/matmul_weights.h"

namespace nbits::optimized {

inline constexpr int kMaxTileRows = 32;

// Of one row's activations in one group.
struct GroupTotals {
  union {
    float sum;      // Of the values as they are multiplied. Times the zero point, it is subtracted.
    int32_t start;  // For paired digits: what their sums start from.
  };
  union {
    float unit;      // What 1 stands for, where the values are integers.
    float exponent;  // For paired digits: its log2.
  };
};

// A tile is the few rows of A that a micro-kernel multiplies at once. Staging interleaves them, so
// that the kernel reads one forward stream at constant offsets:
//
//   values   [step][row][kStep]           floats; zero beyond K
//        or  [run][row][digit][run]       bytes; a run is a step, or for AMX a group
//   totals   [group][row]
struct StagedTile {
  uint8_t* values;
  GroupTotals* totals;
  int rows;
};

// The part of a panel from k to k + depth, both whole groups.
struct Slab {
  const PanelLayout* layout;
  const uint8_t* head;   // The panel's.
  const uint8_t* codes;  // From k on.
  int64_t k;
  int64_t depth;
  int group;          // Its length.
  uint8_t* expanded;  // The slab as Method::expand writes it.
};

// How far ahead of their use bytes are prefetched: memory's latency times one core's bandwidth.
inline constexpr int kLeadBytes = 4 << 10;

// The address need not be valid.
inline void Prefetch(const uint8_t* from, int64_t bytes) {
  __builtin_prefetch(from);
#pragma GCC unroll 1
  for (int64_t line = 64; line < bytes; line += 64) __builtin_prefetch(from + line);
}

// Weights that are needed later. A kernel prefetches a share of them with each of its steps, so
// that memory delivers one even stream while it works.
class Lookahead {
 public:
  Lookahead(Bytes upcoming, int64_t steps)
      : at_(upcoming.data()), step_bytes_(CeilDiv(std::ssize(upcoming), steps)) {}

  void Step() {
    Prefetch(at_, step_bytes_);
    Skip(1);
  }
  void Skip(int64_t steps) { at_ += steps * step_bytes_; }

 private:
  const uint8_t* at_;
  int64_t step_bytes_;
};

// The calls that a method is right for, and faster than those listed before it.
struct Scope {
  int64_t least_rows = 1;
  int64_t most_rows = std::numeric_limits<int64_t>::max();
  int64_t least_block_size = kStep;
  int least_groups = 0;  // Whole ones, in K.
  bool floating_zero_points = true;
  bool (*permitted)() = nullptr;  // If the operating system has a say. It is asked last.
};

// How AMX's registers are shaped. That is a setting of the thread, which its owner may rely on.
using AmxShapes = std::array<uint8_t, 64>;

// One way to multiply. A direct method unpacks the codes in registers, again for each tile. An
// expanding one unpacks a slab into L1 once, which pays when there are many tiles.
struct Method {
  Scope scope;
  int tile_rows;
  int max_group;
  int value_bytes;  // Of a staged activation.
  int64_t slab_depth;
  int64_t expanded_bytes;  // Of a full slab. 0 for a direct method.

  // Converts `a`, a row of A, into row `row` of the tile.
  void (*stage)(const PanelLayout& layout, int group, const uint8_t* a, int row,
                const StagedTile& tile);

  // Null for a direct method.
  void (*expand)(const Slab& slab);

  // multiply[rows - 1] adds tile x slab to sums[row][width]. The tile starts at the slab's k.
  using Multiply = void (*)(const Slab& slab, const StagedTile& tile, Lookahead lookahead,
                            float* sums);
  std::array<Multiply, kMaxTileRows> multiply;

  // Null unless `multiply` changes the shapes.
  AmxShapes (*save_shapes)();
  void (*restore_shapes)(const AmxShapes& shapes);
};

// For one width of code. A call takes the last method whose scope it is in, and the first has none.
struct Methods {
  std::vector<Method> level0;
  std::vector<Method> level4;
};

// Where tables keep 2, 4 and 8 bits.
constexpr int WidthIndex(int bits) { return std::countr_zero(static_cast<unsigned>(bits)) - 1; }

struct Kernels {
  int64_t target;  // Highway's number for what they were compiled for.
  int panel_width;

  // These pack the panel that starts at column `n`: its head, and as many codes from `k` on as
  // `codes` holds. Lanes beyond N hold zeros. `upcoming` is prefetched meanwhile.
  void (*pack_head)(const MatMulWeights& weights, const PanelLayout& layout, int64_t n,
                    uint8_t* head);
  void (*pack_codes)(const MatMulWeights& weights, int64_t n, int64_t k, MutableBytes codes,
                     Bytes upcoming);

  std::array<Methods, 3> methods;  // By WidthIndex.

  // Writes sums[row][width] + bias to `rows` rows and `columns` columns of Y, rounding once. `y`
  // and `bias`, which may be null, point at the first of them.
  void (*finish)(const MatMulFormat& format, const float* sums, int rows, int columns,
                 const uint8_t* bias, uint8_t* y);

  // Writes the output rows from `begin` up to `end`. `output` points at row 0. If it is
  // `uncached`, too large to stay in a cache, they are best written past it.
  void (*gather)(const GatherProblem& problem, int64_t begin, int64_t end, bool uncached,
                 uint8_t* output);
};

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_KERNELS_KERNELS_H_
