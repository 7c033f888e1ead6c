#include "conformance/operators/gather/recipe.h"

#include <algorithm>
#include <utility>

#include "conformance/generate/plan.h"
#include "conformance/generate/sizes.h"
#include "conformance/generate/surroundings.h"
#include "conformance/operators/gather/graphs.h"

namespace nbits::conformance {
namespace {

using enum gather::Slot;

// An id names each slot by one letter.
constexpr std::string_view kSlotLetters = "DISZ";

// These are in the order of the enum GatherIndices.
constexpr std::string_view kPurposes[] = {
    "Slices from both ends of the table, in no order, some twice.",
    "Negative indices count from the end.",
    "An index just out of range gives a slice of zeros.",
    "An index far out of range gives a slice of zeros.",
};

// Makes the format and the axes legal for the table's type.
GatherRecipe WithLegalLayout(GatherRecipe r) {
  GatherFormat& f = r.format;
  const bool bytes = f.data_type == ElementType::kUint8;
  if (bytes) {
    if (r.rank() == 1) r.table.insert(r.table.begin(), 1);
    r.table.back() = RoundUp(r.table.back(), 8 / f.bits);
    r.gather_axis = 0;
    if (f.bits < 8) r.axes_after_blocks = 0;
  } else {
    f.bits = BitWidth(f.data_type);
  }
  r.gather_axis = std::min(r.gather_axis, r.rank() - 1);
  r.axes_after_blocks = std::min(r.axes_after_blocks, r.rank() - 1);

  const bool minifloat = IsMinifloat(f.data_type);
  if (minifloat) r.zero_points = false;
  if (!minifloat && f.block_size == 0) f.block_size = 32;
  const Dims wanted = std::exchange(r.broadcast, {});
  for (int axis = 0; axis < r.rank() && minifloat; ++axis) {
    if (axis != r.quantize_axis() && r.table[axis] > 1 && std::ranges::contains(wanted, axis)) {
      r.broadcast.push_back(axis);
    }
  }
  return r;
}

void AddDialectFeatures(const GatherRecipe& r, Features& features) {
  using enum AxisPlace;
  const int last = r.rank() - 1;
  features.Set(feature::kDialect, r.dialect())
      .Set(feature::kDataType, r.format.data_type)
      .Set(feature::kGatherAxis, r.gather_axis == 0      ? kFirst
                                 : r.gather_axis == last ? kLast
                                                         : kInner)
      .Set(feature::kQuantizeAxis, r.quantize_axis() == last ? kLast
                                   : r.quantize_axis() == 0  ? kFirst
                                                             : kInner)
      .Set(feature::kAxes,
           r.gather_axis == r.quantize_axis() ? GatherAxes::kSame : GatherAxes::kDifferent)
      .Set(feature::kGatherScales,
           r.broadcast.empty() ? GatherScales::kFull : GatherScales::kBroadcast);
}

}  // namespace

Dialect GatherRecipe::dialect() const {
  const bool core = format.data_type == ElementType::kUint8 &&
                    format.type != ElementType::kBfloat16 && axes_after_blocks == 0;
  return core ? Dialect::kCore : Dialect::kOnnxRuntime;
}

int64_t GatherRecipe::SliceSize() const {
  Dims slice = table;
  slice[gather_axis] = 1;
  return ElementCount(slice);
}

Dims GatherRecipe::ScaleDims() const {
  Dims dims = table;
  int64_t& blocks = dims[quantize_axis()];
  blocks =
      format.block_size == 0 ? std::min<int64_t>(blocks, 1) : CeilDiv(blocks, format.block_size);
  for (const int64_t axis : broadcast) dims[axis] = 1;
  return dims;
}

GatherRecipe GatherRecipe::Normalized() const {
  GatherRecipe r = WithLegalLayout(*this);
  if (ElementCount(index_dims) == 0) {
    r.indices = Indices::kInRange;
  } else if (r.slices() == 0 && !out_of_range()) {
    r.indices = Indices::kJustOutside;
  }
  if (!r.zero_points) r.fed &= ~Only(kZeroPoints);
  r.empty_slots = empty_slots && !r.zero_points;
  r.repeated = repeated && r.fed != 0;
  if (graph != Surroundings::kAlone && !FitsItsSurroundings(r)) r.graph = Surroundings::kAlone;
  if (r.graph != Surroundings::kAlone) {
    // Several runs take both branches of an If, and show state that is kept between them.
    r.fed = Only(kIndices);
    r.repeated = true;
  }
  return r;
}

std::optional<Recipe> GatherRecipe::Twin() const {
  if (!out_of_range()) return std::nullopt;
  GatherRecipe twin = *this;
  twin.indices = Indices::kInRange;
  twin.table[gather_axis] = std::max<int64_t>(slices(), 1);
  return twin;
}

std::string GatherRecipe::Id() const {
  std::string id = Format("gather-{}-b{}-bs{}-t{}-i{}-{}", ShortName(format.type), format.bits,
                          format.block_size, Spell(table), BitWidth(index_type),
                          index_dims.empty() ? "scalar" : "x" + Spell(index_dims));
  const auto add = [&](bool present, std::string_view word) {
    if (present) (id += '-') += word;
  };
  add(format.data_type != ElementType::kUint8, TypeWord("", format.data_type));
  add(gather_axis != 0, Format("ga{}", gather_axis));
  add(axes_after_blocks != 0, Format("qa{}", quantize_axis()));
  add(!broadcast.empty(), "bc" + Spell(broadcast));
  add(zero_points, "zp");
  add(fed != Only(kIndices), FedWord(fed, kSlotLetters));
  add(empty_slots, "slots");
  add(attributes != Attributes::kExplicit, feature::kGatherAttributes.Text(attributes));
  add(repeated, "repeated");
  add(values == Values::kSpecial, "special");
  add(true, feature::kIndexValues.Text(indices));
  add(graph != Surroundings::kAlone, feature::kGraph.Text(graph));
  add(variant != 0, Format("v{}", variant));
  return id;
}

std::optional<Recipe> GatherRecipe::Parse(IdReader& words) {
  const auto type = words.TakeType();
  const auto bits = words.TakeNumber("b", {2, 4, 8});
  const auto block_size = words.Take("bs0") ? 0 : words.TakeNumber("bs", PowersOfTwo(4, 62));
  const auto table = words.TakeShape("t");
  const auto index_bits = words.TakeNumber("i", {32, 64});
  const auto index_dims = words.Take("scalar") ? Dims() : words.TakeShape("x");
  if (!type || !bits || !block_size || !table || !index_bits || !index_dims) return std::nullopt;
  GatherRecipe r = {.format = {static_cast<int>(*bits), *block_size, *type},
                    .table = *table,
                    .index_dims = *index_dims,
                    .index_type = index_bits == 32 ? ElementType::kInt32 : ElementType::kInt64};
  r.format.data_type = words.TakeType("", feature::kDataType).value_or(r.format.data_type);
  const Dims axes = Range<int64_t>(0, r.rank() - 1);
  r.gather_axis = static_cast<int>(words.TakeNumber("ga", axes).value_or(0));
  r.axes_after_blocks =
      static_cast<int>(axes.back() - words.TakeNumber("qa", axes).value_or(axes.back()));
  r.broadcast = words.TakeShape("bc").value_or(Dims());
  r.zero_points = words.Take("zp");
  r.fed = words.TakeFed(kSlotLetters).value_or(r.fed);
  r.empty_slots = words.Take("slots");
  r.attributes = words.Take(feature::kGatherAttributes).value_or(r.attributes);
  r.repeated = words.Take("repeated");
  r.values = words.Take(feature::kGatherValues).value_or(r.values);
  r.indices = words.Take(feature::kIndexValues).value_or(r.indices);
  r.graph = words.Take(feature::kGraph).value_or(r.graph);
  r.variant = words.TakeNumber("v").value_or(0);
  return r;
}

CaseInfo GatherRecipe::Info() const {
  CaseInfo info = {.id = Id(), .purpose = std::string(kPurposes[std::to_underlying(indices)])};
  if (values == Values::kSpecial) {
    info.purpose += " Scales are zero, subnormal, huge or not finite.";
  }
  if (const std::optional<Recipe> twin = Twin()) info.twin = twin->Id();
  const auto no_zero_points =
      empty_slots ? GatherZeroPoints::kEmptySlot : GatherZeroPoints::kAbsent;
  const bool whole = format.block_size == 0 || table[quantize_axis()] % format.block_size == 0;
  info.features.Set(feature::kOperator, gather::kName)
      .Set(feature::kType, format.type)
      .Set(feature::kBits, format.bits)
      .Set(feature::kBlockSize, format.block_size)
      .Set(feature::kRank, std::ssize(table))
      .Set(feature::kTable, ElementCount(table) == 0 ? GatherTable::kEmpty : GatherTable::kFilled)
      .Set(feature::kSlices, slices())
      .Set(feature::kRowLength, table.back())
      .Set(feature::kBlocks, ScaleDims()[quantize_axis()])
      .Set(feature::kLastBlock, whole ? LastBlock::kWhole : LastBlock::kPartial)
      .Set(feature::kGatherZeroPoints, zero_points ? GatherZeroPoints::kPacked : no_zero_points)
      .Set(feature::kIndexType, index_type)
      .Set(feature::kIndexRank, std::ssize(index_dims))
      .Set(feature::kIndexCount, ElementCount(index_dims))
      .Set(feature::kIndexValues, indices)
      .Set(feature::kDataSource, SourceOf(fed, kData))
      .Set(feature::kIndicesSource, SourceOf(fed, kIndices))
      .Set(feature::kScalesSource, SourceOf(fed, kScales))
      .Set(feature::kGatherAttributes, attributes)
      .Set(feature::kUse, repeated ? Use::kRepeated : Use::kOnce)
      .Set(feature::kGatherValues, values);
  if (zero_points) info.features.Set(feature::kZeroPointsSource, SourceOf(fed, kZeroPoints));
  if (dialect() != Dialect::kCore) AddDialectFeatures(*this, info.features);
  if (graph != Surroundings::kAlone) {
    info.features.Set(feature::kGraph, graph);
    info.purpose = Purpose(graph);
  }
  return info;
}

std::vector<Features> GatherRecipe::OtherCalls() const {
  const std::optional<GatherPartner> partner = PartnerOf(*this);
  if (!partner) return {};
  return {partner->recipe.Info().features};
}

Cost GatherRecipe::Estimate() const {
  const double runs = repeated ? 3 : 1;
  const auto slice = static_cast<double>(SliceSize());
  const double weights = slice * static_cast<double>(slices());
  const auto scales = static_cast<double>(ElementCount(ScaleDims()));
  const auto count = static_cast<double>(ElementCount(index_dims));
  return {.bytes = runs * (weights * (format.bits + 2) / 8 + 4 * count * std::max(slice, 2.0)),
          .memory = runs * (weights * format.bits / 8 + 13 * scales + 8 * count * (slice + 2)),
          .work = runs * (weights + 30 * count * slice)};
}

}  // namespace nbits::conformance
