// Lists of sizes, for crossing them in suites and for shrinking a failing case.

#ifndef NBITS_CONFORMANCE_GENERATE_SIZES_H_
#define NBITS_CONFORMANCE_GENERATE_SIZES_H_

#include <cstdint>
#include <vector>

#include "schema/shape.h"

namespace nbits::conformance {

// Returns 2^first, ..., 2^last.
std::vector<int64_t> PowersOfTwo(int first, int last);

// Returns the least number from `n` on that has no factor below 11, and so leaves a remainder under
// any usual tile or split.
int64_t Indivisible(int64_t n);

// These return smaller values to try in place of a size or a shape, the boldest step first.
std::vector<int64_t> SmallerSizes(int64_t size, int64_t least);
std::vector<Dims> SmallerShapes(const Dims& dims);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_SIZES_H_
