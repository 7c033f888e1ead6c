#include "conformance/operators/matmul/recipe.h"

#include "conformance/generate/sizes.h"
#include "conformance/generate/surroundings.h"
#include "conformance/operators/matmul/graphs.h"
#include "conformance/operators/matmul/probe_rows.h"

namespace nbits::conformance {
namespace {

using enum matmul::Slot;

constexpr Slots kWeightSlots = Only(kB) | Only(kScales) | Only(kZeroPoints);

// An id names each slot by one letter. g_idx is never fed.
constexpr std::string_view kSlotLetters = "ABSZ_C";

LastBlock LastBlockOf(const MatMulFormat& f) {
  const int64_t length = f.K % f.block_size;
  if (length == 0) return LastBlock::kWhole;
  if (length == 1) return LastBlock::kOneCode;
  return length == f.block_size - 1 ? LastBlock::kOneShort : LastBlock::kPartial;
}

}  // namespace

MatMulRecipe MatMulRecipe::Normalized() const {
  MatMulRecipe r = *this;
  MatMulFormat& f = r.format;
  if (f.bits == 3) {
    f.encoded = true;
    f.block_size = 32;
    if (f.zero_points == ZeroPoints::kFloating) f.zero_points = ZeroPoints::kPacked;
  } else if (f.encoded && values == MatMulValues::kNanColumn) {
    r.values = MatMulValues::kNanRow;
  }
  if (graph != Surroundings::kAlone && !FitsItsSurroundings(r)) r.graph = Surroundings::kAlone;
  if (r.graph != Surroundings::kAlone) {
    // Several runs take both branches of an If, and show state that is kept between them.
    r.fed = Only(kA);
    r.use = Use::kRepeated;
  }
  if (values == MatMulValues::kLayer) {
    // This pattern has data sets of its own.
    r.fed |= Only(kA);
    r.use = Use::kOnce;
  }
  r.fed &= Only(kA) | (f.encoded ? 0 : kWeightSlots) | (bias ? Only(kBias) : 0);
  if (f.zero_points == ZeroPoints::kAbsent) r.fed &= ~Only(kZeroPoints);
  r.flat_scales = flat_scales && !f.encoded;
  r.flat_zero_points = flat_zero_points && !f.encoded && f.zero_points != ZeroPoints::kAbsent;
  r.empty_slots = empty_slots && !bias;
  if (attributes == Attributes::kDefaults && f.bits != 4 && f.accuracy_level != 0) {
    r.attributes = Attributes::kExplicit;
  }
  if (r.use == Use::kResized && (rows.empty() || !(r.fed & Only(kA)))) r.use = Use::kRepeated;
  if (r.use == Use::kRepeated && r.fed == 0) r.use = Use::kOnce;
  if (r.use == Use::kShared && f.encoded) r.use = Use::kOnce;
  return r;
}

std::string MatMulRecipe::Id() const {
  const MatMulFormat& f = format;
  std::string id =
      Format("matmul-{}-b{}-bs{}-l{}-{}-k{}-n{}", ShortName(f.type), f.bits, f.block_size,
             f.accuracy_level, rows.empty() ? "vector" : "m" + Spell(rows), f.K, f.N);
  const auto add = [&](bool present, std::string_view word) {
    if (present) (id += '-') += word;
  };
  add(f.zero_points != ZeroPoints::kAbsent, f.zero_points == ZeroPoints::kPacked ? "zp" : "fzp");
  add(bias, "bias");
  add(f.encoded, "encoded");
  add(flat_scales || flat_zero_points,
      Format("flat{}{}", flat_scales ? "S" : "", flat_zero_points ? "Z" : ""));
  add(fed != Only(kA), FedWord(fed, kSlotLetters));
  add(empty_slots, "slots");
  add(attributes != Attributes::kExplicit, feature::kMatMulAttributes.Text(attributes));
  add(use != Use::kOnce, feature::kUse.Text(use));
  add(true, feature::kMatMulValues.Text(values));
  add(graph != Surroundings::kAlone, feature::kGraph.Text(graph));
  add(variant != 0, Format("v{}", variant));
  return id;
}

std::optional<Recipe> MatMulRecipe::Parse(IdReader& words) {
  const auto type = words.TakeType();
  const auto bits = words.TakeNumber("b", {2, 3, 4, 8});
  const auto block_size = words.TakeNumber("bs", PowersOfTwo(4, 31));
  const auto level = words.TakeNumber("l", {0, 4});
  const auto rows = words.Take("vector") ? Dims() : words.TakeShape("m");
  const auto K = words.TakeNumber("k");
  const auto N = words.TakeNumber("n");
  if (!type || !bits || !block_size || !level || !rows || K < 1 || N < 1) return std::nullopt;
  MatMulRecipe r = {.format = {.K = *K,
                               .N = *N,
                               .bits = static_cast<int>(*bits),
                               .block_size = *block_size,
                               .accuracy_level = static_cast<int>(*level),
                               .type = *type},
                    .rows = *rows};
  if (words.Take("zp")) r.format.zero_points = ZeroPoints::kPacked;
  if (words.Take("fzp")) r.format.zero_points = ZeroPoints::kFloating;
  r.bias = words.Take("bias");
  r.format.encoded = words.Take("encoded");
  const bool both_flat = words.Take("flatSZ");
  r.flat_scales = both_flat || words.Take("flatS");
  r.flat_zero_points = both_flat || words.Take("flatZ");
  r.fed = words.TakeFed(kSlotLetters).value_or(r.fed);
  r.empty_slots = words.Take("slots");
  r.attributes = words.Take(feature::kMatMulAttributes).value_or(r.attributes);
  r.use = words.Take(feature::kUse).value_or(r.use);
  r.values = words.Take(feature::kMatMulValues).value_or(r.values);
  r.graph = words.Take(feature::kGraph).value_or(r.graph);
  r.variant = words.TakeNumber("v").value_or(0);
  return r;
}

CaseInfo MatMulRecipe::Info() const {
  const MatMulFormat& f = format;
  const auto source = [&](size_t slot) {
    return f.encoded ? Source::kEncoded : SourceOf(fed, slot);
  };
  const auto shape = [](bool flat) { return flat ? OperandShape::kFlat : OperandShape::kMatrix; };
  const Source no_bias = empty_slots ? Source::kEmptySlot : Source::kAbsent;
  CaseInfo info = {.id = Id(), .purpose = std::string(Purpose(values))};
  info.features.Set(feature::kOperator, matmul::kName)
      .Set(feature::kType, f.type)
      .Set(feature::kBits, f.bits)
      .Set(feature::kBlockSize, f.block_size)
      .Set(feature::kLevel, f.accuracy_level)
      .Set(feature::kM, ElementCount(rows))
      .Set(feature::kK, f.K)
      .Set(feature::kN, f.N)
      .Set(feature::kBlocks, f.blocks())
      .Set(feature::kLastBlock, LastBlockOf(f))
      .Set(feature::kRank, std::ssize(rows) + 1)
      .Set(feature::kZeroPointForm, f.zero_points)
      .Set(feature::kASource, SourceOf(fed, kA))
      .Set(feature::kBSource, source(kB))
      .Set(feature::kScalesSource, source(kScales))
      .Set(feature::kScalesShape, shape(flat_scales))
      .Set(feature::kBiasSource, bias ? SourceOf(fed, kBias) : no_bias)
      .Set(feature::kMatMulAttributes, attributes)
      .Set(feature::kUse, values == MatMulValues::kLayer ? Use::kRepeated : use)
      .Set(feature::kMatMulValues, values);
  if (f.zero_points != ZeroPoints::kAbsent) {
    info.features.Set(feature::kZeroPointsSource, source(kZeroPoints))
        .Set(feature::kZeroPointsShape, shape(flat_zero_points));
  }
  if (graph != Surroundings::kAlone) {
    info.features.Set(feature::kGraph, graph);
    info.purpose = Purpose(graph);
  }
  return info;
}

Dims MatMulRecipe::RowsOfRun(int run) const {
  Dims resized = rows;
  // The second run has more rows than the first, and the third has a single one.
  if (use == Use::kResized && run > 0) resized[0] = run == 1 ? rows[0] + 4 : 1;
  return resized;
}

std::vector<Features> MatMulRecipe::OtherCalls() const {
  std::vector<Features> calls;
  if (use == Use::kResized) {
    for (const int run : {1, 2})
      calls.emplace_back().Set(feature::kM, ElementCount(RowsOfRun(run)));
  }
  if (use == Use::kShared) {
    // The second node's own operands are constants.
    Features& second = calls.emplace_back().Set(feature::kScalesSource, Source::kConstant);
    if (format.zero_points != ZeroPoints::kAbsent)
      second.Set(feature::kZeroPointsSource, Source::kConstant);
  } else if (const auto partner = PartnerOf(*this)) {
    calls.push_back(partner->recipe.Info().features);
  }
  if (graph == Surroundings::kTiedTable) calls.push_back(FeaturesOfTiedTable(*this));
  return calls;
}

Cost MatMulRecipe::Estimate() const {
  const double runs = use == Use::kOnce ? 1 : 3;
  const auto M = static_cast<double>(ElementCount(rows));
  const auto K = static_cast<double>(format.K);
  const auto N = static_cast<double>(format.N);
  const double blocks = N * static_cast<double>(format.blocks());
  const double codes = blocks * static_cast<double>(format.block_size);
  const double weight_bytes = codes * (format.bits + 2) / 8;
  if (values == MatMulValues::kLayer) {
    // Most of the work is that of a SIMD kernel.
    const double all_rows = EstimateLayerRows(format, M);
    return {.bytes = weight_bytes + all_rows * (4 * K + 12 * N),
            .memory = 2 * weight_bytes + 1000 * K + all_rows * (4 * K + 16 * N),
            .work = K * N + 10'000 * K + all_rows * (K * N / 50 + 4 * K + 20 * N)};
  }
  // Activations, scales and zero points pass through doubles, and the bound keeps more of each.
  const auto most_rows = static_cast<double>(ElementCount(RowsOfRun(1)));
  return {
      .bytes = runs * (weight_bytes + 4 * M * K + 12 * M * N),
      .memory = runs * (weight_bytes + 24 * blocks + 16 * K + most_rows * (40 * K + 16 * N + 200)),
      .work = runs * (20 * K * N + most_rows * (2 * K * N + 20 * K + 60 * N))};
}

}  // namespace nbits::conformance
