// Every text that nbits reads: an adapter's reply, a manifest, a known-failure list and a report.

#include "conformance/case/case_files.h"
#include "conformance/reports/html.h"
#include "conformance/run/adapter.h"
#include "conformance/run/known_failures.h"
#include "fuzz/target.h"

namespace nbits::fuzz {
namespace {

using conformance::Verdict;

// However it began, an updated list expects the run that it was updated to.
void Update(const conformance::KnownFailures& list) {
  conformance::Report report;
  for (const char* end : {"k1", "k2", "k3", "k4"})
    report.results.push_back({{{Format("matmul-f32-b4-{}", end)}}, Verdict::kWrong});
  report.results.push_back({{{"matmul-f32-b8-k1"}}, Verdict::kPass});
  const conformance::Finding finding = {.verdict = Verdict::kWrong, .cases = {0, 1, 2, 3}};
  const auto updated =
      Require(conformance::KnownFailures::Parse(list.Updated(report, {&finding, 1})));
  for (const conformance::CaseResult& result : report.results) Require(updated.Expects(result));
}

}  // namespace

void Try(Bytes input) {
  const std::string_view text = MappedFile{input}.text();
  conformance::RuntimeInfo info;
  if (conformance::ParseReply(text, info))
    Require(!info.ToString().contains('\x1b'), "an escape for the terminal");
  if (const auto cases = conformance::ParseManifest(text)) {
    for (const conformance::CaseInfo& c : *cases) Require(!c.id.contains('/'), c.id);
  }
  if (const auto list = conformance::KnownFailures::Parse(text)) Update(*list);
  if (const auto card = conformance::Scorecard::Parse(text)) {
    Require(!conformance::HtmlReport({&*card, 1}).contains("<script"), "markup from the report");
    Require(conformance::ScoreboardTable({&*card, 1}).size() >= 3);
  }
}

}  // namespace nbits::fuzz
