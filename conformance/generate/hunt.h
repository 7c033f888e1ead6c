// Tries random cases, valid or corrupted, on a runtime, and shrinks each failure to a minimal case.

#ifndef NBITS_CONFORMANCE_GENERATE_HUNT_H_
#define NBITS_CONFORMANCE_GENERATE_HUNT_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "conformance/case/subset.h"
#include "conformance/run/runner.h"

namespace nbits::conformance {

struct HuntOptions {
  std::chrono::duration<double> budget{60};  // A shrink under way gets up to a minute more.
  int64_t most_cases = INT64_MAX;
  uint64_t seed = 0;
  Profile profile = Profile::kStrict;
  bool malformed = false;
  Dialect dialect = Dialect::kCore;  // With the wider one, half of the cases need it.
  Subset subset;                     // Every case is inside it, or is a corruption of one that is.
};

struct BrokenRule {
  std::string op;
  std::string rule;
  Verdict verdict;

  auto operator<=>(const BrokenRule&) const = default;
};

struct HuntCounts {
  int64_t tried = 0;
  int64_t unsupported = 0;
  int64_t failed = 0;
  int64_t earned = 0;  // These passes show something. See CaseResult::Earned.
  int64_t distinct = 0;
  std::map<BrokenRule, int64_t> by_rule;  // This counts the failures on corrupted cases.
};

// Gets the minimal case of a kind of failure, and a suite of it and any twin.
using HuntReport = std::function<Status(const CaseResult&, const Suite&)>;

// A wrong answer, a crash, a timeout or running a malformed case is a failure; a refusal is not.
// `progress` is called after every case.
Result<HuntCounts> Hunt(Runtime& runtime, const HuntOptions& options, const HuntReport& found,
                        const std::function<void(const HuntCounts&)>& progress = {});

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_HUNT_H_
