// The wrong variants of GatherBlockQuantized's model kernel.

#ifndef NBITS_CONFORMANCE_OPERATORS_GATHER_MUTANTS_H_
#define NBITS_CONFORMANCE_OPERATORS_GATHER_MUTANTS_H_

#include <vector>

#include "conformance/generate/mutant.h"
#include "conformance/operators/gather/stages.h"

namespace nbits::conformance::model {

using GatherMutantList = MutantList<GatherStages>;

std::vector<Mutant> GatherMutants();

// These are among the above. They are wrong only on nodes of the onnxruntime dialect.
std::vector<Mutant> ExtendedGatherMutants();

}  // namespace nbits::conformance::model

#endif  // NBITS_CONFORMANCE_OPERATORS_GATHER_MUTANTS_H_
