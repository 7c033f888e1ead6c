#include "conformance/generate/hunt.h"

#include <iostream>

#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/progress.h"
#include "cli/reproducers.h"
#include "cli/table.h"
#include "conformance/case/case_files.h"

namespace nbits::cli {
namespace {

std::string Account(const conformance::CaseResult& result) {
  const conformance::CaseInfo& info = result.entry.info;
  if (info.rule.empty() || result.message.contains(info.purpose)) return result.message;
  return Format("{} Then: {}", info.purpose, result.message);
}

std::string RuleTable(const conformance::HuntCounts& counts) {
  std::vector<std::vector<std::string>> table = {{"operator", "rule broken", "verdict", "cases"}};
  for (const auto& [broken, count] : counts.by_rule) {
    table.push_back(
        {broken.op, broken.rule, std::string(Name(broken.verdict)), std::to_string(count)});
  }
  return counts.by_rule.empty() ? "" : Layout(table) + "\n";
}

}  // namespace

Result<int> Hunt(const HuntArguments& arguments) {
  if (arguments.malformed && !arguments.runtime.kernel.empty()) {
    return Fail("--malformed is given with --kernel, but a function is given valid cases only");
  }
  NBITS_TRY(CheckWritable(conformance::ManifestPath(arguments.output)));
  const auto runtime = NBITS_TRY(arguments.runtime.Make());
  const Reproducers reproducers = {arguments.output, arguments.runtime, arguments.profile};
  Progress progress;
  const auto save = [&](const conformance::CaseResult& result,
                        const conformance::Suite& cases) -> Status {
    const std::string reproducer = NBITS_TRY(reproducers.Save(result, cases, runtime->info()));
    const std::string& id = result.entry.info.id;
    std::vector<std::string> rerun = {"check", "--cases", arguments.output, "--filter", id};
    rerun.append_range(arguments.runtime.Arguments());
    rerun.append_range(ProfileArguments(arguments.profile));
    progress.Clear();
    std::cout << Format("{}: {}\n  {}\n  {}\n  {}\n\n", Name(result.verdict),
                        (Path(arguments.output) / id).string(), OneLine(Account(result)),
                        CommandLine(rerun), reproducer)
              << std::flush;
    return {};
  };
  const auto tally = [](const conformance::HuntCounts& counts) {
    return Format("{} cases, {} unsupported, {} failed, {} minimal cases saved", counts.tried,
                  counts.unsupported, counts.failed, counts.distinct);
  };
  const conformance::HuntCounts counts = NBITS_TRY(conformance::Hunt(
      *runtime,
      {.budget = std::chrono::duration<double>(arguments.seconds),
       .seed = arguments.seed,
       .profile = arguments.profile,
       .malformed = arguments.malformed,
       .dialect = arguments.dialect,
       .subset = NBITS_TRY(ParseSubset(arguments.conditions))},
      save, [&](const conformance::HuntCounts& so_far) { progress.Show(tally(so_far)); }));
  progress.Clear();
  std::cout << RuleTable(counts)
            << Format("{}\nseed {}: {}\n", runtime->info().ToString(), arguments.seed,
                      tally(counts));
  std::vector<std::string> next = {"check"};
  next.append_range(
      SuiteChoice{.names = {"layers", "graphs"}, .conditions = arguments.conditions}.Arguments());
  next.append_range(arguments.runtime.Arguments());
  next.append_range(ProfileArguments(arguments.profile));
  std::cout << Format("Not reached: real sizes; nodes in graphs.\nTo go further: {}\n",
                      CommandLine(next));
  // A runtime that refuses all but empty cases has shown nothing.
  return counts.failed > 0 || counts.earned == 0 ? 1 : 0;
}

}  // namespace nbits::cli
