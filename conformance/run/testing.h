// Helpers for the tests of this package and those below it.

#ifndef NBITS_CONFORMANCE_RUN_TESTING_H_
#define NBITS_CONFORMANCE_RUN_TESTING_H_

#include <string>
#include <vector>

#include "conformance/case/case_files.h"
#include "conformance/run/runner.h"
#include "schema/testing.h"

namespace nbits::conformance {

inline Suite Golden() { return Must(ReadSuite("testdata/golden")); }
inline Suite GoldenExtended() { return Must(ReadSuite("testdata/golden-extended")); }

// Returns a line "id: verdict: message" for each case that did not pass.
inline std::vector<std::string> Failures(const Report& report) {
  std::vector<std::string> failures;
  for (const CaseResult& r : report.results) {
    if (r.verdict == Verdict::kPass) continue;
    failures.push_back(Format("{}: {}: {}", r.entry.info.id, Name(r.verdict), r.message));
  }
  return failures;
}

// A runtime that is one function.
class Scripted final : public Runtime {
 public:
  using Script = std::function<Result<std::vector<Outcome>>(const Case&)>;
  explicit Scripted(Script script) : script_(std::move(script)) {}

  RuntimeInfo info() const override { return {"scripted"}; }
  Result<std::vector<Outcome>> Run(const Case& c) override { return script_(c); }

 private:
  Script script_;
};

inline Report RunScript(const Suite& suite, const Scripted::Script& script,
                        const std::vector<std::string>& patterns = {},
                        Profile profile = Profile::kStrict) {
  return Must(RunSuite(suite, patterns, [&] { return std::make_unique<Scripted>(script); },
                       {.profile = profile}));
}

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_RUN_TESTING_H_
