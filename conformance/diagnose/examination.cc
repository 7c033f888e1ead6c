#include "conformance/diagnose/examination.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "conformance/diagnose/sample.h"
#include "conformance/operators/families.h"
#include "judge/compare.h"
#include "reference/floating.h"

namespace nbits::conformance {
namespace {

// A family is asked to explain at most so many elements of a case.
constexpr size_t kElements = 32;
// The size of a row's values is taken from its first so many.
constexpr int64_t kColumnsOfAMean = 256;
// An element that is exactly zero or NaN gives this much evidence.
constexpr double kEvidenceOfAnExactValue = 12;

// This is one output of one data set, as rows and columns.
class Grid {
 public:
  Grid(const Tensor& got, const Expectation& expected)
      : got_(got),
        right_(expected.output.tensor),
        tolerance_(expected.tolerance),
        columns_(got.dims.empty() ? 1 : got.dims.back()),
        rows_(got.size() / columns_),
        roundings_(2 * reference::FloatFormat::Of(got.type).unit_roundoff()) {}

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }

  std::vector<int64_t> WrongColumns(int64_t row) const {
    const size_t length = columns_ * FloatBytes(got_.type);
    std::vector<int64_t> wrong;
    if (std::ranges::equal(got_.bytes.subspan(row * length, length),
                           right_.bytes.subspan(row * length, length))) {
      return wrong;
    }
    for (int64_t column = 0, i = row * columns_; column < columns_; ++column, ++i) {
      if (!judge::IsRight(Load(got_, i), Load(right_, i), Tolerance(i))) wrong.push_back(column);
    }
    return wrong;
  }

  WrongElement At(int64_t row, int64_t column) const {
    const int64_t i = row * columns_ + column;
    const double got = Load(got_, i);
    const double right = Load(right_, i);
    return {row, column, got, right,
            Tolerance(i).value_or(0) + roundings_ * (std::abs(got) + std::abs(right))};
  }

  double RootMeanSquare(int64_t row) const {
    const int64_t count = std::min(columns_, kColumnsOfAMean);
    double squares = 0;
    for (int64_t column = 0; column < count; ++column) {
      const double right = Load(right_, row * columns_ + column);
      if (std::isfinite(right)) squares += right * right;
    }
    return std::sqrt(squares / static_cast<double>(count));
  }

 private:
  static double Load(const Tensor& t, int64_t i) {
    return t.type == ElementType::kFloat ? LoadElement<float>(t.bytes, i)
                                         : reference::LoadFloat(t.type, t.bytes, i);
  }
  std::optional<double> Tolerance(int64_t i) const {
    return tolerance_ ? std::optional(LoadElement<double>(tolerance_->bytes, i)) : std::nullopt;
  }

  const Tensor& got_;
  const Tensor& right_;
  const std::optional<Tensor>& tolerance_;
  int64_t columns_;
  int64_t rows_;
  double roundings_;  // Storing the two values may have moved each by this share of itself.
};

// This is an equality that needs no knowledge of the operator. It returns the evidence that an
// element gives for it, or nothing if the element contradicts it.
struct PlainEquality {
  std::string_view phrase;
  std::optional<double> (*test)(const Grid& grid, const WrongElement& element);
};

template <int kDown, int kAcross>
std::optional<double> IsNeighbours(const Grid& grid, const WrongElement& element) {
  const int64_t row = element.row + kDown;
  const int64_t column = element.column + kAcross;
  if (row < 0 || row == grid.rows() || column < 0 || column == grid.columns()) return std::nullopt;
  const WrongElement neighbour = grid.At(row, column);
  WrongElement moved = element;
  moved.slack = neighbour.slack;
  if (!moved.Equals(neighbour.expected)) return std::nullopt;
  return moved.Evidence();
}

constexpr PlainEquality kPlainEqualities[] = {
    {phrase::kZero,
     [](const Grid&, const WrongElement& e) {
       return e.got == 0 ? std::optional(kEvidenceOfAnExactValue) : std::nullopt;
     }},
    {phrase::kNan,
     [](const Grid&, const WrongElement& e) {
       return std::isnan(e.got) ? std::optional(kEvidenceOfAnExactValue) : std::nullopt;
     }},
    {phrase::kRowBefore, IsNeighbours<-1, 0>},
    {phrase::kRowAfter, IsNeighbours<1, 0>},
    {phrase::kColumnBefore, IsNeighbours<0, -1>},
    {phrase::kColumnAfter, IsNeighbours<0, 1>},
};

// This is a sample of the wrong elements of one row.
struct WrongRow {
  size_t data_set;
  size_t output;
  std::vector<WrongElement> elements;
};

// For each size of an axis, this marks the indices that have a wrong element.
using Marks = std::map<int64_t, std::vector<bool>>;

std::vector<bool>& MarksOf(Marks& marks, int64_t size) {
  return marks.try_emplace(size, size).first->second;
}

std::vector<Extent> ExtentsOf(const Marks& marks) {
  std::vector<Extent> extents;
  for (const auto& [size, wrong] : marks) {
    Extent extent = {size, size, 0, 0};
    for (int64_t i = 0; i < size; ++i) {
      if (wrong[i]) extent = {size, std::min(extent.first, i), i, extent.wrong + 1};
    }
    extents.push_back(extent);
  }
  return extents;
}

class Examiner {
 public:
  Examiner(const Case& c, const Outputs& outputs) : case_(c), outputs_(outputs) {}

