#include "conformance/operators/matmul/threshold_faults.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>
#include <vector>

#include "conformance/generate/equality.h"
#include "conformance/generate/fault_truth.h"
#include "conformance/generate/storage.h"
#include "conformance/operators/matmul/equalities.h"
#include "conformance/operators/matmul/features.h"
#include "conformance/operators/matmul/stages.h"

namespace nbits::conformance::model {
namespace {

using Part = ThresholdFault::Part;
using Mistake = ThresholdFault::Mistake;
using enum Part::Kind;
using enum Mistake;

// These are in the order of their enums.
constexpr std::string_view kPartNames[] = {"all", "the remainder of", "the last of a remainder of",
                                           "one tile of", "those from"};
constexpr std::string_view kMistakeNames[] = {
    "unwritten",           "row before",           "column before",
    "end of panel lost",   "leftover blocks lost", "first block lost",
    "stale scale",         "bias in each panel",   "FLOAT16 activations",
    "BFLOAT16 activations"};

// Draws so that each doubling of the range is about as likely as any other.
int64_t DrawThreshold(int64_t low, int64_t high, Random& random) {
  const int64_t octave = low << random.Between(0, std::bit_width<uint64_t>(high / low) - 1);
  return random.Between(octave, std::min(2 * octave, high));
}

bool Holds(const ThresholdFault::When& w, const MatMul& p) {
  return p.M >= w.least_rows && p.M <= w.most_rows && p.K >= w.least_depth &&
         p.N >= w.least_columns && p.K * p.N >= w.least_weights &&
         p.M * p.K * p.N >= w.least_products &&
         w.level.value_or(p.accuracy_level) == p.accuracy_level &&
         w.block_size.value_or(p.block_size) == p.block_size &&
         w.zero_points.value_or(p.zero_points) == p.zero_points;
}

// Returns the first index and the end.
std::pair<int64_t, int64_t> RangeOf(const Part& part, int64_t size) {
  switch (part.kind) {
    case kAll:
      return {0, size};
    case kRemainder:
      return {size - size % part.size, size};
    case kLastOfRemainder:
      return {size % part.size == part.size - 1 ? size - 1 : size, size};
    case kTile: {
      const int64_t first =
          static_cast<int64_t>(part.position * static_cast<double>(size)) / part.size * part.size;
      return {first, std::min(first + part.size, size)};
    }
    case kBeyond:
      return {part.size, size};
  }
  std::unreachable();
}

// A change replaces the activation at k by that plus `by`, and the scale by that of `scale_block`.
struct Change {
  int64_t k;
  double by;
  int64_t scale_block;

