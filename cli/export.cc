#include <iostream>

#include "cli/commands.h"
#include "cli/progress.h"
#include "conformance/case/case_files.h"

namespace nbits::cli {

Result<int> Export(const ExportArguments& arguments) {
  const conformance::Suite suite = NBITS_TRY(conformance::Select(
      NBITS_TRY(arguments.suite.Load()), arguments.suite.filters, /*with_twins=*/true));
  Progress progress;
  NBITS_TRY(conformance::WriteSuite(suite, arguments.directory, [&](size_t done) {
    progress.Show(Format("{} of {} cases", done, suite.size()));
  }));
  progress.Clear();
  std::cout << Format("Wrote {} to {}\n", Counted(suite.size(), "case"), arguments.directory);
  return 0;
}

}  // namespace nbits::cli
