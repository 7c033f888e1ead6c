#include "conformance/run/known_failures.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

namespace nbits::conformance {
namespace {

constexpr std::string_view kFormatLine = "format 1";

// Fewer failures than this are listed one by one.
constexpr size_t kLeastCasesForPattern = 4;

std::vector<std::string> Words(std::string_view text) {
  return absl::StrSplit(text, absl::ByAsciiWhitespace(), absl::SkipEmpty());
}

Result<KnownFailure> ParseEntry(const std::vector<std::string>& words) {
  if (words.size() < 2 || words.size() > 3 ||
      (words.size() == 3 && !absl::EqualsIgnoreCase(words[2], "varies"))) {
    return Fail("found '{}', expected 'ID-OR-PATTERN VERDICT [varies] [# REASON]'",
                OneLine(Join(words, " "), 100));
  }
  KnownFailure entry = {.pattern = words[0], .varies = words.size() == 3};
  for (const std::string_view name : absl::StrSplit(words[1], '|')) {
    const auto* known =
        std::ranges::find(kVerdictNames + 1, std::end(kVerdictNames), absl::AsciiStrToLower(name));
    if (known == std::end(kVerdictNames)) {
      return Fail("the verdict is '{}', expected one of {}", OneLine(name, 40),
                  Join(std::span(kVerdictNames).subspan(1), ", "));
    }
    entry.verdicts.push_back(static_cast<Verdict>(known - kVerdictNames));
  }
  return entry;
}

// The patterns that keep an id's operator and one or two of its other words.
std::set<std::string> Generalizations(const std::string& id) {
  const std::vector<std::string> words = absl::StrSplit(id, '-');
  std::set<std::string> patterns = {words[0] + "-*"};
  for (size_t i = 1; i + 1 < words.size(); ++i) {
    patterns.insert(Format("{}*-{}-*", words[0], words[i]));
    for (size_t j = i + 1; j + 1 < words.size(); ++j) {
      patterns.insert(
          Format("{}*-{}{}{}-*", words[0], words[i], j == i + 1 ? "-" : "-*-", words[j]));
    }
  }
  return patterns;
}

// Patterns and ids that cover `ids`, and that match only cases with this verdict.
std::vector<std::string> Cover(std::set<std::string> ids, Verdict verdict, const Report& report) {
  std::map<std::string, size_t> counts;
  for (const std::string& id : ids) {
    for (const std::string& pattern : Generalizations(id)) ++counts[pattern];
  }
  std::vector<std::pair<std::string, size_t>> candidates(counts.begin(), counts.end());
  std::ranges::stable_sort(candidates, std::greater(), [](const auto& candidate) {
    return std::pair(candidate.second, -std::ranges::count(candidate.first, '-'));
  });
  std::vector<std::string> cover;
  for (const auto& [pattern, count] : candidates) {
    if (count < kLeastCasesForPattern || ids.size() < kLeastCasesForPattern) break;
    const auto matches = [&](const std::string& id) { return Matches(pattern, id); };
    const auto contradicts = [&](const CaseResult& r) {
      return (r.verdict != verdict || r.varies) && matches(r.entry.info.id);
    };
    if (std::ranges::any_of(report.results, contradicts) ||
        std::cmp_less(std::ranges::count_if(ids, matches), kLeastCasesForPattern)) {
      continue;
    }
    cover.push_back(pattern);
    std::erase_if(ids, matches);
  }
  cover.append_range(ids);
  return cover;
}

std::string ReasonFor(const Finding& finding, const Report& report) {
  if (!finding.cause.empty()) return finding.cause;
  if (!finding.traits.empty()) return Join(finding.traits, ", ");
  const CaseResult& example = report.results[finding.cases[0]];
  if (example.refused && example.entry.info.kind != CaseClass::kValid)
    return "its twin does not pass";
  return OneLine(example.message, 100);
}

}  // namespace

bool KnownFailure::Allows(Verdict verdict) const {
  if (verdict == Verdict::kPass) return varies;
  return verdict == Verdict::kUnsupported || std::ranges::contains(verdicts, verdict);
}

std::string KnownFailure::Expectation() const {
  const auto names = verdicts | std::views::transform([](Verdict v) { return Name(v); });
  return Join(names, "|") + (varies ? " varies" : "");
}

Result<KnownFailures> KnownFailures::Parse(std::string_view text) {
  if (text.contains('\0')) return Fail("found NUL bytes, as UTF-16 has, expected text in UTF-8");
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  KnownFailures list;
  if (text.empty()) return list;
  list.lines_ = absl::StrSplit(text, text.contains('\n') ? '\n' : '\r');
  for (size_t i = 0; i < list.lines_.size(); ++i) {
    std::string& line = list.lines_[i];
    line.erase(line.find_last_not_of(" \t\r") + 1);
    const size_t comment = std::min(line.find('#'), line.size());
    const std::vector<std::string> words = Words(line.substr(0, comment));
    if (words.empty() || absl::EqualsIgnoreCase(Join(words, " "), kFormatLine)) continue;
    if (absl::EqualsIgnoreCase(words[0], "format")) {
      return Fail("line {}: found '{}', expected '{}'; a newer nbits may read it", i + 1,
                  OneLine(line, 40), kFormatLine);
    }
    KnownFailure entry = NBITS_TRY(Within(Format("line {}", i + 1), ParseEntry(words)));
    entry.reason = Join(Words(line.substr(std::min(comment + 1, line.size()))), " ");
    entry.line = i + 1;
    if (entry.pattern.find_first_of("*?[") != std::string::npos) {
      list.patterns_.push_back(entry);
    } else if (const auto [first, added] = list.ids_.emplace(entry.pattern, entry); !added) {
      return Fail("line {}: {} is on line {} too, expected it once", i + 1, OneLine(entry.pattern),
                  first->second.line);
    }
  }
  return list;
}

const KnownFailure* KnownFailures::Find(const std::string& id) const {
  if (const auto exact = ids_.find(id); exact != ids_.end()) return &exact->second;
  const auto first = std::ranges::find_if(
      patterns_, [&](const KnownFailure& e) { return Matches(e.pattern, id); });
  return first == patterns_.end() ? nullptr : &*first;
}

bool KnownFailures::Expects(const CaseResult& result) const {
  const KnownFailure* entry = Find(result.entry.info.id);
  return entry ? entry->Allows(result.verdict) : result.verdict == Verdict::kPass;
}

std::vector<KnownFailure> KnownFailures::Unused(const Suite& suite) const {
  std::set<const KnownFailure*> used;
  for (const Entry& entry : suite) used.insert(Find(entry.info.id));
  std::vector<KnownFailure> unused;
  const auto check = [&](const KnownFailure& entry) {
    if (!used.contains(&entry)) unused.push_back(entry);
  };
  std::ranges::for_each(ids_ | std::views::values, check);
  std::ranges::for_each(patterns_, check);
  std::ranges::sort(unused, {}, &KnownFailure::line);
  return unused;
}

std::string KnownFailures::Updated(const Report& report, std::span<const Finding> findings) const {
  Suite suite;
  std::set<size_t> stale;
  for (const CaseResult& result : report.results) {
    suite.push_back({{result.entry.info.id}});
    const KnownFailure* entry = Find(result.entry.info.id);
    if (entry && !entry->Allows(result.verdict)) stale.insert(entry->line);
  }
  for (const KnownFailure& entry : Unused(suite)) stale.insert(entry.line);

  std::string text = lines_.empty() ? Format("{}\n", kFormatLine) : "";
  for (size_t i = 0; i < lines_.size(); ++i) {
    if (!stale.contains(i + 1)) text += lines_[i] + "\n";
  }
  while (text.ends_with("\n\n")) text.pop_back();

  // Without a stale entry its cases may fall to a later pattern, which is then checked in turn.
  KnownFailures kept = *Parse(text);
  const auto misleads = [&](const CaseResult& r) {
    return kept.Find(r.entry.info.id) && !kept.Expects(r);
  };
  if (std::ranges::any_of(report.results, misleads)) return kept.Updated(report, findings);

  for (const Finding& finding : findings) {
    std::map<std::pair<bool, std::string>, std::set<std::string>> groups;
    for (const size_t i : finding.cases) {
      const CaseResult& result = report.results[i];
      if (kept.Expects(result)) continue;
      const KnownFailure* former = Find(result.entry.info.id);
      const bool has_reason = former && !former->reason.empty() && former->Allows(result.verdict);
      groups[{result.varies, has_reason ? former->reason : ReasonFor(finding, report)}].insert(
          result.entry.info.id);
    }
    if (!groups.empty()) text += "\n";
    for (const auto& [key, ids] : groups) {
      const auto& [varies, reason] = key;
      for (const std::string& pattern : Cover(ids, finding.verdict, report)) {
        const KnownFailure entry = {pattern, {finding.verdict}, varies};
        if (pattern.contains('*')) kept.patterns_.push_back(entry);
        text += Format("{} {}  # {}\n", pattern, entry.Expectation(), OneLine(reason));
      }
    }
  }
  return text;
}

}  // namespace nbits::conformance
