#include "cli/reproducers.h"

#include <algorithm>

#include "cli/environment.h"
#include "conformance/case/case_files.h"
#include "conformance/reports/reproducer.h"

namespace nbits::cli {

Result<std::string> Reproducers::Save(const conformance::CaseResult& result,
                                      const conformance::Suite& suite,
                                      const conformance::RuntimeInfo& info,
                                      std::string_view cause) const {
  const std::string& id = result.entry.info.id;
  const conformance::Suite cases = NBITS_TRY(Select(suite, {id}, /*with_twins=*/true));
  NBITS_TRY(WriteSuite(cases, directory));
  const auto entry = std::ranges::find(cases, id, [](const auto& e) { return e.info.id; });
  const conformance::Reproducer reproducer = {info, profile, NBITS_TRY(runtime.MakeDriver())};
  NBITS_TRY(reproducer.Write(result, NBITS_TRY(entry->make()), cause, directory / id));
  if (!reproducer.driver) {
    return Format("{} (no script can call this runtime)",
                  ShellWord(directory / id / conformance::kBugReportName));
  }
  return Format("{} {}", ShellWord(runtime.Python()),
                ShellWord(directory / id / conformance::kReproducerName));
}

}  // namespace nbits::cli
