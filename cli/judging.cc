#include "cli/judging.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <set>
#include <utility>

#include "base/interrupt.h"
#include "cli/environment.h"
#include "cli/progress.h"
#include "cli/reproducers.h"
#include "conformance/case/case_files.h"
#include "conformance/generate/plan.h"
#include "conformance/reports/html.h"
#include "conformance/reports/json_report.h"
#include "conformance/reports/junit.h"
#include "conformance/reports/reach.h"
#include "conformance/reports/terminal.h"

namespace nbits::cli {
namespace {

using conformance::Assessment;
using conformance::KnownFailures;

// These are the defaults for each Scale. Each job holds a case, and a runtime with threads and
// memory of its own.
struct Allowance {
  int most_jobs;
  double timeout_seconds;
};
constexpr Allowance kAllowances[] = {{8, 60}, {4, 300}, {1, 900}};

Result<int> Variable(const char* name, int least, int most) {
  const std::string_view text = std::getenv(name) ? std::getenv(name) : "";
  int value = -1;
  if (absl::SimpleAtoi(text, &value) && value >= least && value <= most) return value;
  return Fail("{} is '{}', expected a number from {} to {}", name, text, least, most);
}

// Bazel's protocol: two variables, and a file to show that they were heeded.
Status TakeShard(conformance::RunOptions& options) {
  if (!std::getenv("TEST_TOTAL_SHARDS")) return {};
  options.shard.count = NBITS_TRY(Variable("TEST_TOTAL_SHARDS", 1, 1 << 20));
  options.shard.index = NBITS_TRY(Variable("TEST_SHARD_INDEX", 0, options.shard.count - 1));
  const char* status = std::getenv("TEST_SHARD_STATUS_FILE");
  return status ? WriteFile(status, "") : Status();
}

Result<conformance::Sweep> ParseSweep(const Judging& judging) {
  if (judging.sweep.empty()) return conformance::Sweep();
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(judging.sweep, absl::MaxSplits('=', 1));
  conformance::Sweep sweep = {parts.first, absl::StrSplit(parts.second, ',')};
  for (std::string& value : sweep.values) absl::StripAsciiWhitespace(&value);
  const std::set<std::string> distinct(sweep.values.begin(), sweep.values.end());
  if (sweep.setting.empty() || distinct.contains("") || distinct.size() < sweep.values.size()) {
    return Fail("--sweep is '{}', expected a setting and different values, such as threads=1,3,27",
                judging.sweep);
  }
  if (NBITS_TRY(judging.runtime.ParsedOptions()).contains(sweep.setting)) {
    return Fail("{} is given to both --option and --sweep, expected one of them", sweep.setting);
  }
  return sweep;
}

Status CheckFiles(const Cases& cases, const Judging& judging) {
  Inputs inputs = cases.inputs;
  inputs.files.emplace_back(judging.runtime.kernel);
  inputs.directories.emplace_back(judging.runtime.outputs);
  std::vector<Path> outputs = {judging.json, judging.junit, judging.html};
  if (!judging.reproducers.empty())
    outputs.push_back(conformance::ManifestPath(judging.reproducers));
  (judging.update_known_failures ? outputs : inputs.files).emplace_back(judging.known_failures);
  return CheckOutputs(outputs, inputs);
}

Result<KnownFailures> ReadKnownFailures(const Judging& judging) {
  const std::string& path = judging.known_failures;
  if (path.empty() || (judging.update_known_failures && !Exists(path))) return KnownFailures();
  const MappedFile file = NBITS_TRY(MapFile(path));
  return Within(path, KnownFailures::Parse(file.text()));
}

Result<conformance::Report> RunCases(const Cases& cases, const Judging& judging) {
  const Allowance& allowance = kAllowances[std::to_underlying(cases.scale)];
  const int usual_jobs = std::min(optimized::AvailableThreads(), allowance.most_jobs);
  Progress progress;
  conformance::RunOptions options = {
      .groups = judging.groups,
      .profile = judging.profile,
      .jobs = judging.jobs > 0 ? judging.jobs : usual_jobs,
      .repeats = judging.repeats,
      .sweep = NBITS_TRY(ParseSweep(judging)),
      .progress = [&](size_t done, size_t total, size_t failed) {
        progress.Show(Format("{} of {} cases, {} failed", done, total, failed));
      }};
  NBITS_TRY(TakeShard(options));
  if (judging.update_known_failures && (options.shard.count > 1 || !cases.filters.empty() ||
                                        !judging.groups.empty() || !cases.choice.ids.empty())) {
    return Fail(
        "--update-known-failures is given with a filter, a group, an id or a shard, expected the "
        "whole "
        "suite");
  }
  const auto make = [&](const RuntimeChoice& choice) {
    return choice.Make(allowance.timeout_seconds);
  };
  const auto factory = [&] { return make(judging.runtime); };
  options.make_swept_runtime = [&](const std::string& value) {
    return make(judging.runtime.With(options.sweep.setting, value));
  };
  return conformance::RunSuite(cases.suite, cases.filters, factory, options);
}

Status UpdateKnownFailures(const Cases& cases, const std::string& path, Assessment& assessment) {
  const std::string text = assessment.known.Updated(assessment.report, assessment.findings);
  assessment.known = NBITS_TRY(KnownFailures::Parse(text));
  assessment.unused = assessment.known.Unused(cases.suite);
  return WriteFile(path, text);
}

// Probes go to a new runtime of the same choice. Outputs that were made elsewhere allow none.
Result<conformance::Probing> ProbingOf(const Cases& cases, const Judging& judging) {
  if (!judging.runtime.outputs.empty()) return conformance::Probing();
  const Allowance allowance = kAllowances[std::to_underlying(cases.scale)];
  const conformance::Sweep sweep = NBITS_TRY(ParseSweep(judging));
  const auto make = [=, choice = judging.runtime](const conformance::CaseResult& failure) {
    const std::vector<std::string>& values = failure.failed_with;
    return (values.empty() ? choice : choice.With(sweep.setting, values[0]))
        .Make(allowance.timeout_seconds);
  };
  return conformance::Probing{
      make, NBITS_TRY(ParseSubset(cases.choice.conditions)),
      judging.probe_seconds.value_or(cases.scale == Scale::kSmall ? 10 : 60)};
}

// Says in the assessment what the run did not reach, and which command would.
Status NoteReach(const Cases& cases, const Judging& judging, Assessment& assessment) {
  const SuiteChoice& choice = cases.choice;
  assessment.not_reached = NotReached(assessment.report, NBITS_TRY(ParseSubset(choice.conditions)));
  const bool whole =
      cases.filters.empty() && judging.groups.empty() && assessment.report.shard.count == 1;
  const std::vector<std::string> ran =
      whole && cases.command[0] == "check" ? choice.Suites() : std::vector<std::string>();
  std::vector<std::string> left(std::begin(conformance::kSuiteNames),
                                std::end(conformance::kSuiteNames));
  std::erase_if(left, [&](const std::string& name) { return std::ranges::contains(ran, name); });
  if (left.empty()) return {};
  assessment.not_reached.push_back(
      Format("the {} {}", left.size() == 1 ? "suite" : "suites", Join(left, ", ")));
  // An id does not say what else the runtime supports.
  if (!choice.ids.empty()) return {};
  // `large` takes 8 GB, so it is proposed only when nothing else is left.
  if (left.size() > 1) std::erase(left, "large");
  std::vector<std::string> next = {judging.runtime.outputs.empty() ? "check" : "export"};
  next.append_range(SuiteChoice{.names = left, .conditions = choice.conditions}.Arguments());
  if (judging.runtime.outputs.empty()) {
    next.append_range(judging.runtime.Arguments());
    next.append_range(ProfileArguments(judging.profile));
  } else {
    next.emplace_back("DIR");
  }
  assessment.next_command = CommandLine(next);
  return {};
}

Status WriteReports(const Assessment& assessment, const Judging& judging) {
  if (!judging.junit.empty()) NBITS_TRY(WriteFile(judging.junit, JUnitReport(assessment)));
  if (judging.json.empty() && judging.html.empty()) return {};
  const std::string json = JsonReport(assessment);
  if (!judging.json.empty()) NBITS_TRY(WriteFile(judging.json, json));
  if (judging.html.empty()) return {};
  const conformance::Scorecard card = NBITS_TRY(conformance::Scorecard::Parse(json));
  return WriteFile(judging.html, conformance::HtmlReport({&card, 1}));
}

// Saves the cases that the user has named one by one, or else the plainest new case of each finding
// that is no refusal.
Status WriteReproducers(const Cases& cases, const Judging& judging, const Assessment& assessment) {
  const conformance::Report& report = assessment.report;
  std::map<size_t, std::string> causes;
  std::vector<size_t> chosen;
  for (const conformance::Finding& finding : assessment.findings) {
    for (const size_t i : finding.cases) causes[i] = finding.cause;
    const auto first = std::ranges::find_if(
        finding.cases, [&](size_t i) { return !assessment.known.Expects(report.results[i]); });
    if (first != finding.cases.end() && finding.verdict != conformance::Verdict::kUnsupported)
      chosen.push_back(*first);
  }
  std::vector<size_t> named;
  for (size_t i = 0; i < report.results.size(); ++i) {
    const std::string& id = report.results[i].entry.info.id;
    if (std::ranges::contains(cases.filters, id) || std::ranges::contains(cases.choice.ids, id))
      named.push_back(i);
  }
  if (!named.empty()) chosen = named;

  std::cout << (chosen.empty() ? "No case needs a reproducer.\n" : "Reproducers:\n");
  for (const size_t i : chosen) {
    const conformance::CaseResult& result = report.results[i];
    Reproducers reproducers = {judging.reproducers, judging.runtime, judging.profile};
    if (!report.sweep.values.empty()) {
      const auto& values = result.failed_with.empty() ? report.sweep.values : result.failed_with;
      reproducers.runtime = judging.runtime.With(report.sweep.setting, values[0]);
    }
    const std::string usage =
        NBITS_TRY(reproducers.Save(result, cases.suite, report.runtime, causes[i]));
    std::cout << "  " << Printable(usage) << "\n";
  }
  return {};
}

}  // namespace

std::vector<std::string> ProfileArguments(conformance::Profile profile) {
  if (profile == conformance::Profile::kStrict) return {};
  return {"--profile", "relaxed"};
}

Result<int> Judge(const Cases& cases, const Judging& judging) {
  NBITS_TRY(CheckFiles(cases, judging));
  KnownFailures known = NBITS_TRY(ReadKnownFailures(judging));
  std::vector<conformance::CaseResult> failures;
  if (cases.earlier_failures) failures = NBITS_TRY(cases.earlier_failures());
  conformance::Report report = NBITS_TRY(RunCases(cases, judging));
  for (const conformance::CaseResult& failure : failures) {
    for (conformance::CaseResult& result : report.results) {
      if (result.verdict == conformance::Verdict::kPass &&
          result.entry.info.id == failure.entry.info.id)
        result = failure;
    }
  }
  Assessment assessment(std::move(report), cases.label, std::move(known), cases.suite,
                        NBITS_TRY(ProbingOf(cases, judging)));
  NBITS_TRY(CheckInterrupt());
  assessment.skipped = cases.skipped;
  // Ids are a few cases of their own, so a list may well name others.
  if (!cases.choice.ids.empty()) assessment.unused.clear();
  NBITS_TRY(NoteReach(cases, judging, assessment));
  const bool updating = judging.update_known_failures && assessment.report.HasEvidence();
  if (updating) NBITS_TRY(UpdateKnownFailures(cases, judging.known_failures, assessment));

  std::vector<std::string> rerun = cases.command;
  rerun.append_range(judging.runtime.Arguments());
  rerun.append_range(ProfileArguments(judging.profile));
  if (judging.repeats > 1) rerun.insert(rerun.end(), {"--repeat", std::to_string(judging.repeats)});
  if (!judging.sweep.empty()) rerun.insert(rerun.end(), {"--sweep", judging.sweep});
  assessment.rerun = CommandLine(rerun);
  std::cout << Summary(assessment, assessment.rerun);
  if (judging.update_known_failures && !updating) {
    std::cout << Format("{} was left as it is.\n", Printable(judging.known_failures));
  }
  std::cout.flush();
  NBITS_TRY(WriteReports(assessment, judging));
  if (!judging.reproducers.empty()) NBITS_TRY(WriteReproducers(cases, judging, assessment));
  return assessment.AsExpected() ? 0 : 1;
}

}  // namespace nbits::cli
