#include <algorithm>

#include "cli/commands.h"

namespace nbits::cli {
namespace {

Scale ScaleOf(const SuiteChoice& choice) {
  if (std::ranges::contains(choice.Suites(), "large")) return Scale::kLarge;
  const bool layers = std::ranges::contains(choice.Suites(), "layers") || !choice.ids.empty();
  return layers ? Scale::kLayers : Scale::kSmall;
}

}  // namespace

Result<int> Check(const CheckArguments& arguments) {
  const SuiteChoice& choice = arguments.suite;
  Cases cases = {
      NBITS_TRY(choice.Load()), choice.filters, choice.Label(), {"check"}, ScaleOf(choice)};
  cases.command.append_range(choice.Arguments());
  cases.inputs.directories = {choice.directory};
  cases.choice = choice;
  return Judge(cases, arguments.judging);
}

}  // namespace nbits::cli
