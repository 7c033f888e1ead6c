// The options that choose cases.

#ifndef NBITS_CLI_SUITE_CHOICE_H_
#define NBITS_CLI_SUITE_CHOICE_H_

#include <string>
#include <string_view>
#include <vector>

#include "conformance/case/subset.h"

namespace nbits::cli {

// Returns the names that --suite takes.
std::vector<std::string> SuiteNames();

// Reads the conditions of --only.
Result<conformance::Subset> ParseSubset(const std::vector<std::string>& conditions);

// At most one of `names`, `directory` and `ids` is given.
struct SuiteChoice {
  std::vector<std::string> names;
  std::string directory;
  std::vector<std::string> ids;
  std::vector<std::string> conditions;
  std::vector<std::string> filters;

  // Returns the cases before the filters are applied.
  Result<conformance::Suite> Load() const;

  // Returns the suites that are named, or else the default ones. There are none for a directory or
  // for ids.
  std::vector<std::string> Suites() const;
  std::string Label() const;

  // Returns the arguments that make this choice, without the filters.
  std::vector<std::string> Arguments() const;
};

}  // namespace nbits::cli

#endif  // NBITS_CLI_SUITE_CHOICE_H_
