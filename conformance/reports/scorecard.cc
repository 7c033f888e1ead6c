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
  card.all.Add(verdict);
  if (c.at("class") != "valid") return card.invalid.Add(verdict);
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
    card.features[row].Add(verdict);
    card.by_bits[{row, parameter(feature::kBits.name)}].Add(verdict);
  }
}

Status ReadCase(const Json& c, Scorecard& card) {
  const std::string id = c.at("id");
  Scorecard::Row row = {NBITS_TRY(ParseVerdict(c.at("verdict"))), c.value("message", "")};
  if (c.contains("mismatch")) row.map = c.at("mismatch").at("map");
  if (c.contains("known")) {
    row.known = c.at("known").at("holds");
    row.reason = c.at("known").at("reason");
    if (!row.known && row.verdict == kPass) card.stale.push_back(id + " now passes");
  }
  Count(c, row.verdict, card);
  if (card.cases.emplace(id, std::move(row)).second) return {};
  return Fail("the case {} is listed twice, expected once", OneLine(id));
}

// Each failure must be in exactly one group, or a page or a comparison would leave it out.
Status ReadGroups(const Json& findings, Scorecard& card) {
  std::set<std::string> left;
  for (const auto& [id, row] : card.cases) {
    if (row.verdict != kPass) left.insert(id);
  }
  for (const Json& finding : findings) {
    const Scorecard::Group& group = card.groups.emplace_back(
        Scorecard::Group{NBITS_TRY(ParseVerdict(finding.at("verdict"))), finding.at("cause"),
                         finding.at("commonality"), finding.at("cases")});
    if (group.ids.empty()) return Fail("a finding has no cases, expected at least one");
    for (const std::string& id : group.ids) {
      if (left.erase(id) == 0)
        return Fail("a finding has {}, expected a failure that no other has", OneLine(id));
    }
  }
  if (left.empty()) return {};
  return Fail("the failure {} is in no finding, expected it in one", OneLine(*left.begin()));
}

Result<Scorecard> ReadCard(const Json& json) {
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
  card.rerun = json.value("rerun", "");
  card.as_expected = json.value("as_expected", false);
  card.not_reached = json.value("not_reached", std::vector<std::string>());
  for (const Json& c : json.at("cases")) NBITS_TRY(ReadCase(c, card));
  for (const std::string& pattern : json.value("unused_known_failures", std::vector<std::string>()))
    card.stale.push_back(pattern + " matches no case");
  NBITS_TRY(ReadGroups(json.at("findings"), card));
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
  return Reading("a report that --json wrote", [&] { return ReadCard(json); });
}

Result<Scorecard> Scorecard::Read(const Path& path) {
  const MappedFile file = NBITS_TRY(MapFile(path));
  return Within(path.string(), Parse(file.text()));
}

// Some versions go on with a build number and a commit.
std::string Scorecard::Title() const {
  std::string title =
      Format("{} {}", runtime.name, runtime.version.substr(0, runtime.version.find('-')));
  // These settings tell one runtime on several devices apart.
  for (const char* key : {"provider", "device", "machine"}) {
    const auto setting = runtime.settings.find(key);
    if (setting == runtime.settings.end() || setting->second.starts_with("CPU")) continue;
    title += " " + setting->second.substr(0, setting->second.find("ExecutionProvider"));
  }
  return OneLine(title, 60);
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
