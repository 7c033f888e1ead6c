#include "conformance/reports/junit.h"

#include <ranges>
#include <vector>

#include "conformance/reports/markup.h"

namespace nbits::conformance {
namespace {

struct TestCases {
  std::string xml;
  size_t tests = 0;
  size_t failures = 0;
  size_t skipped = 0;
  double total_seconds = 0;

  void Add(std::string_view group, std::string_view name, std::string_view content,
           double seconds = 0) {
    ++tests;
    total_seconds += seconds;
    xml += Format("<testcase time=\"{:.6f}\" classname=\"nbits.{}\" name=\"{}\">{}</testcase>\n",
                  seconds, Escaped(group), Escaped(name), content);
  }

  std::string Failure(std::string_view type, std::string_view message,
                      std::vector<std::string> details = {}) {
    ++failures;
    std::erase(details, "");
    return Format(R"(<failure type="{}" message="{}">{}</failure>)", type,
                  Escaped(OneLine(message, 2000)),
                  Join(details | std::views::transform(Escaped), "\n"));
  }

  std::string Skipped(std::string_view message) {
    ++skipped;
    return Format(R"(<skipped message="{}"/>)", Escaped(message));
  }
};

}  // namespace

std::string JUnitReport(const Assessment& assessment) {
  const Report& report = assessment.report;
  std::vector<std::string> diagnoses(report.results.size());
  for (const Finding& finding : assessment.findings) {
    const std::string diagnosis =
        finding.cause + (finding.cause.empty() ? "" : ". ") + finding.Commonality();
    for (const size_t i : finding.cases) diagnoses[i] = diagnosis;
  }
  TestCases cases;
  for (size_t i = 0; i < report.results.size(); ++i) {
    const CaseResult& result = report.results[i];
    const KnownFailure* listed = assessment.known.Find(result.entry.info.id);
    std::string content;
    if (!assessment.known.Expects(result)) {
      const std::string rerun =
          assessment.rerun.empty()
              ? ""
              : "To rerun: " + RerunCommand(assessment.rerun, result.entry.info.id);
      content = result.verdict == Verdict::kPass
                    ? cases.Failure("stale", "passes, but is listed as a known failure", {rerun})
                    : cases.Failure(Name(result.verdict), result.message, {diagnoses[i], rerun});
    } else if (result.verdict != Verdict::kPass) {
      content = cases.Skipped(Format("known to be {}: {}", listed->Expectation(), listed->reason));
    }
    cases.Add(result.entry.info.group.empty() ? "cases" : result.entry.info.group,
              result.entry.info.id, content, result.seconds);
  }
  for (const KnownFailure& entry : assessment.unused) {
    cases.Add("known-failures", entry.pattern, cases.Failure("stale", "matches no case"));
  }
  for (const auto& [label, reason] : assessment.skipped) {
    cases.Add("not-audited", label, cases.Skipped(reason));
  }
  if (!report.HasEvidence() && cases.failures == 0) {
    cases.Add("run", "evidence", cases.Failure("no-pass", "no case passed"));
  }
  return Format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
<testsuite name="nbits {}" tests="{}" failures="{}" errors="0" skipped="{}" time="{:.6f}">
<properties><property name="runtime" value="{}"/><property name="cpu" value="{}"/></properties>
{}</testsuite>
</testsuites>
)",
                Escaped(assessment.SuiteAndShard()), cases.tests, cases.failures, cases.skipped,
                cases.total_seconds, Escaped(report.runtime.ToString()), Escaped(CpuName()),
                cases.xml);
}

}  // namespace nbits::conformance
