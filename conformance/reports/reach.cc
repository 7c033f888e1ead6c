#include "conformance/reports/reach.h"

#include <algorithm>
#include <ranges>

#include "conformance/operators/families.h"

namespace nbits::conformance {
namespace {

// Returns the values of the domain that the subset admits and no case has, as "bits=2,8". A run of
// numbers at the top becomes "block_size>4096".
std::vector<std::string> MissingValues(const Domain& domain, std::span<const Features* const> cases,
                                       const Subset& subset) {
  const std::string_view name = domain.feature->name;
  const auto reached = [&](const FeatureValue& value) {
    return std::ranges::any_of(cases, [&](const Features* features) {
      const FeatureValue* own = features->Find(name);
      return own && *own == value;
    });
  };
  std::vector<std::string> missing;
  size_t at_the_top = 0;
  std::string largest;
  std::vector<FeatureValue> values = domain.values;
  if (std::ranges::any_of(
          cases, [](const Features* f) { return f->Get(feature::kDialect).has_value(); })) {
    // The run of numbers at the top stays last.
    values.insert_range(values.begin(), domain.extended);
  }
  for (const FeatureValue& value : values) {
    if (!subset.Admits(name, value)) continue;
    if (reached(value)) {
      at_the_top = 0;
      largest = TextOf(value);
    } else {
      missing.push_back(TextOf(value));
      at_the_top += std::holds_alternative<int64_t>(value);
    }
  }
  constexpr size_t kLongRun = 4;
  const bool abridged = at_the_top >= kLongRun && !largest.empty();
  if (abridged) missing.resize(missing.size() - at_the_top);
  std::vector<std::string> phrases;
  if (missing.size() >= 2 * kLongRun)
    return {Format("{} other values of {}", missing.size() + (abridged ? at_the_top : 0), name)};
  if (!missing.empty()) phrases.push_back(Format("{}={}", name, Join(missing, ",")));
  if (abridged) phrases.push_back(Format("{}>{}", name, largest));
  return phrases;
}

std::string OfFamily(const Family& family, std::span<const Features* const> cases,
                     const Subset& subset) {
  if (cases.empty()) return std::string(family.schema.name);
  double most_weights = 0;
  int64_t most_rows = 0;
  for (const Features* features : cases) {
    double weights = 1;
    for (const NumberFeature* size : family.weight_sizes) {
      weights *= static_cast<double>(features->Get(*size).value_or(0));
    }
    most_weights = std::max(most_weights, weights);
    most_rows = std::max(most_rows, features->Get(family.rows).value_or(0));
  }
  std::vector<std::string> gaps;
  if (most_weights >= 1e6) {
    gaps.push_back(Format("over {:.0f} million weights", most_weights / 1e6));
  } else if (most_weights > 0) {
    gaps.push_back(Format("over {:.0f} weights", most_weights));
  }
  if (most_rows > 0) gaps.push_back(Format("{}>{}", family.rows.name, most_rows));
  for (const Domain& domain : family.features) {
    if (domain.feature->role == Role::kKernel || domain.feature->role == Role::kFormat) {
      gaps.append_range(MissingValues(domain, cases, subset));
    }
  }
  return Format("{} with {}", family.schema.name, Join(gaps, ", "));
}

}  // namespace

std::vector<std::string> NotReached(const Report& report, const Subset& subset) {
  std::vector<std::string> phrases;
  bool in_graphs = false;
  bool extended = false;
  for (const Family* family : Families()) {
    if (!subset.Admits(feature::kOperator, family->schema.name)) continue;
    std::vector<const Features*> compared;
    for (const CaseResult& result : report.results) {
      const CaseInfo& info = result.entry.info;
      const bool ran = result.verdict == Verdict::kWrong ||
                       (result.verdict == Verdict::kPass && !result.refused);
      if (!ran || result.elements.all == result.elements.not_judged ||
          info.op() != family->schema.name)
        continue;
      compared.push_back(&info.features);
      in_graphs = in_graphs || info.features.Get(feature::kGraph);
      extended = extended || info.dialect() != Dialect::kCore;
    }
    phrases.push_back(OfFamily(*family, compared, subset));
  }
  if (!in_graphs) phrases.emplace_back("nodes in graphs");
  if (!extended) phrases.emplace_back("the onnxruntime dialect");
  if (!subset.is_everything()) phrases.emplace_back("all that --only excludes");
  return phrases;
}

}  // namespace nbits::conformance