  Examination Run() {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const std::vector<Expectation>& expected = case_.data_sets[i].expected;
      if (outputs_[i].size() != expected.size()) return {.wrong = true};
      for (size_t j = 0; j < expected.size(); ++j) {
        const Tensor& got = outputs_[i][j];
        const Tensor& right = expected[j].output.tensor;
        if (got.type != right.type || got.dims != right.dims) return {.wrong = true};
        if (!IsFloating(got.type)) {
          if (!std::ranges::equal(got.bytes, right.bytes)) return {.wrong = true};
        } else if (got.size() > 0 && !std::ranges::equal(got.bytes, right.bytes)) {
          Scan(Grid(got, expected[j]), i, j);
        }
      }
    }
    result_.wrong = result_.wrong_elements > 0;
    result_.complete = outputs_.size() == case_.data_sets.size();
    if (sampled_.empty()) return result_;
    std::ranges::sort(relative_errors_);
    result_.relative_error = relative_errors_[relative_errors_.size() / 2];
    if (!HasOnlyIndependentNodes(case_.model)) return result_;
    // The calls borrow from these nodes.
    std::vector<std::vector<CaseNode>> nodes;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      Result<std::vector<CaseNode>> of_run =
          NodesOf(case_.model, case_.data_sets[i], i == 0 ? std::span<const CaseNode>() : nodes[0]);
      if (!of_run) return result_;
      nodes.push_back(*std::move(of_run));
    }
    result_.telling = true;
    result_.rows = ExtentsOf(rows_);
    result_.columns = ExtentsOf(columns_);
    for (size_t i = 0; i < plain_.size(); ++i) {
      if (!plain_[i]) continue;
      result_.equalities.push_back({std::string(kPlainEqualities[i].phrase), {}, *plain_[i]});
    }
    if (all_finite_) AskFamily(nodes);
    return result_;
  }

 private:
  void Scan(const Grid& grid, size_t data_set, size_t output) {
    for (int64_t row = 0; row < grid.rows(); ++row) {
      const std::vector<int64_t> wrong = grid.WrongColumns(row);
      if (wrong.empty()) continue;
      result_.wrong_elements += std::ssize(wrong);
      MarksOf(rows_, grid.rows())[row] = true;
      std::vector<bool>& columns = MarksOf(columns_, grid.columns());
      for (const int64_t column : wrong) columns[column] = true;

      WrongRow sample = {data_set, output};
      for (const int64_t column : Sample(wrong, kElements)) {
        const WrongElement element = grid.At(row, column);
        if (!std::isfinite(element.expected)) continue;
        // Test data repeats rows and columns, and a repeat is no further evidence.
        const bool is_new =
            seen_.emplace(element.expected, std::isnan(element.got) ? 0 : element.got).second;
        for (size_t i = 0; i < plain_.size(); ++i) {
          if (!plain_[i]) continue;
          const std::optional<double> evidence = kPlainEqualities[i].test(grid, element);
          plain_[i] = evidence.transform([&](double more) { return *plain_[i] + is_new * more; });
        }
        all_finite_ = all_finite_ && std::isfinite(element.got);
        if (is_new) sample.elements.push_back(element);
      }
      if (sample.elements.empty()) continue;
      const WrongElement& typical = sample.elements[sample.elements.size() / 2];
      const double relative = std::abs(typical.got - typical.expected) / grid.RootMeanSquare(row);
      relative_errors_.push_back(std::isnan(relative) ? INFINITY : relative);
      sampled_.push_back(std::move(sample));
    }
  }

  // Rows differ in which terms they have, so the sample takes from as many as it can.
  void AskFamily(const std::vector<std::vector<CaseNode>>& nodes) {
    const size_t output = sampled_[0].output;
    const Family* family = FindFamily(nodes[0][output].op_type);
    if (!family || !family->equalities) return;
    std::erase_if(sampled_, [&](const WrongRow& row) { return row.output != output; });
    const std::vector<WrongRow> rows = Sample(sampled_, kElements);
    std::vector<WrongCall> calls;
    calls.reserve(rows.size());
    for (const WrongRow& row : rows) {
      calls.push_back({nodes[row.data_set][output].node,
                       Sample(row.elements, CeilDiv(kElements, rows.size()))});
    }
    result_.equalities.append_range(family->equalities(calls));
  }

  const Case& case_;
  const Outputs& outputs_;
  Examination result_;
  Marks rows_;
  Marks columns_;
  std::set<std::pair<double, double>> seen_;
  std::vector<WrongRow> sampled_;
  std::vector<double> relative_errors_;
  bool all_finite_ = true;
  // This has the evidence for each of kPlainEqualities, until an element contradicts it.
  std::vector<std::optional<double>> plain_ =
      std::vector<std::optional<double>>(std::size(kPlainEqualities), 0.0);
};

}  // namespace

