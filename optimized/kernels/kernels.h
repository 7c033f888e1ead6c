// The contract between the drivers and the SIMD kernels of one instruction set.
//
// A kernel holds no state, allocates nothing, starts no thread and trusts its arguments. It touches
// no byte outside the caller's operands, whatever their size and alignment.
//
// MatMulNBits multiplies a tile of A by a slab of a panel of W at a time. panel.h defines the words
// panel, step and group, and this file defines tile, slab and method.

#ifndef NBITS_OPTIMIZED_KERNELS_KERNELS_H_
#define NBITS_OPTIMIZED_KERNELS_KERNELS_H_

#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "base/integers.h"
#include "optimized/kernels/gather.h"
#include "optimized/kernels/lowering.h"
#include "optimized/kernels/panel.h"
#include "optimized/kernels/safeguards.h"
#include "schema/matmul_weights.h"

namespace nbits::optimized {

inline constexpr int kMaxTileRows = 32;

// What a micro-kernel needs to know about one row's activations in one group, besides their values.
// The form of the product (see quads-inl.h) says which member of each union is used.
struct GroupTotals {
  union {
    float sum;      // The kernel multiplies this sum of the activations by the zero point.
    int32_t start;  // The sums of the top digits' products start from this value.
  };
  union {
    float unit;      // Where activations are staged as integers, 1 stands for this much.
    float exponent;  // This is log2(unit).
  };
};

// A slab is the part of a panel that is multiplied while it stays in the L1 cache. It reaches from
// `k` to `k + depth`, which are both whole numbers of groups. The depth is often called `kc`.
struct Slab {
  const PanelLayout* layout;
  const uint8_t* head;   // This is the head of the whole panel.
  const uint8_t* codes;  // These start at `k`.
  int64_t k;
  int64_t depth;
  int group_length;
  int columns;        // This is the panel's width, or less at the end of W.
  uint8_t* expanded;  // Method::expand writes the unpacked slab here.
};

// A tile is the few rows of A that a micro-kernel multiplies at once, often called `mr`. Staging
// converts them to the form that the kernel multiplies. Most methods also interleave them, so that
// the kernel reads one forward stream at constant offsets:
//
//   values   [step][row][kStep]                floating numbers, which are zero beyond K
//        or  [step][row][digit][kStep]         bytes; dots-inl.h has two more orders for them
//        or  [row][K]                          floats, for a method that works in place
//   totals   [group][row]
//   notes    [row]                             only for a method that has a safeguard
struct StagedTile {
  // These return the parts of an interleaved tile that go with a slab.
  const uint8_t* ValuesFor(const Slab& slab, int value_bytes) const {
    return values + slab.k * rows * value_bytes;
  }
  const GroupTotals* TotalsFor(const Slab& slab) const {
    return totals + (slab.k >> std::countr_zero<unsigned>(slab.group_length)) * rows;
  }

  uint8_t* values;
  GroupTotals* totals;
  RowNotes* notes;
  int rows;
};

// A tile's sums wait in memory from one slab to the next. A kernel that holds them in registers
// meanwhile can skip that memory at both ends of K.
struct Shortcuts {
  bool from_zero;  // The memory has not been cleared, and the sums start from zero.
  // Unless this is null, the sums go here and not to the memory. It points at the tile's first row
  // and the panel's first column in Y, whose type is FLOAT.
  uint8_t* y;
  const uint8_t* bias;  // This is added on the way to `y`. It may be null.
};

// Bytes are prefetched this far ahead of their use. It is memory's latency times the bandwidth of
// one core.
inline constexpr int kLeadBytes = 4 << 10;

// Asks for the cache lines of a range of bytes. The address need not be valid.
inline void Prefetch(const uint8_t* from, int64_t bytes) {
  __builtin_prefetch(from);
#pragma GCC unroll 1
  for (int64_t line = 64; line < bytes; line += 64) __builtin_prefetch(from + line);
}

// Prefetches weights that are needed later. A kernel asks for an equal share of them with each of
// its steps, so that memory delivers one even stream while it works.
class Lookahead {
 public:
  Lookahead(Bytes upcoming, int64_t steps)
      : at_(upcoming.data()), step_bytes_(CeilDiv(std::ssize(upcoming), steps)) {}

  void Step() {
    Prefetch(at_, step_bytes_);
    Skip(1);
  }
  // This takes several steps without a branch, and asks for kLines cache lines whatever their
  // share.
  template <int kLines>
  void Leap(int64_t steps) {
    for (int line = 0; line < kLines; ++line) __builtin_prefetch(at_ + 64 * line);
    Skip(steps);
  }
  void Skip(int64_t steps) { at_ += steps * step_bytes_; }

