// GatherBlockQuantized in SIMD, on any number of threads. The table is read in place, so there is
// nothing to prepare and no scratch.

#ifndef NBITS_OPTIMIZED_GATHER_BLOCK_QUANTIZED_H_
#define NBITS_OPTIMIZED_GATHER_BLOCK_QUANTIZED_H_

#include "optimized/context.h"
#include "schema/gather_block_quantized.h"

namespace nbits::optimized {

// Both refuse a format that they have no kernel for (see supported.h). The memory does not depend
// on the types, so for PeakMemory they may still be unknown.
Status Run(const Checked<GatherProblem>& problem, MutableBytes output, Context& context);
Result<Memory> PeakMemory(const GatherFormat& format);

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_GATHER_BLOCK_QUANTIZED_H_
