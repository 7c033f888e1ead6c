#include "cli/suite_choice.h"

#include "cli/environment.h"
#include "conformance/case/case_files.h"
#include "conformance/cases/suites.h"

namespace nbits::cli {

Result<conformance::Suite> SuiteChoice::Load() const {
  if (!directory.empty()) return conformance::ReadSuite(directory);
  if (name == "full") return conformance::FullSuite();
  if (name == "large") return conformance::LargeSuite();
  return FindResource("testdata/golden").and_then(conformance::ReadSuite);
}

std::vector<std::string> SuiteChoice::Arguments() const {
  if (!directory.empty()) return {"--cases", directory};
  if (name != SuiteChoice().name) return {"--suite", name};
  return {};
}

}  // namespace nbits::cli
