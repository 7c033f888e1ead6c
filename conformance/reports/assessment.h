// All that the reports say about one run.

#ifndef NBITS_CONFORMANCE_REPORTS_ASSESSMENT_H_
#define NBITS_CONFORMANCE_REPORTS_ASSESSMENT_H_

#include <string>
#include <vector>

#include "conformance/case/skipped_node.h"
#include "conformance/diagnose/diagnosis.h"
#include "conformance/run/known_failures.h"
#include "conformance/run/runner.h"

namespace nbits::conformance {

struct Assessment {
  // `label` names the suite. `whole` is the suite before any filter, in which every entry of `list`
  // must match a case. The runtime is probed only if it has a failure that is not in the list.
  Assessment(Report run, std::string label, KnownFailures list = {}, const Suite& whole = {},
             const Probing& probing = {});

  // Says whether the run ends well: some case passed, and every failure is a known one.
  bool AsExpected() const;
  // Counts the output elements of the cases whose outputs were compared.
  ElementCounts Elements() const;
  // Returns the suite's label, and which shard of it this is.
  std::string SuiteAndShard() const;

  Report report;
  std::string suite;
  std::vector<Finding> findings;  // In a sweep, each cause ends by naming the setting's values.
  KnownFailures known;
  std::vector<KnownFailure> unused;      // These entries of `known` match no case.
  std::vector<SkippedNode> skipped;      // An audit could not make cases of these nodes.
  std::vector<std::string> not_reached;  // See reach.h.
  std::string next_command;              // This command reaches further, if any does.
  std::string rerun;                     // This command repeats the run, without its filters.
};

// Returns the command that runs one case alone, from a run's `rerun`.
inline std::string RerunCommand(std::string_view rerun, std::string_view id) {
  return Format("{} --filter {}", rerun, id);
}

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_REPORTS_ASSESSMENT_H_
