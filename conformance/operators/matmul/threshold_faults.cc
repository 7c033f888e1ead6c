#include "conformance/operators/matmul/threshold_faults.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "conformance/generate/storage.h"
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
};

// Returns the mistake as terms to add to each element of row m.
std::vector<Change> ChangesOf(const ThresholdFault& fault, const MatMul& p, int64_t m) {
  std::vector<Change> changes;
  const auto change = [&](int64_t first, int64_t end, auto by, int64_t blocks_back = 0) {
    for (int64_t k = first; k < std::min(end, p.K); ++k) {
      const double amount = by(LoadActivation(p, m, k));
      if (amount != 0) changes.push_back({k, amount, k / p.block_size - blocks_back});
    }
  };
  const auto lose = [](float a) { return -a; };
  const int64_t second_panel = RoundUp(fault.panel, p.block_size);
  switch (fault.mistake) {
    case kEndOfPanelLost:
      if (p.K > fault.panel) change(fault.panel - fault.count, fault.panel, lose);
      break;
    case kLeftoverBlocksLost:
      change(p.blocks() / fault.count * fault.count * p.block_size, p.K, lose);
      break;
    case kStaleScale:
      change(second_panel, second_panel + p.block_size, [](float a) { return a; }, 1);
      [[fallthrough]];
    case kFirstBlockLost:
      change(second_panel, second_panel + p.block_size, lose);
      break;
    case kFloat16Activations:
      change(0, p.K, [](float a) { return Round(ElementType::kFloat16, a) - a; });
      break;
    case kBfloat16Activations:
      change(0, p.K, [](float a) { return Round(ElementType::kBfloat16, a) - a; });
      break;
    default:
      break;
  }
  return changes;
}

void Damage(const ThresholdFault& fault, const Node& call, const Tensor& right, int64_t limit,
            const Spoil& spoil) {
  const auto checked = *CheckMatMul(call);
  const MatMul p = {checked->weights, checked->M, checked->a, checked->bias};
  if (!Holds(fault.when, p)) return;
  const auto [first_row, end_row] = RangeOf(fault.rows, p.M);
  const auto [first_column, end_column] = RangeOf(fault.columns, p.N);
  if (first_column >= end_column) return;
  const auto y = [&](int64_t m, int64_t n) -> double {
    return ReadFloat(p.type, right.bytes, std::max<int64_t>(m, 0) * p.N + std::max<int64_t>(n, 0));
  };
  for (int64_t m = first_row; m < end_row && m - first_row < limit; ++m) {
    const std::vector<Change> changes = ChangesOf(fault, p, m);
    for (int64_t n = first_column; n < end_column && n - first_column < limit; ++n) {
      double value = fault.mistake == kUnwritten ? 0
                                                 : y(m - (fault.mistake == kRowBefore),
                                                     n - (fault.mistake == kColumnBefore));
      if (fault.mistake == kBiasInEachPanel) {
        value += LoadBias(p, n) * static_cast<double>(CeilDiv(p.K, fault.panel) - 1);
      }
      for (const auto& [k, by, scale_block] : changes) {
        const float code =
            static_cast<float>(LoadCode(p, n, k)) - LoadZeroPoint(p, n, k / p.block_size);
        value += by * code * LoadScale(p, n, scale_block);
      }
      if (!spoil(m * p.N + n, value)) return;
    }
  }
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
  return {matmul::kName, description, std::bind_front(Damage, *this)};
}

}  // namespace nbits::conformance::model
