#include <algorithm>

#include "cli/commands.h"

namespace nbits::cli {

Result<int> Check(const CheckArguments& arguments) {
  const SuiteChoice& choice = arguments.suite;
  Cases cases = {NBITS_TRY(choice.Load()),
                 choice.filters,
                 choice.Label(),
                 {"check"},
                 std::ranges::contains(choice.Suites(), "large")};
  cases.inputs.directories = {choice.directory};
  cases.command.append_range(choice.Arguments());
  return Judge(cases, arguments.judging);
}

}  // namespace nbits::cli
