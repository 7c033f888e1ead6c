// The cases of GatherBlockQuantized in each generated suite.

#ifndef NBITS_CONFORMANCE_OPERATORS_GATHER_SUITES_H_
#define NBITS_CONFORMANCE_OPERATORS_GATHER_SUITES_H_

#include "conformance/generate/plan.h"

namespace nbits::conformance {

void PlanGather(SuiteName suite, Plan& plan);

// These parts have files of their own.
void PlanGatherRefusals(Plan& plan);
void PlanGatherExtended(Plan& plan);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_GATHER_SUITES_H_
