// The ways to find a MatMulNBits recipe: drawing one, moving it into a subset, and shrinking it.

#include <algorithm>
#include <utility>

#include "conformance/generate/sizes.h"
#include "conformance/operators/matmul/recipe.h"

namespace nbits::conformance {

using enum matmul::Slot;
using enum ElementType;

MatMulRecipe MatMulRecipe::DrawReleased(Random& random) {
  MatMulRecipe r;
  MatMulFormat& f = r.format;
  f.type = random.Pick({kFloat, kFloat, kFloat, kFloat16, kFloat16, kBfloat16});
  f.bits = random.OneIn(12) ? 3 : random.Pick({2, 4, 4, 8});
  f.block_size = f.bits == 3 ? 32 : int64_t{16} << random.Between(0, random.OneIn(4) ? 8 : 3);
  f.accuracy_level = random.Pick({0, 4});
  f.zero_points = static_cast<ZeroPoints>(random.Between(0, 2));
  f.encoded = random.OneIn(10);
  const int64_t blocks = random.Between(1, f.block_size > 128 ? 4 : 9);
  const int64_t any = random.Between(1, f.block_size);
  f.K = (blocks - 1) * f.block_size +
        random.Pick<int64_t>({f.block_size, f.block_size, any, any, 1, f.block_size - 1});
  // At most one long side, so that every case stays quick.
  const int64_t long_side = f.K > 512 ? 0 : random.Between(0, 5);
  f.N = random.Between(1, long_side == 1 ? 150 : f.K > 2048 ? 3 : 20);
  r.rows = {random.OneIn(3) ? 1 : random.Between(2, long_side == 2 ? 150 : f.K > 2048 ? 3 : 9)};
  if (random.OneIn(4)) {
    r.rows = random.Pick<Dims>(
        {{}, {1, 1}, {2, 3}, {3, 1, 2}, {1, 1, 1}, {2, 1, 1, 2}, {0}, {2, 0}, {0, 2, 1}});
  }
  r.bias = random.OneIn(2);
  r.flat_scales = random.OneIn(3);
  r.flat_zero_points = random.OneIn(3);
  r.empty_slots = random.OneIn(6);
  if (random.OneIn(4)) r.fed = random.Bits() % Only(kBias + 1);
  if (random.OneIn(4))
    r.attributes =
        random.Pick({Attributes::kDefaults, Attributes::kDefaults, Attributes::kPrepacked});
  if (random.OneIn(4)) r.use = static_cast<Use>(random.Between(1, 3));
  r.values =
      static_cast<MatMulValues>(random.Between(0, std::to_underlying(MatMulValues::kNanColumn)));
  return r.Normalized();
}

MatMulRecipe MatMulRecipe::Draw(Random& random) {
  MatMulRecipe r = DrawReleased(random);
  r.values = static_cast<MatMulValues>(random.Pick(MatMulValueWords()).code);
  return r.Normalized();
}

MatMulRecipe MatMulRecipe::DrawExtended(Random& random) {
  for (;;) {
    MatMulRecipe r = Draw(random);
    MatMulFormat& f = r.format;
    if (random.OneIn(3)) f.accuracy_level = static_cast<int>(random.Between(1, 3));
    if (random.OneIn(3)) f.mixed_zero_point_type = random.Pick({kFloat, kFloat16, kBfloat16});
    if (random.OneIn(2)) r.groups = static_cast<Groups>(random.Pick(feature::kGroups.words).code);
    if (random.OneIn(3)) r.g_idx_length = GIdxLength::kPadded;
    if (random.OneIn(4)) r.fed |= Only(kGIdx);
    if (random.OneIn(2)) r.dequantized_from = random.Pick({kInt4, kUint4, kInt8, kUint8});
    if (random.OneIn(40)) f.K = 0;
    if (random.OneIn(40)) f.N = 0;
    r = r.Normalized();
    if (r.dialect() != Dialect::kCore) return r;
  }
}

MatMulRecipe MatMulRecipe::MovedInto(const Subset& subset, Random& random) const {
  using enum Source;
  MatMulRecipe r = *this;
  MatMulFormat& f = r.format;
  f.type = subset.Choose(feature::kType, f.type, {kFloat, kFloat16, kBfloat16}, random);
  f.bits = subset.Choose(feature::kBits, f.bits, {2, 3, 4, 8}, random);
  f.accuracy_level = subset.Choose(feature::kLevel, f.accuracy_level, {0, 4}, random);
  f.zero_points =
      subset.Choose(feature::kZeroPointForm, f.zero_points,
                    {ZeroPoints::kAbsent, ZeroPoints::kPacked, ZeroPoints::kFloating}, random);

  // The usual block sizes come first, so that a subset such as block_size>=32 keeps cases small.
  for (const int last : {8, 12, 31}) {
    f.block_size = subset.Choose(feature::kBlockSize, f.block_size, PowersOfTwo(4, last), random);
  }
  // A case of a few blocks is about their number, so it keeps that.
  constexpr int64_t kFewBlocks = 20;
  if (f.block_size != format.block_size && format.blocks() <= kFewBlocks &&
      values != MatMulValues::kLayer) {
    f.K = format.K / format.block_size * f.block_size +
          std::min(format.K % format.block_size, f.block_size - 1);
  }
  const bool whole = !subset.Admits(feature::kLastBlock, LastBlock::kPartial) &&
                     subset.Admits(feature::kLastBlock, LastBlock::kWhole);
  f.K = subset.Resize(feature::kK, f.K, random, whole ? f.block_size : 1);
  f.N = subset.Resize(feature::kN, f.N, random);
  const int64_t M = ElementCount(rows);
  if (!subset.Admits(feature::kM, M)) r.rows = {subset.Resize(feature::kM, M, random)};
  const int64_t rank = std::ssize(r.rows) + 1;
  if (const int64_t wanted = subset.Choose(feature::kRank, rank, {2, 3, 4}, random);
      wanted != rank) {
    r.rows = {ElementCount(r.rows)};
    r.rows.insert(r.rows.begin(), wanted - 2, 1);
  }

  const auto choose_source = [&](const TypedFeature<Source>& feature, size_t slot, Source now,
                                 const std::vector<Source>& options) {
    const Source source = subset.Choose(feature, now, options, random);
    r.fed = source == kInput ? r.fed | Only(slot) : r.fed & ~Only(slot);
    return source;
  };
  choose_source(feature::kASource, kA, SourceOf(fed, kA), {kConstant, kInput});
  f.encoded = choose_source(feature::kBSource, kB, f.encoded ? kEncoded : SourceOf(fed, kB),
                            {kConstant, kInput, kEncoded}) == kEncoded;
  choose_source(feature::kScalesSource, kScales, SourceOf(fed, kScales), {kConstant, kInput});
  choose_source(feature::kZeroPointsSource, kZeroPoints, SourceOf(fed, kZeroPoints),
                {kConstant, kInput});
  if (f.grouped) {
    r.groups = subset.Choose(feature::kGroups, groups,
                             {Groups::kOrdered, Groups::kShuffled, Groups::kUneven}, random);
    choose_source(feature::kGIdxSource, kGIdx, SourceOf(fed, kGIdx), {kConstant, kInput});
  }
  const Source bias_source =
      choose_source(feature::kBiasSource, kBias, bias ? SourceOf(fed, kBias) : kAbsent,
                    {kConstant, kInput, kAbsent});
  r.bias = bias_source != kAbsent;
  return r;
}

MatMulRecipe MatMulRecipe::Intact() const {
  MatMulRecipe r = *this;
  r.use = Use::kOnce;
  r.values = MatMulValues::kExact;
  r.attributes = Attributes::kExplicit;
  r.graph = Surroundings::kAlone;
  r.dequantized_from = kUnknown;
  return r;
}

MatMulRecipe MatMulRecipe::WithOrdinaryData() const {
  MatMulRecipe r = *this;
  r.values = MatMulValues::kDense;
  return r;
}

std::vector<MatMulRecipe> MatMulRecipe::Simpler() const {
  std::vector<MatMulRecipe> all;
  const auto with = [&]() -> MatMulRecipe& { return all.emplace_back(*this); };
  with().use = Use::kOnce;
  with().values = MatMulValues::kExact;
  with().format.encoded = false;
  with().dequantized_from = kUnknown;
  with().format.mixed_zero_point_type = kUnknown;
  with().groups = Groups::kNone;
  if (format.grouped) with().groups = Groups::kOrdered;
  with().g_idx_length = GIdxLength::kK;
  with().format.type = kFloat;
  with().format.accuracy_level = 0;
  with().format.bits = 4;
  if (dequantized_from != kUnknown) all.back().dequantized_from = kInt4;
  with().format.zero_points = ZeroPoints::kAbsent;
  if (format.zero_points == ZeroPoints::kFloating) with().format.zero_points = ZeroPoints::kPacked;
  with().bias = false;
  with().flat_scales = false;
  with().flat_zero_points = false;
  with().graph = Surroundings::kAlone;
  with().empty_slots = false;
  with().attributes = Attributes::kExplicit;
  with().fed |= Only(kA);
  for (const size_t slot : {kB, kScales, kZeroPoints, kGIdx, kBias}) with().fed &= ~Only(slot);
  if (rows.empty()) with().rows = {1};
  for (const Dims& smaller : SmallerShapes(rows)) with().rows = smaller;
  for (const int64_t N : SmallerSizes(format.N, 1)) with().format.N = N;
  if (format.block_size > 16) {
    with().format.block_size /= 2;
    with().format.block_size /= 2;
    all.back().format.K = CeilDiv(format.K, 2);
  }
  for (const int64_t blocks : SmallerSizes(format.blocks(), 1)) {
    with().format.K = blocks * format.block_size;
  }
  for (const int64_t K : SmallerSizes(format.K, 1)) with().format.K = K;
  return all;
}

}  // namespace nbits::conformance
