// The CPU time that a container grants. A quota leaves all of the host's CPUs in a process's
// affinity mask, and stops the process for the rest of each period once its time is spent.

#ifndef NBITS_OPTIMIZED_CPU_QUOTA_H_
#define NBITS_OPTIMIZED_CPU_QUOTA_H_

#include <optional>
#include <string>

namespace nbits::optimized {

// Returns the tightest quota on this process's control group (cgroup) and on the groups above it,
// in CPUs, rounded up. Both versions of cgroups count. It returns nothing if there is no quota, or
// none that can be read. `root` goes before every path, so that a test can supply the files.
std::optional<int> CpuQuota(const std::string& root = "");

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_CPU_QUOTA_H_
