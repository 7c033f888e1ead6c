// A scalar GatherBlockQuantized, cut into stages that can each be replaced. These are the stages
// for the core dialect. table_stages.h has those for all other nodes.

#ifndef NBITS_CONFORMANCE_OPERATORS_GATHER_STAGES_H_
#define NBITS_CONFORMANCE_OPERATORS_GATHER_STAGES_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "conformance/generate/model_kernel.h"
#include "schema/gather_block_quantized.h"

namespace nbits::conformance::model {

// This is one run of one node.
struct Gather : GatherProblem {
  int64_t index_rank;
  std::vector<Attribute> attributes;  // These are as the node has them.
  const Gather* first;                // This is the model's first call, which may be this one.

  bool in_core_dialect() const {
    return data_type == ElementType::kUint8 && type != ElementType::kBfloat16 && usual_layout();
  }

  static Result<Gather> Of(const Call& call);
};

// These are the correct stages. A row is counted through the whole table.
int64_t LoadIndex(const Gather& p, int64_t i);
int64_t SliceOf(const Gather& p, int64_t index);  // This is negative if there is none.
int LoadTableCode(const Gather& p, int64_t row, int64_t position);
float LoadTableScale(const Gather& p, int64_t row, int64_t block);
int LoadTableZeroPoint(const Gather& p, int64_t row, int64_t block);

struct GatherStages {
  template <class Result, class... Args>
  using Stage = std::function<Result(const Gather&, Args...)>;

  Stage<int64_t, int64_t> index = LoadIndex;
  Stage<int64_t, int64_t> slice = SliceOf;
  Stage<int64_t, int64_t, int64_t> row = [](const Gather& p, int64_t s, int64_t inner) {
    return s * p.rows_per_slice + inner;
  };
  // Returns how much of a row is written.
  Stage<int64_t> length = [](const Gather& p) { return p.row_length; };
  Stage<int, int64_t, int64_t> code = LoadTableCode;
  Stage<int64_t, int64_t, int64_t> block = [](const Gather& p, int64_t, int64_t position) {
    return position / p.block_size;
  };
  Stage<float, int64_t, int64_t> scale = LoadTableScale;
  Stage<int, int64_t, int64_t> zero_point = LoadTableZeroPoint;
  Stage<float, int, int, float> value = [](const Gather&, int q, int z, float s) {
    return static_cast<float>(q - z) * s;
  };
  // Returns what an index out of range gives at a place in its slice, which held `old` before.
  Stage<float, int64_t, float> filler = [](const Gather&, int64_t, float) { return 0.0f; };
  Stage<Dims> shape = [](const Gather& p) { return p.output_dims; };

  // This makes the stages a model::Kernel.
  Result<Tensor> operator()(const Call& call, const Call& first, Bytes previous) const;
};

}  // namespace nbits::conformance::model

#endif  // NBITS_CONFORMANCE_OPERATORS_GATHER_STAGES_H_
