// Runs a case in this process, on a session with any back end.

#ifndef NBITS_CONFORMANCE_RUN_IN_PROCESS_H_
#define NBITS_CONFORMANCE_RUN_IN_PROCESS_H_

#include <vector>

#include "conformance/run/runtime.h"
#include "graph/backend.h"

namespace nbits::conformance {

// Runs the data sets in order on one session. An error of the session is a refusal, which has the
// rule that was broken, if any, and ends the run.
std::vector<Outcome> RunInProcess(const Case& c, graph::Backend& backend);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_RUN_IN_PROCESS_H_
