// Puts further cases to a runtime that has failed. A probe is a case that the diagnosis makes from
// a failing one by changing one thing. Probes get no verdicts in any report.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_PROBER_H_
#define NBITS_CONFORMANCE_DIAGNOSE_PROBER_H_

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "conformance/diagnose/diagnosis.h"
#include "conformance/diagnose/examination.h"

namespace nbits::conformance {

// Makes the case, with the tolerances of the profile.
std::optional<Case> Remake(const Entry& entry, Profile profile);

// A case that takes more nanoseconds than this, as those of the suite `large` do, is not run again.
inline constexpr double kMostWorkToRerun = 1e10;

struct Trial {
  Entry entry;
  Verdict verdict;
  Examination examination;  // This is filled in if the verdict is kWrong.
  Outputs outputs;          // These are kept if they are wrong, and a mutant can be tried on them.
};

// Each method that runs a case returns nothing if the runtime cannot be asked, or time is up.
class Prober {
 public:
  Prober(const Probing& probing, Profile profile);

  // Returns the share of the time that is left, from 1 down to 0.
  double TimeLeft() const;
  const Subset& subset() const { return probing_.subset; }

  // Starts a new runtime, with the settings under which `failure` failed. Returns whether it could.
  bool Restart(const CaseResult& failure);
  // Does so only if the running one has other settings.
  bool Start(const CaseResult& failure);

  std::optional<Trial> Run(const Entry& entry);
  // Runs a case as well, but only once since the last start. The trial lasts until the next start.
  const Trial* Try(const Entry& entry);

 private:
  std::optional<std::vector<Outcome>> Ask(const Case& c);

  const Probing& probing_;
  const Profile profile_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool gave_up_ = false;
  std::unique_ptr<Runtime> runtime_;
  std::vector<std::string> failed_with_;
  std::map<std::string, std::optional<Trial>> tried_;
};

// Takes a failure that a new runtime passes, and looks among the cases just before it for one after
// which it fails again. Returns that case's id.
std::optional<std::string> FindEarlierCause(Prober& prober, const Report& report, size_t failure);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_PROBER_H_
