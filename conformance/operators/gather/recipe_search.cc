// The ways to find a GatherBlockQuantized recipe: drawing one, moving it into a subset, and
// shrinking it.

#include <algorithm>
#include <utility>

#include "conformance/generate/sizes.h"
#include "conformance/operators/gather/recipe.h"

namespace nbits::conformance {

using enum gather::Slot;
using enum ElementType;

GatherRecipe GatherRecipe::DrawReleased(Random& random) {
  GatherRecipe r;
  r.format.type = random.Pick({kFloat, kFloat16});
  r.format.bits = random.Pick({2, 4, 8});
  r.format.block_size = int64_t{16} << random.Between(0, random.OneIn(4) ? 8 : 3);
  const int64_t blocks = random.Between(1, r.format.block_size > 128 ? 2 : 9);
  const int64_t any = random.Between(1, r.format.block_size);
  r.table = {random.Between(1, 9)};
  if (random.OneIn(3))
    r.table = random.Pick<Dims>({{3, 2}, {2, 1}, {4, 3}, {2, 2, 3}, {3, 1, 2}, {3, 0}, {0}});
  r.table.push_back((blocks - 1) * r.format.block_size + random.Pick({r.format.block_size, any}));
  if (random.OneIn(12)) r.format.block_size = int64_t{1} << random.Pick({31, 32, 40, 62});
  r.index_dims = random.Pick<Dims>({{}, {1}, {5}, {5}, {8}, {2, 3}, {3, 1, 2}, {0}, {2, 0}});
  r.index_type = random.Pick({kInt32, kInt64});
  if (random.OneIn(2)) r.indices = static_cast<Indices>(random.Between(1, 3));
  r.zero_points = random.OneIn(2);
  r.empty_slots = random.OneIn(6);
  if (random.OneIn(3)) r.fed = random.Bits() % Only(kZeroPoints + 1);
  r.attributes = static_cast<Attributes>(random.Between(0, 2));
  if (random.OneIn(4)) r.values = Values::kSpecial;
  r.repeated = random.OneIn(4);
  return r.Normalized();
}

GatherRecipe GatherRecipe::Draw(Random& random) { return DrawReleased(random); }

GatherRecipe GatherRecipe::DrawExtended(Random& random) {
  for (;;) {
    GatherRecipe r = Draw(random);
    if (random.OneIn(4)) r.format.type = kBfloat16;
    r.format.data_type = random.OneIn(3)
                             ? random.Pick({kInt4, kUint4})
                             : static_cast<ElementType>(random.Pick(feature::kDataType.words).code);
    r.table.back() = std::max<int64_t>(r.table.back() - random.Between(0, 1), 1);
    if (random.OneIn(16)) r.table = {r.table.back()};
    if (random.OneIn(2)) {
      // The long axis stays the quantized one.
      r.gather_axis = static_cast<int>(random.Between(0, r.rank() - 1));
      r.axes_after_blocks = static_cast<int>(random.Between(0, r.rank() - 1));
      std::swap(r.table.back(), r.table[r.quantize_axis()]);
    }
    if (random.OneIn(4) && IsMinifloat(r.format.data_type)) r.format.block_size = 0;
    for (int axis = 0; axis < r.rank(); ++axis) {
      if (random.OneIn(4)) r.broadcast.push_back(axis);
    }
    r = r.Normalized();
    if (r.dialect() != Dialect::kCore) return r;
  }
}

GatherRecipe GatherRecipe::MovedInto(const Subset& subset, Random& random) const {
  GatherRecipe r = *this;
  GatherFormat& f = r.format;
  f.type = subset.Choose(feature::kType, f.type, {kFloat, kFloat16}, random);
  f.bits = subset.Choose(feature::kBits, f.bits, {2, 4, 8}, random);
  r.index_type = subset.Choose(feature::kIndexType, index_type, {kInt32, kInt64}, random);
  r.indices = subset.Choose(feature::kIndexValues, indices, {Indices::kInRange}, random);
  using enum GatherZeroPoints;
  r.zero_points = subset.Choose(feature::kGatherZeroPoints, zero_points ? kPacked : kAbsent,
                                {kAbsent, kPacked}, random) == kPacked;

  // The usual block sizes come first, so that a subset such as block_size>=32 keeps cases small.
  for (const int last : {8, 12, 62}) {
    f.block_size = subset.Choose(feature::kBlockSize, f.block_size, PowersOfTwo(4, last), random);
  }
  // A row of a few blocks is about their number, so it keeps that.
  constexpr int64_t kFewBlocks = 9;
  constexpr int64_t kLongestBlock = 4096;
  int64_t& length = r.table[quantize_axis()];
  if (format.block_size > 0 && length / format.block_size <= kFewBlocks &&
      f.block_size <= kLongestBlock) {
    length = length / format.block_size * f.block_size +
             std::min(length % format.block_size, f.block_size - 1);
  }
  int64_t multiple = f.data_type == kUint8 ? 8 / f.bits : 1;
  if (!subset.Admits(feature::kLastBlock, LastBlock::kPartial) && axes_after_blocks == 0) {
    multiple = std::max(multiple, f.block_size);
  }
  r.table.back() = subset.Resize(feature::kRowLength, r.table.back(), random, multiple);
  r.table[gather_axis] = subset.Resize(feature::kSlices, r.slices(), random);
  if (const int64_t count = ElementCount(index_dims); !subset.Admits(feature::kIndexCount, count)) {
    r.index_dims = {subset.Resize(feature::kIndexCount, count, random)};
  }
  return r;
}

GatherRecipe GatherRecipe::Intact() const {
  GatherRecipe r = *this;
  r.repeated = false;
  r.indices = Indices::kInRange;
  r.attributes = Attributes::kExplicit;
  r.graph = Surroundings::kAlone;
  return r;
}

GatherRecipe GatherRecipe::WithOrdinaryData() const {
  GatherRecipe r = *this;
  r.values = Values::kDense;
  return r;
}

std::vector<GatherRecipe> GatherRecipe::Simpler() const {
  std::vector<GatherRecipe> all;
  const auto with = [&]() -> GatherRecipe& { return all.emplace_back(*this); };
  with().repeated = false;
  with().values = Values::kDense;
  with().indices = Indices::kInRange;
  with().format.type = kFloat;
  with().format.bits = 4;
  with().format.data_type = kUint8;
  if (format.data_type != kUint8) with().format.data_type = kUint4;
  with().gather_axis = 0;
  with().axes_after_blocks = 0;
  with().broadcast = {};
  if (format.block_size == 0) with().format.block_size = 16;
  with().index_type = kInt64;
  with().zero_points = false;
  with().graph = Surroundings::kAlone;
  with().empty_slots = false;
  with().attributes = Attributes::kExplicit;
  with().fed |= Only(kIndices);
  for (const size_t slot : {kData, kScales, kZeroPoints}) with().fed &= ~Only(slot);
  if (index_dims.empty()) with().index_dims = {1};
  for (const Dims& smaller : SmallerShapes(index_dims)) with().index_dims = smaller;
  for (const Dims& smaller : SmallerShapes({table.begin(), table.end() - 1})) {
    with().table = smaller;
    all.back().table.push_back(table.back());
  }
  if (format.block_size > 16) {
    with().format.block_size = 16;
    with().format.block_size /= 2;
    all.back().table[quantize_axis()] = CeilDiv(table[quantize_axis()], 2);
  }
  const int per_byte = format.data_type == kUint8 ? 8 / format.bits : 1;
  for (const int64_t bytes : SmallerSizes(table.back() / per_byte, 1)) {
    with().table.back() = bytes * per_byte;
  }
  return all;
}

}  // namespace nbits::conformance