 private:
  const uint8_t* at_;
  int64_t step_bytes_;
};

// The calls for which a method is right, and faster than the methods that are listed before it.
// Shapes and formats decide that, and values never do.
struct Scope {
  int64_t least_rows = 1;
  int64_t most_rows = std::numeric_limits<int64_t>::max();
  int least_group_length = kStep;
  int least_groups = 0;              // K must hold this many whole groups.
  bool floating_zero_points = true;  // The method takes these as well as integer ones.
  // If this is set, it has to accept the call too.
  bool (*accepts)(const MatMulFormat& format, int64_t M) = nullptr;
  // If this is set, the operating system has to agree. It is called only if all else fits.
  bool (*permitted)() = nullptr;
};

// A method is one way to multiply: a form for the activations, and the micro-kernels that go with
// it. A direct method unpacks the codes in registers, again for each tile. An expanding method
// unpacks a slab into L1 once, which pays when there are many tiles.
struct Method {
  Scope scope;
  Safeguard safeguard = Safeguard::kNone;
  int tile_rows;           // No tile has more rows.
  int row_multiple = 1;    // The kernels are fastest on a multiple of so many rows.
  int max_group_length;    // Longer blocks are cut into groups of this length.
  int value_bytes;         // A staged activation takes this many bytes.
  int64_t slab_depth;      // No slab is deeper, unless a single tile reads it.
  int64_t expanded_bytes;  // The deepest slab expands to this size. It is 0 for a direct method.
  bool in_place = false;   // The kernels read a FLOAT A as it is, so only other types are staged.
  bool takes_shortcuts = false;  // The kernels heed their Shortcuts. Others ignore them.

  // Converts the rows of A that start at `a` into the tile.
  void (*stage)(const PanelLayout& layout, int group_length, const uint8_t* a,
                const StagedTile& tile);

  // Unpacks the slab into `slab.expanded`. This is null for a direct method.
  void (*expand)(const Slab& slab);

  // The micro-kernels, one for each height of a tile. multiply[rows - 1] adds the product of the
  // tile and the slab to sums[row][width].
  using Multiply = void (*)(const Slab& slab, const StagedTile& tile, Lookahead lookahead,
                            float* sums, const Shortcuts& shortcuts);
  std::array<Multiply, kMaxTileRows> multiply;

  // If this is set, the driver has it call task(argument) for each task, which is a long series of
  // calls to the functions above. A method whose kernels change a setting of the thread restores
  // the setting here.
  void (*around_task)(void (*task)(void*), void* argument);
};

// The kernels of MatMulNBits that are compiled for one width of code.
struct Methods {
  // These are the methods for each accuracy_level. A call takes the last one whose scope it is in,
  // and every call is in the scope of the first.
  std::vector<Method> level0;
  std::vector<Method> level4;

  // Adds the products of the rows' outliers with the slab to outlier_sums[row][width]. The first
  // slab of a panel starts those sums from zero. Rows without outliers are left alone.
  void (*add_outliers)(const Slab& slab, std::span<const RowNotes> rows, float* outlier_sums);

  // Adds the product of `a`, a whole row of A as the caller gave it, and the slab to sums[width].
  // It dequantizes each weight first and sums in FP32. Rejected rows are computed again with this.
  void (*multiply_plainly)(const Slab& slab, const uint8_t* a, float* sums);
};

// Kernels are compiled for codes of these widths, and tables of kernels are in this order.
inline constexpr std::array kCodeWidths = {2, 4, 8};

// Returns the position of `bits` in kCodeWidths. optimized/supported.h lets no other width through.
constexpr int WidthIndex(int bits) {
  for (int i = 0; i < std::ssize(kCodeWidths); ++i) {
    if (kCodeWidths[i] == bits) return i;
  }
  std::abort();
}

// All the kernels of one instruction set.
struct Kernels {
  int64_t target;  // This is Highway's number for the instruction set.
  int panel_width;

  // Returns a 16-bit type that holds each of these FLOATs exactly, or FLOAT if none does.
  ElementType (*narrowest_type)(Bytes floats);

  // These pack the panel that starts at column `n`: its head, and as many codes from `k` on as
  // `codes` holds. Lanes beyond N hold zeros. `upcoming` is prefetched meanwhile.
  void (*pack_head)(const MatMulWeights& weights, const PanelLayout& layout, int64_t n,
                    uint8_t* head);
  void (*pack_codes)(const MatMulWeights& weights, int64_t n, int64_t k, MutableBytes codes,
                     Bytes upcoming);

  std::array<Methods, kCodeWidths.size()> methods;  // WidthIndex gives the position.

  // Completes a tile's sums[row][width] for a whole panel by adding the outliers' sums. Returns a
  // mask with bit r set if row r is rejected. safeguards.h has the reasons.
  uint32_t (*review)(const PanelLayout& layout, const uint8_t* head, std::span<const RowNotes> rows,
                     const float* outlier_sums, float* sums);

  // Writes sums[row][width] + bias to `rows` rows and `columns` columns of Y, rounding once. `y`
  // and `bias`, which may be null, point at the first of those columns.
  void (*finish)(const MatMulFormat& format, const float* sums, int rows, int columns,
                 const uint8_t* bias, uint8_t* y);

  LoweringKernels lowering;

  // Dequantizes the rows of GatherBlockQuantized's table that start at `rows`, one after the other.
  // `uncached` says that the whole output is too large for the cache, so stores should bypass it.
  void (*gather)(const GatherTable& table, std::span<const Place> rows, bool uncached,
                 MutableBytes output);
};

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_KERNELS_KERNELS_H_
