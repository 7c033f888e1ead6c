// GatherBlockQuantized as its formula.

#ifndef NBITS_REFERENCE_GATHER_BLOCK_QUANTIZED_H_
#define NBITS_REFERENCE_GATHER_BLOCK_QUANTIZED_H_

#include <cstdint>
#include <optional>

#include "schema/gather_block_quantized.h"

namespace nbits::reference {

// Returns the slice that element `i` of the indices selects, or nothing if it is out of range.
std::optional<int64_t> SelectedSlice(const GatherProblem& problem, int64_t i);

// Each output is (code - zero_point) * scale, rounded once. An index out of range gives +0.
Status Run(const Checked<GatherProblem>& problem, MutableBytes output);

}  // namespace nbits::reference

#endif  // NBITS_REFERENCE_GATHER_BLOCK_QUANTIZED_H_
