// What `check` and `audit` share: running cases, and reporting on them.

#ifndef NBITS_CLI_JUDGING_H_
#define NBITS_CLI_JUDGING_H_

#include <string>
#include <vector>

#include "cli/runtime_choice.h"
#include "conformance/generate/oracle.h"

namespace nbits::cli {

std::vector<std::string> ProfileArguments(conformance::Profile profile);

struct Judging {
  RuntimeChoice runtime;
  conformance::Profile profile = conformance::Profile::kStrict;
  int jobs = 0;  // 0 chooses by the suite and the CPUs.
  int repeats = 1;
  std::string known_failures;
  bool update_known_failures = false;
  std::string json;
  std::string junit;
  std::string html;
};

struct Cases {
  conformance::Suite suite;
  std::vector<std::string> filters;
  std::string label;
  std::vector<std::string> command;  // The subcommand and the arguments that choose the suite.
  bool large = false;                // One case may take gigabytes, and minutes.
};

// Returns the exit status.
Result<int> Judge(const Cases& cases, const Judging& judging);

}  // namespace nbits::cli

#endif  // NBITS_CLI_JUDGING_H_
