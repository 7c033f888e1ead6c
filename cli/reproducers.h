// Saves cases together with their reproducers, for `hunt` and for `--reproducers`.

#ifndef NBITS_CLI_REPRODUCERS_H_
#define NBITS_CLI_REPRODUCERS_H_

#include <string>
#include <string_view>

#include "cli/runtime_choice.h"
#include "conformance/run/runner.h"

namespace nbits::cli {

struct Reproducers {
  Path directory;
  RuntimeChoice runtime;
  conformance::Profile profile;

  // Writes the case of `result` and its twin, which are both in `suite`, and then the reproducer.
  // Returns a line that says how to use it.
  Result<std::string> Save(const conformance::CaseResult& result, const conformance::Suite& suite,
                           const conformance::RuntimeInfo& info, std::string_view cause = "") const;
};

}  // namespace nbits::cli

#endif  // NBITS_CLI_REPRODUCERS_H_
