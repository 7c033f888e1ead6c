// The list of cases that a runtime is known to fail. docs/known-failures.md has the format.

#ifndef NBITS_CONFORMANCE_RUN_KNOWN_FAILURES_H_
#define NBITS_CONFORMANCE_RUN_KNOWN_FAILURES_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/diagnose/diagnosis.h"
#include "conformance/run/runner.h"

namespace nbits::conformance {

// One line of the list.
struct KnownFailure {
  std::string pattern;  // This is an id, or a shell pattern of ids.
  std::vector<Verdict> verdicts;
  bool varies = false;  // The cases may also pass.
  std::string reason;
  size_t line = 0;  // Lines are counted from 1.

  // A refusal is milder than any other failure, and so is always allowed.
  bool Allows(Verdict verdict) const;
  // Returns the verdicts as the list spells them, such as "wrong|crashed varies".
  std::string Expectation() const;
};

class KnownFailures {
 public:
  static Result<KnownFailures> Parse(std::string_view text);

  // Returns the entry with this very id, or else the first pattern that matches it, or else null.
  const KnownFailure* Find(const std::string& id) const;

  // Says whether the case passes and is not listed, or has a verdict that its entry allows.
  bool Expects(const CaseResult& result) const;

  // Returns the entries that Find gives for no case of the suite.
  std::vector<KnownFailure> Unused(const Suite& suite) const;

  // Returns the text of a list that expects exactly the report of a whole suite. It keeps the
  // comments and every entry that still holds, and the reason of one that does not.
  std::string Updated(const Report& report, std::span<const Finding> findings) const;

 private:
  std::vector<std::string> lines_;
  std::map<std::string, KnownFailure> ids_;
  std::vector<KnownFailure> patterns_;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_RUN_KNOWN_FAILURES_H_
