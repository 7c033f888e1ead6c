// The malformed and outside cases of GatherBlockQuantized.

#include "conformance/generate/refusals.h"

#include "conformance/operators/gather/recipe.h"
#include "conformance/operators/gather/suites.h"

namespace nbits::conformance {

using namespace changes;  // NOLINT(google-build-using-namespace): the words of the tables below.
using enum ElementType;
using enum Rule;

void PlanGatherRefusals(Plan& plan) {
  using enum gather::Slot;
  const RefusalTable add = {plan, "gather", GatherRecipe{.table = {5, 128}, .zero_points = true}};
  AddCommonRefusals(add, kZeroPoints + 1, 5);
  add(kMalformed, kDataType, "data-float", "data is FLOAT.", Put(kData, kFloat, {5, 64}));
  add(kMalformed, kDataRank, "data-scalar", "data has rank 0.", Put(kData, kUint8, {}));
  add(kMalformed, kDataRank, "data-rank-1", "data has rank 1, and the scales rank 2.",
      Put(kData, kUint8, {320}));
  add(kMalformed, kBufferSize, "data-truncated", "data is a byte short of its shape.",
      Truncate(kData));
  add(kMalformed, kIndicesType, "indices-float", "The indices are FLOAT.",
      Put(kIndices, kFloat, {3}));
  add(kMalformed, kGatherAxis, "gather-axis-2", "gather_axis is the rank.", Set("gather_axis", 2));
  add(kMalformed, kGatherAxis, "gather-axis-minus-3", "gather_axis is below -rank.",
      Set("gather_axis", -3));
  add(kMalformed, kQuantizeAxis, "quantize-axis-2", "quantize_axis is the rank.",
      Set("quantize_axis", 2));
  add(kMalformed, kScalesShape, "bits-2-for-4", "bits is 2, and the scales are those of 4 bits.",
      Set("bits", 2));
  add(kOutside, kGatherAxis, "gather-axis-1", "gather_axis is 1.", Set("gather_axis", 1));
  add(kOutside, kQuantizeAxis, "quantize-axis-0", "quantize_axis is 0, and the scales agree.",
      Both(Both(Set("quantize_axis", 0), Put(kScales, kFloat, {1, 64})), KeepSlots(3)));
  add(kOutside, kDataType, "data-int4", "data is INT4.",
      Both(Put(kData, kInt4, {5, 128}), KeepSlots(3)));
  add(kOutside, kScalesType, "scales-bfloat16", "The scales are BFLOAT16.",
      Both(Put(kScales, kBfloat16, {5, 4}), [](Draft& d) { d.output_type = kBfloat16; }));
  add(kOutside, kScalesShape, "scales-flat", "The scales are flat.", Put(kScales, kFloat, {20}));
}

}  // namespace nbits::conformance
