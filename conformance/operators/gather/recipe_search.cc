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
  int64_t& length = r.table.back();
  if (length / format.block_size <= kFewBlocks && f.block_size <= kLongestBlock) {
    length = length / format.block_size * f.block_size +
             std::min(length % format.block_size, f.block_size - 1);
  }
  const bool whole = !subset.Admits(feature::kLastBlock, LastBlock::kPartial);
  length = subset.Resize(feature::kRowLength, length, random, whole ? f.block_size : 8 / f.bits);
  r.table[0] = subset.Resize(feature::kSlices, table[0], random);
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
    all.back().table.back() = CeilDiv(table.back(), 2);
  }
  const int per_byte = 8 / format.bits;
  for (const int64_t bytes : SmallerSizes(table.back() / per_byte, 1)) {
    with().table.back() = bytes * per_byte;
  }
  return all;
}

}  // namespace nbits::conformance
