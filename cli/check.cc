#include <algorithm>
#include <iostream>

#include "cli/commands.h"
#include "conformance/run/runner.h"

namespace nbits::cli {
namespace {

Scale ScaleOf(const SuiteChoice& choice) {
  if (std::ranges::contains(choice.Suites(), "large")) return Scale::kLarge;
  const bool layers = std::ranges::contains(choice.Suites(), "layers") || !choice.ids.empty();
  return layers ? Scale::kLayers : Scale::kSmall;
}

Result<int> List(const Cases& cases, const Judging& judging) {
  const conformance::Chosen chosen = NBITS_TRY(conformance::Choose(
      cases.suite, cases.filters, judging.groups, [&] { return judging.runtime.Make(); }));
  for (const conformance::Entry& entry : chosen.cases) {
    std::cout << entry.info.id << " " << Printable(entry.info.group) << "\n";
  }
  return 0;
}

}  // namespace

Result<int> Check(const CheckArguments& arguments) {
  const SuiteChoice& choice = arguments.suite;
  Cases cases = {
      NBITS_TRY(choice.Load()), choice.filters, choice.Label(), {"check"}, ScaleOf(choice)};
  cases.command.append_range(choice.Arguments());
  cases.inputs.directories = {choice.directory};
  cases.choice = choice;
  return arguments.list ? List(cases, arguments.judging) : Judge(cases, arguments.judging);
}

}  // namespace nbits::cli
