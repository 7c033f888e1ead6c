// Finds the sizes from which a fault appears, by bisection on the runtime.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_THRESHOLDS_H_
#define NBITS_CONFORMANCE_DIAGNOSE_THRESHOLDS_H_

#include <span>
#include <vector>

#include "conformance/diagnose/claims.h"
#include "conformance/diagnose/experiment.h"

namespace nbits::conformance {

// Returns only thresholds that all of the fault's `cases` reach.
std::vector<Threshold> FindThresholds(Experiment& experiment,
                                      std::span<const Features* const> cases);

// Drops each threshold below which a later probe has failed after all.
void DropRefuted(std::vector<Threshold>& thresholds, const Experiment& experiment);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_THRESHOLDS_H_
