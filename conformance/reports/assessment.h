// All that the reports say about one run.

#ifndef NBITS_CONFORMANCE_REPORTS_ASSESSMENT_H_
#define NBITS_CONFORMANCE_REPORTS_ASSESSMENT_H_

#include <string>
#include <utility>
#include <vector>

#include "conformance/diagnose/diagnosis.h"
#include "conformance/run/known_failures.h"
#include "conformance/run/runner.h"

namespace nbits::conformance {

struct Assessment {
  // `whole` is the suite before any filter, which every entry of `list` must match.
  Assessment(Report run, std::string label, KnownFailures list = {}, const Suite& whole = {})
      : report(std::move(run)),
        suite(std::move(label)),
        findings(Diagnose(report)),
        known(std::move(list)),
        unused(known.Unused(whole)) {}

  bool AsExpected() const;
  // Over the cases whose outputs were compared.
  ElementCounts Elements() const;

  Report report;
  std::string suite;
  std::vector<Finding> findings;
  KnownFailures known;
  std::vector<KnownFailure> unused;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_REPORTS_ASSESSMENT_H_
