#include "conformance/reports/assessment.h"

#include <algorithm>
#include <map>
#include <utility>

namespace nbits::conformance {
namespace {

// Says under which values of a sweep the cases of a finding fail.
std::string SweptValues(const Finding& finding, const Report& report) {
  constexpr size_t kMostShown = 3;
  std::map<std::vector<std::string>, size_t> counts;
  for (const size_t i : finding.cases) ++counts[report.results[i].failed_with];
  counts.erase(std::vector<std::string>());  // These cases fail only because their twins do.
  std::vector<std::pair<std::vector<std::string>, size_t>> commonest(counts.begin(), counts.end());
  std::ranges::stable_sort(commonest, std::greater(), [](const auto& c) { return c.second; });
  std::vector<std::string> phrases;
  for (const auto& [failed_with, count] : commonest) {
    if (phrases.size() == kMostShown) break;
    const std::string phrase = report.sweep.Describe(failed_with);
    phrases.push_back(count == finding.cases.size()
                          ? "it " + phrase
                          : Format("in {} it {}", Counted(count, "case"), phrase));
  }
  return Join(phrases, "; ");
}

}  // namespace

Assessment::Assessment(Report run, std::string label, KnownFailures list, const Suite& whole,
                       const Probing& probing)
    : report(std::move(run)),
      suite(std::move(label)),
      known(std::move(list)),
      unused(known.Unused(whole)) {
  const auto is_known = [&](const CaseResult& result) { return known.Expects(result); };
  findings = Diagnose(report, std::ranges::all_of(report.results, is_known) ? Probing() : probing);
  for (Finding& finding : findings) {
    const std::string values = SweptValues(finding, report);
    if (!values.empty()) finding.cause += (finding.cause.empty() ? "" : "; ") + values;
  }
}

std::string Assessment::SuiteAndShard() const {
  return report.shard.count > 1 ? Format("{} ({})", suite, report.shard.ToString()) : suite;
}

bool Assessment::AsExpected() const {
  return report.HasEvidence() && unused.empty() &&
         std::ranges::all_of(report.results, [&](const CaseResult& r) { return known.Expects(r); });
}

ElementCounts Assessment::Elements() const {
  ElementCounts total;
  for (const CaseResult& result : report.results) {
    if (result.verdict != Verdict::kPass && result.verdict != Verdict::kWrong) continue;
    total.all += result.elements.all;
    total.not_judged += result.elements.not_judged;
  }
  return total;
}

}  // namespace nbits::conformance
