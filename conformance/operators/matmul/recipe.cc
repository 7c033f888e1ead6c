#include "conformance/operators/matmul/recipe.h"

#include <algorithm>

#include "conformance/generate/sizes.h"
#include "conformance/generate/surroundings.h"
#include "conformance/operators/matmul/graphs.h"
#include "conformance/operators/matmul/probe_rows.h"

namespace nbits::conformance {
namespace {

using enum matmul::Slot;

constexpr Slots kWeightSlots = Only(kB) | Only(kScales) | Only(kZeroPoints);

// An id names each slot by one letter.
constexpr std::string_view kSlotLetters = "ABSZGC";

LastBlock LastBlockOf(const MatMulFormat& f) {
  const int64_t length = f.K % f.block_size;
  if (length == 0) return LastBlock::kWhole;
  if (length == 1) return LastBlock::kOneCode;
  return length == f.block_size - 1 ? LastBlock::kOneShort : LastBlock::kPartial;
}

// Drops the settings for which the DequantizeLinear form has no spelling.
void NormalizeDequantized(MatMulRecipe& r) {
  MatMulFormat& f = r.format;
  if (f.encoded || f.K == 0 || f.N == 0 || BitWidth(r.dequantized_from) != f.bits) {
    r.dequantized_from = ElementType::kUnknown;
    return;
  }
  f.accuracy_level = 0;
  if (f.zero_points == ZeroPoints::kFloating) f.zero_points = ZeroPoints::kPacked;
  r.bias = r.flat_scales = r.flat_zero_points = r.empty_slots = false;
  r.groups = Groups::kNone;
  r.fed = Only(kA);
  r.attributes = MatMulAttributes::kExplicit;
  if (r.use == Use::kShared) r.use = Use::kOnce;
}

// Makes the settings of the onnxruntime dialect agree with one another and with the rest.
MatMulRecipe WithConsistentDialect(MatMulRecipe r) {
  using enum MatMulValues;
  MatMulFormat& f = r.format;
  f.encoded = f.encoded || f.bits == 3;
  NormalizeDequantized(r);
  if (f.encoded) {
    f.K = std::max<int64_t>(f.K, 1);
    f.N = std::max<int64_t>(f.N, 1);
  }
  const bool empty = f.K == 0 || f.N == 0;
  if (empty) r.values = kExact;
  if (empty || f.encoded) r.groups = Groups::kNone;
  // Whether the NaN scale of an empty group counts is nowhere defined.
  if (r.groups == Groups::kUneven && r.values == kNanColumn) r.groups = Groups::kShuffled;
  f.grouped = r.groups != Groups::kNone;
  if (!f.grouped || f.K % f.block_size == 0) r.g_idx_length = GIdxLength::kK;
  if (f.encoded || f.zero_points != ZeroPoints::kFloating || f.mixed_zero_point_type == f.type) {
    f.mixed_zero_point_type = ElementType::kUnknown;
  }
  // Level 2 lets a kernel work in FLOAT16, so operands beyond that range would leave no bound.
  const bool wide = f.type != ElementType::kFloat16 && (r.values == kLarge || r.values == kSmall);
  if (f.accuracy_level == 2 && wide) r.values = kDense;
  return r;
}

MatMulRecipe WithConsistentCore(MatMulRecipe r) {
  MatMulFormat& f = r.format;
  if (f.bits == 3) {
    f.block_size = 32;
    if (f.zero_points == ZeroPoints::kFloating) f.zero_points = ZeroPoints::kPacked;
  } else if (f.encoded && r.values == MatMulValues::kNanColumn) {
    r.values = MatMulValues::kNanRow;
  }
  if (r.graph != Surroundings::kAlone && !FitsItsSurroundings(r)) r.graph = Surroundings::kAlone;
  if (r.graph != Surroundings::kAlone) {
    // Several runs take both branches of an If, and show state that is kept between them.
    r.fed = Only(kA);
    r.use = Use::kRepeated;
  }
  if (r.values == MatMulValues::kLayer) {
    // This pattern has data sets of its own.
    r.fed |= Only(kA);
    r.use = Use::kOnce;
  }
  r.fed &= Only(kA) | (f.encoded ? 0 : kWeightSlots) | (f.grouped ? Only(kGIdx) : 0) |
           (r.bias ? Only(kBias) : 0);
  if (f.zero_points == ZeroPoints::kAbsent) r.fed &= ~Only(kZeroPoints);
  if (f.encoded) r.flat_scales = false;
  if (f.encoded || f.zero_points == ZeroPoints::kAbsent) r.flat_zero_points = false;
  if (r.bias) r.empty_slots = false;
  if (r.attributes == MatMulAttributes::kDefaults && f.bits != 4 && f.accuracy_level != 0) {
    r.attributes = MatMulAttributes::kExplicit;
  }
  if (r.use == Use::kResized && (r.rows.empty() || !(r.fed & Only(kA)))) r.use = Use::kRepeated;
  if (r.use == Use::kRepeated && r.fed == 0) r.use = Use::kOnce;
  if (r.use == Use::kShared && f.encoded) r.use = Use::kOnce;
  return r;
}

void AddDialectFeatures(const MatMulRecipe& r, Features& features) {
  const bool grouped = r.groups != Groups::kNone;
  features.Set(feature::kDialect, r.dialect())
      .Set(feature::kDequantizedFrom, r.dequantized_from)
      .Set(feature::kMixedZeroPoints, r.format.mixed_zero_point_type)
      .Set(feature::kHasGIdx, grouped ? Presence::kPresent : Presence::kAbsent);
  if (!grouped) return;
  features.Set(feature::kGroups, r.groups)
      .Set(feature::kGIdxLength, r.g_idx_length)
      .Set(feature::kGIdxSource, SourceOf(r.fed, kGIdx));
}

}  // namespace

Dialect MatMulRecipe::dialect() const {
  const MatMulFormat& f = format;
  const bool core = groups == Groups::kNone && dequantized_from == ElementType::kUnknown &&
                    f.mixed_zero_point_type == ElementType::kUnknown && f.K > 0 && f.N > 0 &&
                    (f.accuracy_level == 0 || f.accuracy_level == 4);
  return core ? Dialect::kCore : Dialect::kOnnxRuntime;
}

MatMulRecipe MatMulRecipe::Normalized() const {
  return WithConsistentCore(WithConsistentDialect(*this));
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
  add(f.mixed_zero_point_type != ElementType::kUnknown, TypeWord("zp", f.mixed_zero_point_type));
  add(groups != Groups::kNone, feature::kGroups.Text(groups));
  add(g_idx_length == GIdxLength::kPadded, "padded");
  add(dequantized_from != ElementType::kUnknown, TypeWord("dq", dequantized_from));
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
  const auto level = words.TakeNumber("l", {0, 1, 2, 3, 4});
  const auto rows = words.Take("vector") ? Dims() : words.TakeShape("m");
  const auto K = words.TakeNumber("k");
  const auto N = words.TakeNumber("n");
  if (!type || !bits || !block_size || !level || !rows || K < 0 || N < 0) return std::nullopt;
  MatMulRecipe r = {.format = {.K = *K,
                               .N = *N,
                               .bits = static_cast<int>(*bits),
                               .block_size = *block_size,
                               .accuracy_level = static_cast<int>(*level),
                               .type = *type},
                    .rows = *rows};
  if (words.Take("zp")) r.format.zero_points = ZeroPoints::kPacked;
  if (words.Take("fzp")) r.format.zero_points = ZeroPoints::kFloating;
  r.format.mixed_zero_point_type =
      words.TakeType("zp", feature::kType).value_or(ElementType::kUnknown);
  r.groups = words.Take(feature::kGroups).value_or(r.groups);
  if (words.Take("padded")) r.g_idx_length = GIdxLength::kPadded;
  r.dequantized_from = words.TakeType("dq", feature::kDequantizedFrom).value_or(r.dequantized_from);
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
  if (dialect() != Dialect::kCore) AddDialectFeatures(*this, info.features);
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
    if (format.grouped) second.Set(feature::kGIdxSource, Source::kConstant);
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
  const double g_idx_bytes = format.grouped ? 4 * (K + static_cast<double>(format.block_size)) : 0;
  const double weight_bytes = codes * (format.bits + 2) / 8 + g_idx_bytes;
  if (values == MatMulValues::kLayer) {
    // Most of the work is that of a SIMD kernel.
    const double all_rows = EstimateLayerRows(format, M);
    return {.bytes = weight_bytes + all_rows * (4 * K + 12 * N),
            .memory = 2 * weight_bytes + 1000 * K + all_rows * (4 * K + 16 * N),
            .work = K * N + 10'000 * K + all_rows * (K * N / 50 + 4 * K + 20 * N)};
  }
  // Activations, scales and zero points pass through doubles, and the bound keeps more of each.
  const auto most_rows = static_cast<double>(ElementCount(RowsOfRun(1)));
  return {.bytes = runs * (weight_bytes + 4 * M * K + 12 * M * N),
          .memory = runs * (weight_bytes + 24 * blocks + 16 * K + (K == 0 ? 24 * N : 0) +
                            most_rows * (40 * K + 16 * N + 200)),
          .work = runs * (20 * K * N + most_rows * (2 * K * N + 20 * K + 60 * N))};
}

}  // namespace nbits::conformance
