// The inputs with which `nbits audit` tests a GatherBlockQuantized node on its own weights.

#ifndef NBITS_CONFORMANCE_OPERATORS_GATHER_PROBES_H_
#define NBITS_CONFORMANCE_OPERATORS_GATHER_PROBES_H_

#include "conformance/generate/family.h"

namespace nbits::conformance {

Result<Probes> GatherProbes(const Node& node);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_GATHER_PROBES_H_
