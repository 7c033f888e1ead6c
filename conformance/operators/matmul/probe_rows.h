// Rows of A that keep the bound sharp at any K, which means below the error of one lost term.
// `layers` and `audit` make their inputs from these.
//
// The tolerance of a dense random row grows with K until, at real sizes, zero would pass. It grows
// with the row's nonzero activations, though, and not with K itself. So a few sparse rows, which
// between them touch every k, say more than any number of dense ones.

#ifndef NBITS_CONFORMANCE_OPERATORS_MATMUL_PROBE_ROWS_H_
#define NBITS_CONFORMANCE_OPERATORS_MATMUL_PROBE_ROWS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "base/random.h"
#include "schema/matmul_weights.h"
#include "schema/tensor.h"

namespace nbits::conformance {

// A row kind says where a row's nonzero activations are, and what they are like.
struct RowKind {
  enum class Fill {
    kSigns,          // All have one magnitude, a power of two, and random signs.
    kSignsAndWide,   // Besides those, one has more bits than a 16-bit type holds.
    kEdges,          // They have one magnitude, and lie at both ends of each stride.
    kFullPrecision,  // They use every bit of the type, and lie at random in their strides.
    kPair,           // Two share a block. Any quantizer coarser than 8 bits moves one too far.
    kOutlier,        // One is huge, and must not cost the other blocks their precision.
    kPeaked,         // All but one are tiny, so that even a dense row has a tight bound.
  };

  Fill fill;
  int64_t first;
  int64_t count;
  int64_t stride = 1;
};

// Returns rows of `length` neighbouring activations, which between them have every k once.
std::vector<RowKind> Sweep(int64_t K, int64_t length);

// Returns rows with one activation in each of `count` neighbouring blocks, which between them have
// every block once.
std::vector<RowKind> OnePerBlock(const MatMulFormat& format, int64_t count);

// Returns a few rows that show activations in less precision than the accuracy level allows.
std::vector<RowKind> PrecisionRows(const MatMulFormat& format);

// Returns how many nonzero activations a row may have for a lost one to show under `relaxed`, where
// sums may be kept in the node's own type.
int64_t MostTermsUnderRelaxed(ElementType type);

// Returns tensors with the leading dimensions `rows`, whose rows take the kinds in turn. There are
// enough of them for each kind to occur, and at least `least_runs`. If that is the number of kinds,
// every row has every kind in some run.
std::vector<Tensor> Batches(const MatMulFormat& format, std::span<const RowKind> kinds,
                            const Dims& rows, int64_t least_runs, Random& random);

// Returns the A of each data set of a case with the value pattern `layer`.
std::vector<Tensor> LayerBatches(const MatMulFormat& format, const Dims& rows, Random& random);

// Returns about how many rows those have together, without making them.
double EstimateLayerRows(const MatMulFormat& format, double M);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_MATMUL_PROBE_ROWS_H_
