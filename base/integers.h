// Integer arithmetic that every layer needs.

#ifndef NBITS_BASE_INTEGERS_H_
#define NBITS_BASE_INTEGERS_H_

#include <cstdint>

namespace nbits {

// Returns ceil(a / b) for a >= 0 and b > 0, without the overflow of (a + b - 1) / b.
constexpr int64_t CeilDiv(int64_t a, int64_t b) { return a / b + (a % b != 0); }

// Returns the least multiple of `multiple` that is not below `a`.
constexpr int64_t RoundUp(int64_t a, int64_t multiple) { return CeilDiv(a, multiple) * multiple; }

}  // namespace nbits

#endif  // NBITS_BASE_INTEGERS_H_
