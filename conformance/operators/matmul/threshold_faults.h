// Faults of MatMulNBits that only a large problem has: when, where in Y, and what goes wrong.

#ifndef NBITS_CONFORMANCE_OPERATORS_MATMUL_THRESHOLD_FAULTS_H_
#define NBITS_CONFORMANCE_OPERATORS_MATMUL_THRESHOLD_FAULTS_H_

#include <cstdint>
#include <optional>

#include "base/random.h"
#include "conformance/generate/threshold_mutant.h"
#include "schema/matmul_weights.h"

namespace nbits::conformance::model {

struct ThresholdFault {
  // The faulty kernel is chosen if all of these hold.
  struct When {
    int64_t least_rows = 1;
    int64_t most_rows = INT64_MAX;
    int64_t least_depth = 1;  // This is K.
    int64_t least_columns = 1;
    int64_t least_weights = 1;
    int64_t least_products = 1;  // This is M * K * N.
    std::optional<int> level;
    std::optional<int64_t> block_size;
    std::optional<ZeroPoints> zero_points;
  };

  // This is a range of the rows, or of the columns.
  struct Part {
    enum class Kind {
      kAll,
      kRemainder,        // These are left over by tiles or threads of that `size`.
      kLastOfRemainder,  // This is the last index, if the count modulo `size` is size - 1.
      kTile,             // This is one tile, at `position` between 0 and 1.
      kBeyond,           // These have an index of `size` or more.
    };
    Kind kind = Kind::kAll;
    int64_t size = 1;
    double position = 0;
  };

  enum class Mistake {
    kUnwritten,
    kRowBefore,           // An element is that of the row before.
    kColumnBefore,        // An element is that of the column before.
    kEndOfPanelLost,      // The last `count` terms of the first panel are lost.
    kLeftoverBlocksLost,  // K is split into `count` parts, and the blocks left over are lost.
    kFirstBlockLost,      // The first block of the second panel is lost.
    kStaleScale,          // That block has the scale of the block before.
    kBiasInEachPanel,
    kFloat16Activations,
    kBfloat16Activations,
  };

  When when;
  Part rows;
  Part columns;
  Mistake mistake = Mistake::kUnwritten;
  int64_t panel = 1024;  // The kernel works through K in panels of this length.
  int64_t count = 1;

  static ThresholdFault Draw(Random& random);
  ThresholdMutant AsMutant() const;
};

}  // namespace nbits::conformance::model

#endif  // NBITS_CONFORMANCE_OPERATORS_MATMUL_THRESHOLD_FAULTS_H_
