// Runs a suite on a runtime and gives each case a verdict.

#ifndef NBITS_CONFORMANCE_RUN_RUNNER_H_
#define NBITS_CONFORMANCE_RUN_RUNNER_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "conformance/case/case.h"
#include "conformance/generate/oracle.h"
#include "conformance/run/runtime.h"

namespace nbits::conformance {

enum class Verdict { kPass, kWrong, kUnsupported, kAccepted, kCrashed, kTimeout };
inline constexpr std::string_view kVerdictNames[] = {"pass",     "wrong",   "unsupported",
                                                     "accepted", "crashed", "timeout"};
inline std::string_view Name(Verdict verdict) { return kVerdictNames[std::to_underlying(verdict)]; }
// Returns 0 for a pass, 1 for a refusal, and 2 for the other failures, which are all worse.
inline int Gravity(Verdict verdict) {
  return verdict == Verdict::kPass ? 0 : verdict == Verdict::kUnsupported ? 1 : 2;
}

struct CaseResult {
  Entry entry;
  Verdict verdict = Verdict::kPass;
  std::string message;
  std::optional<Mismatch> mismatch;
  bool varies = false;  // Repeated runs passed at some times and failed at others.
  // The runtime refused a case that it may refuse. That stands as a pass only if it passes the
  // case's twin (see CaseInfo::twin).
  bool refused = false;
  ElementCounts elements;
  // A small wrong case keeps the outputs of each of its data sets here, for the diagnosis.
  std::vector<std::vector<Tensor>> outputs;
  // In a sweep, the case failed under these values of the setting, and passed under the others.
  std::vector<std::string> failed_with;
  double seconds = 0;  // In a suite, making the case, running it and judging it took this long.

  // Says whether this is a pass by a refusal, or by at least one element that was judged.
  bool Earned() const;
};

// Gives the verdict on one case by itself, without regard to its twin. It leaves `entry.make`
// empty. A runtime that leaves a data set unanswered is an error, and gets no verdict.
Result<CaseResult> Judge(const Case& c, Runtime& runtime);

// Makes the case, with the tolerances of a profile.
Result<Case> MakeCase(const Entry& entry, Profile profile);

// Makes the case and judges it under a profile. Of repeated runs the first failure counts, except
// that a refusal never hides a worse one.
Result<CaseResult> RunEntry(const Entry& entry, Runtime& runtime, Profile profile, int repeats = 1);

// A sweep runs every case under each of several values of one setting of the runtime, such as its
// threads. A case fails if it fails under any of them.
struct Sweep {
  std::string setting;
  std::vector<std::string> values;  // There are none if the run is no sweep.

  // Returns the values that are not among `failed_with`.
  std::vector<std::string> PassedWith(const std::vector<std::string>& failed_with) const;
  // Returns a phrase such as "fails with threads=27,65 and passes with threads=1,3".
  std::string Describe(const std::vector<std::string>& failed_with) const;
};

// A shard is one of several runs that divide the chosen cases among them.
struct Shard {
  int index = 0;  // It takes every `count`-th case, from this one on.
  int count = 1;

  // Returns a phrase such as "shard 2 of 4", counted from 1, or nothing for a whole run.
  std::string ToString() const;
};

struct RunOptions {
  std::vector<std::string> groups;  // If any is named, only their cases run.
  Profile profile = Profile::kStrict;
  int jobs = 1;
  int repeats = 1;
  Shard shard;
  Sweep sweep;
  // In a sweep, this makes the runtime for one value. The runtime must report it in its settings.
  std::function<Result<std::unique_ptr<Runtime>>(const std::string& value)> make_swept_runtime;
  // Any job may call this, but only one at a time.
  std::function<void(size_t done, size_t total, size_t failed)> progress;
};

struct Report {
  RuntimeInfo runtime;
  Profile profile = Profile::kStrict;
  std::vector<CaseResult> results;
  size_t left_out = 0;  // The runtime does not take this many of the chosen cases.
  size_t chosen = 0;    // All shards together run this many cases.
  Shard shard;
  Sweep sweep;

  size_t Count(Verdict verdict) const;
  // Says whether the runtime has earned a pass on any case. Without one a run has shown nothing,
  // whatever failures were expected. A shard whose share is empty leaves that to the others.
  bool HasEvidence() const;
};

struct Chosen {
  Suite cases;
  size_t left_out = 0;  // The runtime does not take this many others.
};
// Returns the cases that match `patterns`, are in one of `groups` if any is named, and are taken by
// the runtime. Fails if it takes none.
Result<Chosen> Choose(const Suite& suite, const std::vector<std::string>& patterns,
                      const std::vector<std::string>& groups, const RuntimeFactory& make_runtime);

// Runs the cases of `suite` that match `patterns`. Their twins run too, but are not reported.
Result<Report> RunSuite(const Suite& suite, const std::vector<std::string>& patterns,
                        const RuntimeFactory& make_runtime, const RunOptions& options);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_RUN_RUNNER_H_
