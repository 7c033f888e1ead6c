// Runs a suite on a runtime and gives each case a verdict.

#ifndef NBITS_CONFORMANCE_RUN_RUNNER_H_
#define NBITS_CONFORMANCE_RUN_RUNNER_H_

#include <functional>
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

struct CaseResult {
  Entry entry;
  Verdict verdict = Verdict::kPass;
  std::string message;
  std::optional<Mismatch> mismatch;
  bool varies = false;   // Repeated runs had different verdicts.
  bool refused = false;  // A pass by refusal stands only if the twin passes.
  ElementCounts elements;
  // Of a small wrong case, for the diagnosis: the outputs of each data set.
  std::vector<std::vector<Tensor>> outputs;
};

// The verdict on one case by itself, without regard to its twin. Leaves `entry.make` empty.
Result<CaseResult> Judge(const Case& c, Runtime& runtime);

// Makes the case and judges it under a profile. Of repeated runs, the first that fails counts.
Result<CaseResult> RunEntry(const Entry& entry, Runtime& runtime, Profile profile, int repeats = 1);

struct RunOptions {
  Profile profile = Profile::kStrict;
  int jobs = 1;
  int repeats = 1;
  // Of the selected cases, only every `shards`-th runs, from number `shard` on.
  int shard = 0;
  int shards = 1;
  // Called from any job, one call at a time.
  std::function<void(size_t done, size_t total, size_t failed)> progress;
};

struct Report {
  RuntimeInfo runtime;
  Profile profile = Profile::kStrict;
  std::vector<CaseResult> results;
  size_t left_out = 0;  // The runtime does not take this many of the chosen cases.

  size_t Count(Verdict verdict) const;
};

// Removes the cases that the runtime does not take, and returns how many. Fails if that is all.
Result<size_t> KeepTaken(Suite& suite, const RuntimeFactory& make_runtime);

// Runs the cases of `suite` that match `patterns`. Their twins run too, but are not reported.
Result<Report> RunSuite(const Suite& suite, const std::vector<std::string>& patterns,
                        const RuntimeFactory& make_runtime, const RunOptions& options);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_RUN_RUNNER_H_
