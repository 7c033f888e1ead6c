#include "conformance/diagnose/diagnosis.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "conformance/diagnose/explanation.h"

namespace nbits::conformance {
namespace {

// Returns the end of a message, where runtimes put the cause, without the paths and numbers that
// vary.
std::string Gist(const std::string& text) {
  std::string gist;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of(" \n", start), text.size());
    const std::string_view word = std::string_view(text).substr(start, end - start);
    const bool varies =
        std::ranges::any_of(word, [](unsigned char c) { return std::isdigit(c) || c == '/'; });
    if (!varies) gist += word;
  }
  constexpr size_t kLength = 48;
  return gist.substr(gist.size() - std::min(gist.size(), kLength));
}

// Groups the cases with a verdict other than `wrong`, and returns the largest group first.
std::vector<Group> GroupByMessage(const Casebook& book, Verdict verdict) {
  std::map<std::pair<bool, std::string>, CaseSet> by_key;
  for (size_t i = 0; i < book.report().results.size(); ++i) {
    const CaseResult& result = book.result(i);
    if (result.verdict != verdict) continue;
    const bool valid = result.entry.info.kind == CaseClass::kValid;
    const std::string key = verdict == Verdict::kAccepted ? result.entry.info.rule
                            : result.refused && !valid    ? ""
                                                          : Gist(result.message);
    by_key.try_emplace({valid, key}, book.None()).first->second.Add(i);
  }
  std::vector<Group> groups;
  groups.reserve(by_key.size());
  for (const auto& [key, cases] : by_key) groups.push_back({cases});
  std::ranges::stable_sort(groups, std::greater(), [](const Group& g) { return g.cases.size(); });
  return groups;
}

}  // namespace

std::string Finding::Commonality() const {
  if (traits.empty()) return "";
  return Format("{} {}; {}", cases.size() == 1 ? "it has" : Format("all {} have", cases.size()),
                Join(traits, ", "),
                passing_alike == 0   ? "no passing case does"
                : passing_alike == 1 ? "so does 1 passing case"
                                     : Format("so do {} passing cases", passing_alike));
}

std::vector<Finding> Diagnose(const Report& report, const Probing& probing) {
  if (report.Count(Verdict::kPass) == report.results.size()) return {};
  Casebook book(report, probing);
  std::vector<Finding> findings;
  for (const Verdict verdict : {Verdict::kWrong, Verdict::kAccepted, Verdict::kCrashed,
                                Verdict::kTimeout, Verdict::kUnsupported}) {
    const std::vector<Group> groups =
        verdict == Verdict::kWrong ? GroupWrongCases(book) : GroupByMessage(book, verdict);
    for (const Group& group : groups) {
      Finding& finding = findings.emplace_back(Explain(book, group, groups));
      if (verdict != Verdict::kAccepted) continue;
      finding.cause =
          "it does not enforce the rule " + book.result(finding.cases[0]).entry.info.rule;
    }
  }
  return findings;
}

}  // namespace nbits::conformance
