#include <iostream>

#include "cli/commands.h"
#include "conformance/reports/difference.h"

namespace nbits::cli {

Result<int> Diff(const DiffArguments& arguments) {
  const auto before = NBITS_TRY(conformance::Scorecard::Read(arguments.before));
  const auto after = NBITS_TRY(conformance::Scorecard::Read(arguments.after));
  const conformance::Difference difference = NBITS_TRY(Differ(before, after));
  std::cout << difference.text;
  return difference.any_worse ? 1 : 0;
}

}  // namespace nbits::cli
