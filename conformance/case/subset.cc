#include "conformance/case/subset.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace nbits::conformance {
namespace {

constexpr TypedFeature<std::string_view> kClass = {"class", Role::kForm};

// No case is that large, and the arithmetic on two such numbers cannot overflow.
constexpr int64_t kLargestMultiple = int64_t{1} << 30;
constexpr int64_t kLargestSize = int64_t{1} << 40;

// Returns the feature that `key` names, with the values that it has in any operator.
Result<Domain> FindDomain(std::string_view key, std::span<const Domain> known) {
  std::optional<Domain> merged;
  std::vector<std::string_view> names;
  for (const Domain& domain : known) {
    if (!std::ranges::contains(names, domain.feature->name)) names.push_back(domain.feature->name);
    if (!absl::EqualsIgnoreCase(domain.feature->name, key)) continue;
    if (!merged) merged = domain;
    for (const FeatureValue& value : domain.AllValues()) {
      if (!std::ranges::contains(merged->values, value)) merged->values.push_back(value);
    }
  }
  if (merged) return *std::move(merged);
  return Fail("found the key '{}', expected one of {}", key, Join(names, ", "));
}

Result<int64_t> ParseNumber(std::string_view text, int64_t least, int64_t most) {
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= least && number <= most) return number;
  return Fail("found '{}', expected a whole number from {} to {}", text, least, most);
}

Result<FeatureValue> ParseValue(std::string_view text, const Domain& domain) {
  if (domain.values.empty()) return NBITS_TRY(ParseNumber(text, 0, kLargestSize));
  std::vector<std::string> spellings;
  for (const FeatureValue& value : domain.values) {
    spellings.push_back(TextOf(value));
    if (absl::EqualsIgnoreCase(spellings.back(), absl::StripAsciiWhitespace(text))) return value;
  }
  return Fail("found the value '{}', expected one of {}", text, Join(spellings, ", "));
}

}  // namespace

Result<Subset> Subset::Parse(std::span<const std::string> conditions,
                             std::span<const Domain> known) {
  std::vector<Domain> domains(known.begin(), known.end());
  domains.emplace_back(kClass, std::vector(std::begin(kCaseClassNames), std::end(kCaseClassNames)));
  Subset subset;
  for (const std::string& condition : conditions) {
    NBITS_TRY(Within(Format("--only '{}'", condition), subset.Add(condition, domains)));
  }
  return subset;
}

Status Subset::Add(std::string_view condition, std::span<const Domain> known) {
  const auto unreadable = [] {
    return Fail(
        "expected KEY=VALUE[,VALUE...], KEY>=N, KEY<=N or KEY%N=0, in quotes for the shell");
  };
  const size_t sign = condition.find_first_of("=<>%!");
  if (sign == std::string_view::npos) return unreadable();
  const Domain domain =
      NBITS_TRY(FindDomain(absl::StripAsciiWhitespace(condition.substr(0, sign)), known));
  Limits& limits = limits_[std::string(domain.feature->name)];
  std::string_view rest = condition.substr(sign);
  if (absl::ConsumePrefix(&rest, "=")) {
    if (limits.listed) {
      return Fail("found a second list for {}, expected one list with commas between its values",
                  domain.feature->name);
    }
    limits.listed.emplace();
    for (const std::string_view text : absl::StrSplit(rest, ',')) {
      limits.listed->push_back(NBITS_TRY(ParseValue(text, domain)));
    }
    return {};
  }
  if (!domain.values.empty() && !std::holds_alternative<int64_t>(domain.values[0])) {
    return Fail("{0} is no number, expected {0}=VALUE[,VALUE...]", domain.feature->name);
  }
  if (absl::ConsumePrefix(&rest, ">=")) {
    limits.least = std::max(limits.least, NBITS_TRY(ParseNumber(rest, 0, kLargestSize)));
  } else if (absl::ConsumePrefix(&rest, "<=")) {
    limits.most = std::min(limits.most, NBITS_TRY(ParseNumber(rest, 0, INT64_MAX)));
  } else if (absl::ConsumePrefix(&rest, "%")) {
    const std::vector<std::string_view> sides = absl::StrSplit(rest, '=', absl::SkipEmpty());
    if (sides.size() != 2 || absl::StripAsciiWhitespace(sides[1]) != "0") return unreadable();
    limits.multiple =
        std::lcm(limits.multiple, NBITS_TRY(ParseNumber(sides[0], 1, kLargestMultiple)));
    if (limits.multiple > kLargestMultiple) {
      return Fail("the multiples come to {}, expected at most {}", limits.multiple,
                  kLargestMultiple);
    }
  } else {
    return unreadable();
  }
  return {};
}

bool Subset::Limits::Admit(const FeatureValue& value) const {
  if (listed && !std::ranges::contains(*listed, value)) return false;
  const auto* number = std::get_if<int64_t>(&value);
  return !number || (*number >= least && *number <= most && *number % multiple == 0);
}

bool Subset::Admits(CaseClass kind) const {
  return Admits(kClass, kCaseClassNames[std::to_underlying(kind)]);
}

bool Subset::Admits(const Features& features) const {
  return std::ranges::all_of(limits_, [&](const auto& named) {
    const FeatureValue* value = features.Find(named.first);
    return !value || named.second.Admit(*value);
  });
}

bool Subset::Admits(std::string_view feature, const FeatureValue& value) const {
  const auto found = limits_.find(feature);
  return found == limits_.end() || found->second.Admit(value);
}

int64_t Subset::Resize(const NumberFeature& feature, int64_t value, Random& random,
                       int64_t multiple) const {
  const auto found = limits_.find(feature.name);
  const Limits limits = found == limits_.end() ? Limits() : found->second;
  const auto fits = [&](int64_t size) { return limits.Admit(size) && size % multiple == 0; };
  if (fits(value) || multiple > kLargestMultiple) return value;
  if (limits.listed) {
    std::vector<int64_t> sizes;
    for (const FeatureValue& listed : *limits.listed) {
      const int64_t size = std::get<int64_t>(listed);
      if (size > 0 && fits(size)) sizes.push_back(size);
    }
    return sizes.empty() ? value : random.Pick(sizes);
  }
  // From here on, sizes are counted in steps of the multiple.
  constexpr int64_t kSpread = 8;
  const int64_t step = std::lcm(limits.multiple, multiple);
  const int64_t first = std::max<int64_t>(CeilDiv(limits.least, step), 1);
  const int64_t last = limits.most / step;
  if (first > last) return value;
  int64_t steps = CeilDiv(value, step);
  if (steps < first) steps = first + std::max<int64_t>(steps - 1, 0);
  if (steps > last) steps = last - (steps - last - 1) % std::min(last - first + 1, kSpread);
  return steps * step;
}

}  // namespace nbits::conformance
