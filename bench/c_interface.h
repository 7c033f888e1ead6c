// Our kernels behind nbits.h, so that what the C interface adds to their time can be shown.

#ifndef NBITS_BENCH_C_INTERFACE_H_
#define NBITS_BENCH_C_INTERFACE_H_

#include <memory>
#include <string>
#include <string_view>

#include "conformance/run/runtime.h"

namespace nbits::bench {

// `--runtime` knows it by this name.
inline constexpr std::string_view kCInterface = "nbits-c";

// The runtime takes the cases of workloads, and no others.
Result<std::unique_ptr<conformance::TimedRuntime>> StartCInterface(int threads,
                                                                   const std::string& isa);

}  // namespace nbits::bench

#endif  // NBITS_BENCH_C_INTERFACE_H_
