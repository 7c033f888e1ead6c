// Turns a GatherBlockQuantized recipe into tensors.

#include <cmath>
#include <limits>
#include <utility>

#include "conformance/operators/gather/graphs.h"
#include "conformance/operators/gather/recipe.h"
#include "reference/codes.h"
#include "reference/floating.h"

namespace nbits::conformance {
namespace {

using enum gather::Slot;
using enum ElementType;

using Indices = GatherIndices;
using Values = GatherValues;

// The indices at the edges come first, and random valid ones fill the rest.
Tensor MakeIndices(const GatherRecipe& r, Indices kind, Random& random) {
  const int64_t slices = r.slices();
  const bool wide = r.index_type == kInt64;
  const int64_t most =
      wide ? std::numeric_limits<int64_t>::max() : std::numeric_limits<int32_t>::max();
  const Dims edges[] = {
      {slices - 1, 0, slices - 1},
      {-1, -slices, slices - 1, -1 - slices / 2},
      {slices, -slices - 1, slices - 1, 0},
      {wide ? int64_t{1} << 32 : 1 << 30, -most - 1, most, 0, wide ? -(int64_t{1} << 32) : 1 << 16},
  };
  const Dims& first = edges[std::to_underlying(kind)];
  Dims values(ElementCount(r.index_dims));
  for (size_t i = 0; i < values.size(); ++i) {
    if (i < first.size()) {
      values[i] = first[i];
    } else if (slices > 0) {
      values[i] = random.Between(kind == Indices::kNegative ? -slices : 0, slices - 1);
    }
  }
  // A single index takes either of the first two, but in range the last slice tells the most.
  if (values.size() == 1 && kind != Indices::kInRange) values[0] = first[random.Between(0, 1)];
  if (values.size() == 1 && kind == Indices::kInRange && r.repeated && slices > 0) {
    values[0] = random.Between(0, slices - 1);
  }
  if (wide) return Tensor::Of(kInt64, r.index_dims, values);
  return Tensor::Of(kInt32, r.index_dims, std::vector<int32_t>(values.begin(), values.end()));
}

double DrawScale(const GatherRecipe& r, Random& random) {
  using reference::PowerOfTwo;
  const double significand = random.Significand();
  if (r.values == Values::kDense) return significand * PowerOfTwo(random.Between(-8, 0));
  const auto format = reference::FloatFormat::Of(r.format.type);
  const double special = random.Pick({0.0, significand, std::numeric_limits<double>::infinity(),
                                      std::numeric_limits<double>::quiet_NaN(),
                                      significand * PowerOfTwo(format.min_exponent() - 4),
                                      PowerOfTwo(format.min_exponent() - format.fraction_bits),
                                      significand * PowerOfTwo(format.max_exponent() - 1)});
  return special * random.Sign();
}

// Returns random codes or zero points of the table's type. `dims` counts codes.
Tensor MakeCodes(const GatherRecipe& r, Dims dims, Random& random) {
  const ElementType type = r.format.data_type;
  if (type == kUint8) dims.back() = CeilDiv(dims.back(), 8 / r.format.bits);
  const int64_t count = ElementCount(dims);
  std::vector<uint8_t> bytes = random.Noise(CeilDiv(count * BitWidth(type), 8));
  if (BitWidth(type) == 4 && count % 2 == 1) bytes.back() &= 0x0f;
  if (IsMinifloat(type) && BitWidth(type) == 8 && r.values == Values::kDense) {
    // In each FP8 type, a code that is not finite becomes finite when this bit flips.
    for (uint8_t& code : bytes) code ^= std::isfinite(reference::CodeValue(type, code)) ? 0 : 0x40;
  }
  return Tensor::Of(type, dims, std::move(bytes));
}

Draft::Operands MakeOperands(const GatherRecipe& r, Indices kind, Random& random) {
  const Dims scale_dims = r.ScaleDims();
  std::vector<double> scales(ElementCount(scale_dims));
  for (double& scale : scales) scale = DrawScale(r, random);

  Draft::Operands operands(r.zero_points || r.empty_slots ? 4 : 3);
  operands[kData] = MakeCodes(r, r.table, random);
  operands[kIndices] = MakeIndices(r, kind, random);
  operands[kScales] = reference::FloatTensor(r.format.type, scale_dims, scales);
  if (r.zero_points) operands[kZeroPoints] = MakeCodes(r, scale_dims, random);
  return operands;
}

Draft BuildNode(const GatherRecipe& r, Random& random) {
  Draft draft = {.schema = &gather::kSchema,
                 .fed = r.fed,
                 .output_type = r.format.type,
                 .surroundings = r.graph,
                 .input = kIndices};
  const bool omit_defaults = r.attributes == GatherAttributes::kDefaults;
  const int64_t shift = r.attributes == GatherAttributes::kNegativeAxes ? -r.rank() : 0;
  // A table of minifloats has no use for bits, which may then contradict its type.
  if (!omit_defaults || !IsMinifloat(r.format.data_type))
    draft.Set("bits", r.format.bits, omit_defaults);
  draft.Set("block_size", r.format.block_size, omit_defaults);
  draft.Set("gather_axis", shift + r.gather_axis, omit_defaults);
  draft.Set("quantize_axis", shift + r.quantize_axis(), omit_defaults);
  for (int run = 0; run < (r.repeated ? 3 : 1); ++run) {
    const bool spared = r.repeated && run != 1 && r.out_of_range() && r.fed & Only(kIndices);
    draft.runs.push_back(MakeOperands(r, spared ? Indices::kInRange : r.indices, random));
  }
  return draft;
}

}  // namespace

Draft GatherRecipe::Build() const {
  Random random(Id());
  Draft draft = BuildNode(*this, random);
  if (const std::optional<GatherPartner> partner = PartnerOf(*this)) {
    Draft second = BuildNode(partner->recipe, random);
    second.shared = partner->shared;
    draft.partner = std::make_shared<Draft>(std::move(second));
  }
  return draft;
}

}  // namespace nbits::conformance
