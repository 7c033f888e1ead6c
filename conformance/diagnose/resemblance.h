// Says whether the wrong outputs of one case are those of a mutant.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_RESEMBLANCE_H_
#define NBITS_CONFORMANCE_DIAGNOSE_RESEMBLANCE_H_

#include "conformance/diagnose/examination.h"
#include "conformance/generate/mutant.h"

namespace nbits::conformance {

// Returns whether there are outputs, and all are what the case expects.
bool Agrees(const Outputs& outputs, const Case& c);

// Returns whether the outputs would have been right, had the mutant been the reference.
bool BehavesLike(const model::Mutant& mutant, const Outputs& outputs, Case c);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_RESEMBLANCE_H_
