#include "conformance/reports/scorecard.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <functional>
#include <ranges>
#include <set>
#include <tuple>

#include "base/json.h"
#include "conformance/operators/families.h"
#include "conformance/reports/json_report.h"

namespace nbits::conformance {
namespace {

using enum Verdict;

// Returns the features that get rows: those that choose a kernel or a format.
const std::vector<std::string_view>& TabulatedFeatures() {
  static const std::vector<std::string_view> kNames = [] {
    std::vector<std::string_view> names;
    for (const Domain& domain : KnownFeatures()) {
      const auto& [name, role, words] = *domain.feature;
      if (name == feature::kOperator.name || std::ranges::contains(names, name)) continue;
      if (role == Role::kKernel || role == Role::kFormat) names.push_back(name);
    }
    return names;
  }();
  return kNames;
}

// Runtimes differ on each block size up to here, and treat all larger ones alike.
constexpr int kLargeBlock = 512;

Result<Verdict> ParseVerdict(const std::string& name) {
  const auto* known = std::ranges::find(kVerdictNames, name);
  if (known == std::end(kVerdictNames)) {
    return Fail("a verdict is '{}', expected one of {}", OneLine(name, 40),
                Join(kVerdictNames, ", "));
  }
  return static_cast<Verdict>(known - kVerdictNames);
}

double Number(const std::string& text) { return std::strtod(text.c_str(), nullptr); }

void Count(const Json& c, Verdict verdict, Scorecard& card) {
  const auto count = [&](Tally& tally) { ++tally.counts[std::to_underlying(verdict)]; };
  count(card.all);
  if (c.at("class") != "valid") return count(card.invalid);
  const Parameters parameters = c.value("parameters", Parameters());
  const auto parameter = [&](std::string_view name) {
    const auto found = parameters.find(std::string(name));
    return found == parameters.end() ? "" : found->second;
  };
  for (const std::string_view name : TabulatedFeatures()) {
    FeatureRow row = {parameter(feature::kOperator.name), std::string(name), parameter(name)};
    if (row.value.empty()) continue;
    if (row.value == feature::kScalesSource.Text(Source::kEmptySlot))
      row.value = feature::kScalesSource.Text(Source::kAbsent);
    if (name == feature::kBlockSize.name && Number(row.value) >= kLargeBlock)
      row.value = Format("{}+", kLargeBlock);
    count(card.features[row]);
    count(card.by_bits[{row, parameter(feature::kBits.name)}]);
  }
}

Result<Scorecard> Read(const Json& json) {
  if (json.at("format") != kReportFormat) {
    return Fail("the format is {}, expected {}; a newer nbits may read it",
                OneLine(json.at("format").dump(), 40), kReportFormat);
  }
  const Json& runtime = json.at("runtime");
  Scorecard card = {.runtime = {runtime.at("name"), runtime.at("version"), runtime.at("settings")},
                    .circumstances = Format(
                        "{}, {} profile, {}", json.at("suite").get<std::string>(),
                        json.at("profile").get<std::string>(), json.at("cpu").get<std::string>())};
  if (json.contains("shard")) {
    const Json& shard = json.at("shard");
    card.circumstances += Format(", shard {} of {}", shard.at("index").get<uint32_t>() + 1,
                                 shard.at("count").get<uint32_t>());
  }
  if (json.contains("skipped_nodes")) {
    card.circumstances +=
        Format(", {} not audited", Counted(json.at("skipped_nodes").size(), "node"));
  }
  std::map<std::string, const Json*> by_id;
  for (const Json& c : json.at("cases")) {
    Count(c, NBITS_TRY(ParseVerdict(c.at("verdict"))), card);
    by_id[c.at("id")] = &c;
  }
  for (const Json& finding : json.at("findings")) {
    Scorecard::Group group = {NBITS_TRY(ParseVerdict(finding.at("verdict"))), finding.at("cause"),
                              finding.at("commonality"), finding.at("cases")};
    if (group.ids.empty() || !by_id.contains(group.ids[0])) {
      return Fail("a finding does not begin with one of the cases, expected that it does");
    }
    const Json& example = *by_id[group.ids[0]];
    group.message = example.value("message", "");
    if (example.contains("mismatch")) group.map = example.at("mismatch").at("map");
    card.groups.push_back(std::move(group));
  }
  return card;
}

}  // namespace

size_t Tally::total() const { return std::ranges::fold_left(counts, size_t{0}, std::plus()); }

Verdict Tally::worst() const {
  for (const Verdict verdict : {kWrong, kCrashed, kTimeout, kAccepted, kUnsupported}) {
    if (counts[std::to_underlying(verdict)] > 0) return verdict;
  }
  return kPass;
}

std::string Tally::ToString() const {
  std::vector<std::string> parts;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) parts.push_back(Format("{} {}", counts[i], kVerdictNames[i]));
  }
  return parts.empty() ? "-" : Join(parts, ", ");
}

Result<Scorecard> Scorecard::Parse(std::string_view json_report) {
  const Json json = NBITS_TRY(ParseJson(json_report));
  return Reading("a report that --json wrote", [&] { return Read(json); });
}

// Some versions go on with a build number and a commit.
std::string Scorecard::Title() const {
  return OneLine(
      Format("{} {}", runtime.name, runtime.version.substr(0, runtime.version.find('-'))), 60);
}

std::vector<FeatureRow> FeaturesOf(std::span<const Scorecard> cards) {
  std::set<FeatureRow> all;
  for (const Scorecard& card : cards) all.insert_range(card.features | std::views::keys);
  std::vector<FeatureRow> features(all.begin(), all.end());
  std::ranges::stable_sort(features, {}, [](const FeatureRow& f) {
    const bool numeric = !f.value.empty() && std::isdigit(static_cast<unsigned char>(f.value[0]));
    return std::tuple(f.op.size(), f.op, std::ranges::find(TabulatedFeatures(), f.name),
                      numeric ? Number(f.value) : 0);
  });
  return features;
}

std::vector<std::vector<std::string>> ScoreboardTable(std::span<const Scorecard> cards) {
  std::vector<std::vector<std::string>> table;
  const auto add = [&](std::string label, const auto& cell) {
    auto& row = table.emplace_back(std::vector{std::move(label)});
    for (const Scorecard& card : cards) row.push_back(cell(card));
  };
  add("", [](const Scorecard& card) { return card.Title(); });
  add("all cases", [](const Scorecard& card) { return card.all.ToString(); });
  add("malformed and outside", [](const Scorecard& card) { return card.invalid.ToString(); });
  for (const FeatureRow& f : FeaturesOf(cards)) {
    add(Format("{} {}={}", f.op, f.name, f.value), [&](const Scorecard& card) {
      return card.features.contains(f) ? card.features.at(f).ToString() : "-";
    });
  }
  return table;
}

}  // namespace nbits::conformance
