// A scalar GatherBlockQuantized for the tables that only the onnxruntime dialect has: of any type,
// and with any axes. Like those of stages.h, its stages can each be replaced.

#ifndef NBITS_CONFORMANCE_OPERATORS_GATHER_TABLE_STAGES_H_
#define NBITS_CONFORMANCE_OPERATORS_GATHER_TABLE_STAGES_H_

#include <cstdint>

#include "conformance/operators/gather/stages.h"

namespace nbits::conformance::model {

// This says how the bits of a minifloat stand for a number.
struct Minifloat {
  int exponent_bits;
  int fraction_bits;
  int bias;
  // These are the ways to set codes aside for what is not finite.
  enum { kNoNan, kAllOnesIsNan, kMinusZeroIsNan, kLikeIeee } special;

  static Minifloat Of(ElementType type);
  float Decode(int code) const;
};

// These are the correct stages. A place has one coordinate for each axis of the table. An offset
// counts codes, or scales, in row-major order.
int64_t OffsetOf(const Dims& place, const Dims& dims);
Dims BlockOf(const Gather& p, Dims place);  // This gives the place of its scale.
int LoadCodeAt(const Gather& p, const Dims& place);
float ValueOfCode(const Gather& p, int code);
float LoadScaleAt(const Gather& p, const Dims& block);
float LoadZeroPointAt(const Gather& p, const Dims& block);

struct TableStages {
  template <class Result, class... Args>
  using Stage = GatherStages::Stage<Result, Args...>;

  Stage<int64_t, int64_t> slice = SliceOf;
  Stage<int, const Dims&> code = LoadCodeAt;
  Stage<float, int> decode = ValueOfCode;
  // Takes the place of a code, and the number of the index that selected it.
  Stage<Dims, const Dims&, int64_t> block = [](const Gather& p, const Dims& place, int64_t) {
    return BlockOf(p, place);
  };
  Stage<float, const Dims&> zero_point = LoadZeroPointAt;
  Stage<float, const Dims&> scale = LoadScaleAt;
  // The store rounds this to the output's type.
  Stage<float, float, float> product = [](const Gather&, float centred, float s) {
    return centred * s;
  };
  Stage<Dims> shape = [](const Gather& p) { return p.output_dims; };

  // This makes the stages a model::Kernel.
  Result<Tensor> operator()(const Call& call, const Call& first, Bytes previous) const;
};

}  // namespace nbits::conformance::model

#endif  // NBITS_CONFORMANCE_OPERATORS_GATHER_TABLE_STAGES_H_
