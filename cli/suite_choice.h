// The options that choose cases.

#ifndef NBITS_CLI_SUITE_CHOICE_H_
#define NBITS_CLI_SUITE_CHOICE_H_

#include <string>
#include <vector>

#include "conformance/case/case.h"

namespace nbits::cli {

struct SuiteChoice {
  std::string name = "golden";
  std::string directory;  // In place of the name.
  std::vector<std::string> filters;

  // Unfiltered.
  Result<conformance::Suite> Load() const;
  const std::string& Label() const { return directory.empty() ? name : directory; }

  // The arguments that make this choice, without the filters.
  std::vector<std::string> Arguments() const;
};

}  // namespace nbits::cli

#endif  // NBITS_CLI_SUITE_CHOICE_H_
