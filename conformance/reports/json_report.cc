#include "conformance/reports/json_report.h"

#include <cmath>
#include <utility>

#include "base/json.h"

namespace nbits::conformance {
namespace {

// JSON has no infinity or NaN.
Json Number(double value) { return std::isfinite(value) ? Json(value) : Json(Format("{}", value)); }

Json ToJson(const CaseResult& result, const KnownFailures& known, const Sweep& sweep) {
  const CaseInfo& info = result.entry.info;
  Json entry = {{"id", info.id},
                {"class", kCaseClassNames[std::to_underlying(info.kind)]},
                {"verdict", Name(result.verdict)},
                {"parameters", info.features.ToParameters()}};
  if (!result.message.empty()) entry["message"] = result.message;
  if (result.varies) entry["varies"] = true;
  if (!result.failed_with.empty()) {
    entry["failed_with"] = result.failed_with;
    entry["passed_with"] = sweep.PassedWith(result.failed_with);
  }
  if (const KnownFailure* listed = known.Find(info.id)) {
    entry["known"] = {{"as", listed->Expectation()},
                      {"reason", listed->reason},
                      {"holds", listed->Allows(result.verdict)}};
  }
  if (result.elements.not_judged > 0) entry["not_judged"] = result.elements.not_judged;
  if (result.mismatch && result.mismatch->element) {
    const Mismatch& m = *result.mismatch;
    entry["mismatch"] = {{"data_set", m.data_set},
                         {"output", m.output},
                         {"position", m.element->position},
                         {"got", Number(m.element->got)},
                         {"expected", Number(m.element->expected)},
                         {"tolerance", Number(m.element->tolerance.value_or(0))},
                         {"wrong_elements", m.wrong_elements},
                         {"map", m.map}};
  }
  return entry;
}

Json ToJson(const Finding& finding, const Report& report) {
  Json ids = Json::array();
  for (const size_t i : finding.cases) ids.push_back(report.results[i].entry.info.id);
  return {{"verdict", Name(finding.verdict)},
          {"cause", finding.cause},
          {"mutant", finding.mutant},
          {"traits", finding.traits},
          {"commonality", finding.Commonality()},
          {"passing_alike", finding.passing_alike},
          {"cases", ids}};
}

}  // namespace

std::string JsonReport(const Assessment& assessment) {
  const Report& report = assessment.report;
  const ElementCounts elements = assessment.Elements();
  Json json = {{"format", kReportFormat},
               {"runtime",
                {{"name", report.runtime.name},
                 {"version", report.runtime.version},
                 {"settings", report.runtime.settings}}},
               {"cpu", CpuName()},
               {"suite", assessment.suite},
               {"as_expected", assessment.AsExpected()},
               {"profile", kProfileNames[std::to_underlying(report.profile)]},
               {"counts", Json::object()},
               {"elements", {{"all", elements.all}, {"not_judged", elements.not_judged}}},
               {"not_reached", assessment.not_reached},
               {"findings", Json::array()},
               {"cases", Json::array()}};
  for (size_t i = 0; i < std::size(kVerdictNames); ++i) {
    json["counts"][kVerdictNames[i]] = report.Count(static_cast<Verdict>(i));
  }
  for (const Finding& finding : assessment.findings)
    json["findings"].push_back(ToJson(finding, report));
  for (const CaseResult& result : report.results)
    json["cases"].push_back(ToJson(result, assessment.known, report.sweep));
  for (const KnownFailure& entry : assessment.unused)
    json["unused_known_failures"].push_back(entry.pattern);
  if (report.shard.count > 1) {
    json["shard"] = {{"index", report.shard.index}, {"count", report.shard.count}};
  }
  if (!report.sweep.values.empty()) {
    json["sweep"] = {{"setting", report.sweep.setting}, {"values", report.sweep.values}};
  }
  if (!assessment.rerun.empty()) json["rerun"] = assessment.rerun;
  if (report.left_out > 0) json["left_out"] = report.left_out;
  for (const auto& [label, reason] : assessment.skipped) {
    json["skipped_nodes"].push_back({{"node", label}, {"reason", reason}});
  }
  return ToText(json);
}

}  // namespace nbits::conformance
