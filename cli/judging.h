// What `check` and `audit` share: running cases, and reporting on them.

#ifndef NBITS_CLI_JUDGING_H_
#define NBITS_CLI_JUDGING_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/outputs.h"
#include "cli/runtime_choice.h"
#include "cli/suite_choice.h"
#include "conformance/case/skipped_node.h"
#include "conformance/generate/oracle.h"
#include "conformance/run/runner.h"

namespace nbits::cli {

// Returns the arguments that choose this profile.
std::vector<std::string> ProfileArguments(conformance::Profile profile);

// These are the options that say how cases are run and reported.
struct Judging {
  RuntimeChoice runtime;
  std::vector<std::string> groups;
  conformance::Profile profile = conformance::Profile::kStrict;
  int jobs = 0;  // With 0, the suite and the number of CPUs decide.
  int repeats = 1;
  std::string sweep;                    // This is KEY=VALUE,VALUE..., or empty.
  std::optional<double> probe_seconds;  // Without it, the suite decides.
  std::string known_failures;
  bool update_known_failures = false;
  std::string json;
  std::string junit;
  std::string html;
  std::string reproducers;  // This is a directory.
};

// This says how much the largest case of a run may take.
enum class Scale {
  kSmall,
  kLayers,  // It may take hundreds of megabytes, and a slow kernel a minute.
  kLarge,   // It may take gigabytes, and minutes.
};

// These are the cases to judge, and where they come from.
struct Cases {
  conformance::Suite suite;
  std::vector<std::string> filters;
  std::string label;
  std::vector<std::string> command;  // This subcommand and these arguments choose the suite.
  Scale scale = Scale::kSmall;
  Inputs inputs;  // No report may replace one of these.
  std::vector<conformance::SkippedNode> skipped;
  SuiteChoice choice;  // For an audit, this names no suite.
  // If this is set, it is called before the cases run. A failure that it returns takes the place of
  // a pass of the case with the same id.
  std::function<Result<std::vector<conformance::CaseResult>>()> earlier_failures;
};

// Runs the cases, prints the summary, writes the reports and returns the exit status.
Result<int> Judge(const Cases& cases, const Judging& judging);

}  // namespace nbits::cli

#endif  // NBITS_CLI_JUDGING_H_
