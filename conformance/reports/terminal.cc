#include "conformance/reports/terminal.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace nbits::conformance {
namespace {

// So many findings are shown in full, and so many more on one line each.
constexpr size_t kInFull = 4;
constexpr size_t kInBrief = 10;
constexpr size_t kMostStaleEntries = 5;

std::string Heading(const Finding& finding, size_t cases) {
  return Format("{}, {}", Name(finding.verdict), Counted(cases, "case"));
}

std::string InFull(const Finding& finding, size_t cases, const CaseResult& example,
                   const KnownFailure* listed, std::string_view rerun) {
  std::string text = Heading(finding, cases);
  if (listed) text += Format(" (listed as {})", listed->Expectation());
  if (!finding.cause.empty()) text += ": " + Printable(finding.cause);
  if (!finding.traits.empty()) text += "\n  " + Printable(finding.Commonality());
  const std::string& id = example.entry.info.id;
  return text + Format("\n  {}: {}\n  {} --filter {}\n\n", id, OneLine(example.message), rerun, id);
}

std::string InBrief(const Finding& finding, size_t cases, const CaseResult& example) {
  std::string gist = Join(finding.traits, ", ");
  if (gist.empty()) gist = finding.cause;
  if (gist.empty()) gist = Format("{}: {}", example.entry.info.id, example.message);
  return Format("{}: {}\n", Heading(finding, cases), OneLine(gist, 160));
}

std::string Findings(const Assessment& a, std::string_view rerun) {
  std::string text;
  size_t shown = 0;
  size_t hidden = 0;
  for (const Finding& finding : a.findings) {
    std::vector<size_t> cases = finding.cases;
    std::erase_if(cases, [&](size_t i) { return a.known.Expects(a.report.results[i]); });
    if (cases.empty()) continue;
    const CaseResult& example = a.report.results[cases[0]];
    if (++shown <= kInFull) {
      text += InFull(finding, cases.size(), example, a.known.Find(example.entry.info.id), rerun);
    } else if (shown <= kInFull + kInBrief) {
      text += InBrief(finding, cases.size(), example);
    } else {
      hidden += cases.size();
    }
  }
  if (hidden > 0) text += Format("Other causes hold {} more. ", Counted(hidden, "case"));
  if (shown > kInFull) text += "--html and --json have every cause in full.\n\n";
  return text;
}

// For a case that was run alone.
std::string ErrorMap(const Report& report) {
  if (report.results.size() != 1 || !report.results[0].mismatch ||
      report.results[0].mismatch->map.empty())
    return "";
  return Format("Where the errors (#) lie, with the last axis across:\n  {}\n\n",
                Join(report.results[0].mismatch->map, "\n  "));
}

std::string StaleEntries(const Assessment& a) {
  std::vector<std::string> lines;
  for (const CaseResult& result : a.report.results) {
    if (result.verdict != Verdict::kPass || a.known.Expects(result)) continue;
    const KnownFailure& entry = *a.known.Find(result.entry.info.id);
    lines.push_back(Format("line {}: {} now passes", entry.line, result.entry.info.id));
  }
  for (const KnownFailure& entry : a.unused) {
    lines.push_back(Format("line {}: {} matches no case", entry.line, OneLine(entry.pattern)));
  }
  if (lines.empty()) return "";
  if (const size_t count = lines.size(); count > kMostStaleEntries) {
    lines.resize(kMostStaleEntries);
    lines.push_back(Format("and {} more", count - kMostStaleEntries));
  }
  return Format("The list of known failures is out of date:\n  {}\n\n", Join(lines, "\n  "));
}

}  // namespace

std::string Summary(const Assessment& assessment, std::string_view rerun) {
  const Report& report = assessment.report;
  std::vector<std::string> counts;
  for (size_t i = 0; i < std::size(kVerdictNames); ++i) {
    const size_t count = report.Count(static_cast<Verdict>(i));
    if (count > 0 || i <= 1) counts.push_back(Format("{} {}", count, kVerdictNames[i]));
  }
  std::string text = Findings(assessment, rerun) + ErrorMap(report) + StaleEntries(assessment);
  text += Format("{}\n{} of {}, {} profile: {}\n", report.runtime.ToString(),
                 Counted(report.results.size(), "case"), Printable(assessment.SuiteAndShard()),
                 kProfileNames[std::to_underlying(report.profile)], Join(counts, ", "));
  const size_t known = std::ranges::count_if(report.results, [&](const CaseResult& r) {
    return r.verdict != Verdict::kPass && assessment.known.Expects(r);
  });
  if (known > 0) {
    text += Format("Of the failures {} are known and {} new.\n", known,
                   report.results.size() - report.Count(Verdict::kPass) - known);
  }
  // A new wrong result is something shown, and explains the exit status by itself.
  const bool shows_a_fault = std::ranges::any_of(report.results, [&](const CaseResult& r) {
    return r.verdict == Verdict::kWrong && !assessment.known.Expects(r);
  });
  if (!report.HasEvidence() && !shows_a_fault) {
    text += report.Count(Verdict::kPass) == 0
                ? "No case earned a pass, so this run shows nothing.\n"
                : "No pass rests on an element that was judged, so this run shows nothing.\n";
  }
  if (!assessment.skipped.empty()) {
    text += Format("Not audited: {}.\n", Counted(assessment.skipped.size(), "node"));
  }
  if (report.left_out > 0) {
    text +=
        Format("Left out {} that no function is given: invalid, encoded or of another operator.\n",
               Counted(report.left_out, "case"));
  }
  if (const ElementCounts elements = assessment.Elements(); elements.not_judged > 0) {
    text += Format("{} of {} output elements were not judged: their bound is too wide.\n",
                   elements.not_judged, elements.all);
  }
  if (!assessment.not_reached.empty()) {
    text += Format("Not reached: {}.\n", Join(assessment.not_reached, "; "));
  }
  if (!assessment.next_command.empty())
    text += Format("To go further: {}\n", assessment.next_command);
  return text;
}

}  // namespace nbits::conformance