const Equality* Examination::Find(std::string_view phrase) const {
  const auto found = std::ranges::find(equalities, phrase, &Equality::phrase);
  return found == equalities.end() ? nullptr : &*found;
}

Examination Examine(const Case& c, const Outputs& outputs) { return Examiner(c, outputs).Run(); }

bool IsVague(std::string_view phrase) { return phrase == phrase::kZero || phrase == phrase::kNan; }

std::optional<CommonEquality> PrevailingEquality(std::span<const Examination* const> examinations) {
  struct Tally {
    CommonEquality common;
    double evidence = 0;
    bool has_details = false;
  };
  std::map<std::string_view, Tally> tallies;
  for (const Examination* examination : examinations) {
    for (const Equality& equality : examination->equalities) {
      Tally& tally = tallies[equality.phrase];
      tally.common.phrase = equality.phrase;
      tally.common.lower_precision = equality.lower_precision;
      ++tally.common.cases;
      tally.evidence += equality.evidence;
      if (equality.details.empty()) continue;
      if (!std::exchange(tally.has_details, true)) tally.common.details = equality.details;
      std::erase_if(tally.common.details, [&](const std::string& detail) {
        return !std::ranges::contains(equality.details, detail);
      });
    }
  }
  std::vector<const Tally*> believed;
  for (const auto& [phrase, tally] : tallies) {
    if (tally.evidence >= kLeastEvidence && 2 * tally.common.cases > examinations.size()) {
      believed.push_back(&tally);
    }
  }
  // Elements that are zero also lack all of their terms, but the former is the plainer thing to
  // say.
  const auto rank = [](const Tally* t) {
    return std::pair(t->common.cases, IsVague(t->common.phrase));
  };
  std::ranges::sort(believed, std::greater(), rank);
  if (believed.empty() || (believed.size() > 1 && rank(believed[0]) == rank(believed[1]))) {
    return std::nullopt;
  }
  return believed[0]->common;
}

}  // namespace nbits::conformance