  auto operator<=>(const Change&) const = default;
};

// Returns the first k and the end of the terms that the mistake loses or scales wrongly.
std::pair<int64_t, int64_t> TermsOf(const ThresholdFault& fault, const MatMulFormat& f) {
  const int64_t second_panel = RoundUp(fault.panel, f.block_size);
  switch (fault.mistake) {
    case kEndOfPanelLost:
      return {fault.panel - fault.count, f.K > fault.panel ? fault.panel : 0};
    case kLeftoverBlocksLost:
      return {f.blocks() / fault.count * fault.count * f.block_size, f.K};
    case kStaleScale:
    case kFirstBlockLost:
      return {second_panel, std::min(second_panel + f.block_size, f.K)};
    case kFloat16Activations:
    case kBfloat16Activations:
      return {0, f.K};
    default:
      return {0, 0};
  }
}

ElementType NarrowType(Mistake mistake) {
  return mistake == kFloat16Activations ? ElementType::kFloat16 : ElementType::kBfloat16;
}

// Returns the mistake as terms to add to each element of row m.
std::vector<Change> ChangesOf(const ThresholdFault& fault, const MatMul& p, int64_t m) {
  std::vector<Change> changes;
  const auto [first, end] = TermsOf(fault, p);
  for (int64_t k = first; k < end; ++k) {
    const float a = LoadActivation(p, m, k);
    if (a == 0) continue;
    const float kept =
        fault.mistake >= kFloat16Activations ? Round(NarrowType(fault.mistake), a) : 0;
    if (fault.mistake == kStaleScale) changes.push_back({k, a, k / p.block_size - 1});
    if (kept != a) changes.push_back({k, kept - a, k / p.block_size});
  }
  return changes;
}

// Returns the least number of columns after which the weights repeat, as those of a layer do, or N.
int64_t PeriodOfColumns(const MatMul& p) {
  constexpr int64_t kLongestPeriod = 256;
  for (int64_t period = 1; period <= std::min(kLongestPeriod, p.N - 1); ++period) {
    const auto repeats = [&](Bytes all) {
      const size_t shift = all.size() / p.N * period;
      return std::ranges::equal(all.subspan(shift), all.first(all.size() - shift));
    };
    if (repeats(p.scales) && repeats(p.codes) && repeats(p.zero_point_bytes)) return period;
  }
  return p.N;
}

// Returns what the changes add to each of `count` columns.
std::vector<double> SumsOf(const std::vector<Change>& changes, const MatMul& p,
                           int64_t first_column, int64_t count) {
  std::vector<double> sums(count);
  for (int64_t i = 0, n = first_column; i < count; ++i, ++n) {
    for (const auto& [k, by, scale_block] : changes) {
      const float code =
          static_cast<float>(LoadCode(p, n, k)) - LoadZeroPoint(p, n, k / p.block_size);
      sums[i] += by * code * LoadScale(p, n, scale_block);
    }
  }
  return sums;
}

void Damage(const ThresholdFault& fault, const Node& call, const Tensor& right, int64_t limit,
            const Spoil& spoil) {
  constexpr int64_t kFewColumns = 1024;
  const auto checked = *CheckMatMul(call);
  const MatMul p = {checked->weights, checked->M, checked->a, checked->bias};
  if (!Holds(fault.when, p)) return;
  const auto [first_row, end_row] = RangeOf(fault.rows, p.M);
  const auto [first_column, end_column] = RangeOf(fault.columns, p.N);
  const int64_t columns = std::min(end_column - first_column, limit);
  if (columns <= 0) return;
  const int64_t period = columns > kFewColumns ? std::min(PeriodOfColumns(p), columns) : columns;
  const int64_t extra_biases =
      fault.mistake == kBiasInEachPanel ? CeilDiv(p.K, fault.panel) - 1 : 0;
  const auto y = [&](int64_t m, int64_t n) -> double {
    return ReadFloat(p.type, right.bytes, std::max<int64_t>(m, 0) * p.N + std::max<int64_t>(n, 0));
  };
  std::map<std::vector<Change>, std::vector<double>> known;  // Rows repeat too.
  for (int64_t m = first_row; m < end_row && m - first_row < limit; ++m) {
    const auto [sums, is_new] = known.try_emplace(ChangesOf(fault, p, m));
    if (is_new) sums->second = SumsOf(sums->first, p, first_column, period);
    for (int64_t n = first_column, i = 0; n < first_column + columns; ++n) {
      double value = fault.mistake == kUnwritten ? 0
                                                 : y(m - (fault.mistake == kRowBefore),
                                                     n - (fault.mistake == kColumnBefore));
      if (extra_biases > 0) value += LoadBias(p, n) * static_cast<double>(extra_biases);
      if (!spoil(m * p.N + n, value + sums->second[i])) return;
      if (++i == period) i = 0;
    }
  }
}

// Returns nothing if the mistake changes no value of such a node.
std::optional<Equality> EqualityOf(const ThresholdFault& fault, const MatMulFormat& f, bool bias) {
  const auto [first, end] = TermsOf(fault, f);
  switch (fault.mistake) {
    case kUnwritten:
      return Equality{std::string(phrase::kZero)};
    case kRowBefore:
      return Equality{std::string(phrase::kRowBefore)};
    case kColumnBefore:
      return Equality{std::string(phrase::kColumnBefore)};
    case kBiasInEachPanel:
      if (!bias || f.K <= fault.panel) return std::nullopt;
      return RepeatedBias(f, CeilDiv(f.K, fault.panel));
    case kFloat16Activations:
    case kBfloat16Activations:
      return NarrowedActivations(NarrowType(fault.mistake));
    default:
      if (first >= end) return std::nullopt;
      if (fault.mistake != kStaleScale) return LostTerms(f, first, end);
      return BorrowedScale(f, first / f.block_size, first / f.block_size - 1);
  }
}

std::optional<FaultTruth::Effect> EffectOf(const ThresholdFault& fault, const Features& features) {
  MatMul p = {};
  p.M = *features.Get(feature::kM);
  p.K = *features.Get(feature::kK);
  p.N = *features.Get(feature::kN);
  p.block_size = *features.Get(feature::kBlockSize);
  p.accuracy_level = static_cast<int>(*features.Get(feature::kLevel));
  p.zero_points = *features.Get(feature::kZeroPointForm);
  if (!Holds(fault.when, p)) return std::nullopt;
  const Source bias = *features.Get(feature::kBiasSource);
  const std::optional<Equality> equality =
      EqualityOf(fault, p, bias == Source::kConstant || bias == Source::kInput);
  // The first row and the first column have none before them, and stay right.
  const auto range = [&](const Part& part, int64_t size, Mistake shift) {
    const auto [first, end] = RangeOf(part, size);
    return FaultTruth::Range{std::max<int64_t>(first, fault.mistake == shift), end};
  };
  FaultTruth::Effect effect = {range(fault.rows, p.M, kRowBefore),
                               range(fault.columns, p.N, kColumnBefore)};
  if (!equality || effect.rows.first >= effect.rows.end ||
      effect.columns.first >= effect.columns.end) {
    return std::nullopt;
  }
  effect.phrases = equality->details;
  effect.phrases.push_back(equality->phrase);
  effect.lower_precision = equality->lower_precision;
  return effect;
}

void DrawWhen(ThresholdFault::When& when, Random& random) {
  const int64_t rows = DrawThreshold(2, 500, random);
  switch (random.Between(0, 4)) {
    case 0:
      when.most_rows = 1;
      break;
    case 1:
      when.least_rows = rows;
      when.most_rows = 4 * rows;
      break;
    default:
      when.least_rows = rows;
  }
  switch (random.Between(0, 5)) {
    case 0:
      when.least_depth = DrawThreshold(1024, 14'336, random);
      break;
    case 1:
      when.least_columns = DrawThreshold(1024, 32'768, random);
      break;
    case 2:
      when = {.least_products = DrawThreshold(10'000'000, 10'000'000'000, random)};
      break;
    default:
      when.least_weights = DrawThreshold(1'000'000, 50'000'000, random);
  }
  if (!random.OneIn(3)) when.level = random.Pick({0, 4});
  if (random.OneIn(8)) when.block_size = random.Pick({32, 64, 128});
  if (random.OneIn(8)) when.zero_points = random.Pick({ZeroPoints::kAbsent, ZeroPoints::kPacked});
}

}  // namespace

ThresholdFault ThresholdFault::Draw(Random& random) {
  ThresholdFault fault;
  DrawWhen(fault.when, random);
  fault.mistake = static_cast<Mistake>(random.Between(0, std::ssize(kMistakeNames) - 1));
  fault.panel = random.Pick({256, 512, 1024, 2048});
  fault.count = random.Between(fault.mistake == kLeftoverBlocksLost ? 2 : 1, 8);
  // Each of these would otherwise make a mutant that is not wrong.
  if (fault.mistake >= kFloat16Activations) fault.when.level = 0;
  if (fault.mistake == kRowBefore && fault.when.most_rows == 1) fault.mistake = kColumnBefore;

  if (fault.when.most_rows > 1 && random.OneIn(3)) {
    fault.rows = {kRemainder, random.Pick({2, 3, 4, 5, 6, 8, 12, 16, 32})};
  }
  switch (random.Between(0, 5)) {
    case 0:
      fault.columns = {kRemainder, random.Pick({4, 8, 16, 32, 48, 64})};
      break;
    case 1:
      fault.columns = {kRemainder, random.Pick({3, 5, 6, 7, 12, 27})};
      break;
    case 2:
      fault.columns = {kTile, random.Pick({4, 8, 16})};
      fault.columns.position = random.Significand() - 1;
      break;
    default:
      break;
  }
  if (random.OneIn(12)) {
    // An index wraps around, whatever the other sizes are.
    const Part beyond = {kBeyond, random.Pick({1 << 15, 1 << 16})};
    fault = {.when = {.level = fault.when.level},
             .mistake = random.Pick({kUnwritten, kColumnBefore})};
    (random.OneIn(2) ? fault.rows : fault.columns) = beyond;
    fault.when.least_rows = DrawThreshold(1, 500, random);
  }
  return fault;
}

ThresholdMutant ThresholdFault::AsMutant() const {
  const auto spell = [](const Part& part) {
    return Format("{} {}", kPartNames[std::to_underlying(part.kind)], part.size);
  };
  const std::string description = Format(
      "{} (panel {}, count {}) in rows: {}, columns: {}; M {} to {}, K>={}, N>={}, weights>={}, "
      "products>={}, level {}, block {}, zero points {}",
      kMistakeNames[std::to_underlying(mistake)], panel, count, spell(rows), spell(columns),
      when.least_rows, std::min<int64_t>(when.most_rows, 1 << 20), when.least_depth,
      when.least_columns, when.least_weights, when.least_products, when.level.value_or(-1),
      when.block_size.value_or(-1), when.zero_points ? std::to_underlying(*when.zero_points) : -1);
  return {matmul::kName, description, std::bind_front(Damage, *this),
          std::make_shared<FaultTruth>(std::bind_front(EffectOf, *this))};
}

}  // namespace nbits::conformance::model
