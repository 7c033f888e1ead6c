#include "optimized/cpu_quota.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <sstream>

#include "base/integers.h"

namespace nbits::optimized {
namespace {

// Version 1 has a hierarchy of groups for each set of controllers, and version 2 one for all.
enum class Version { k1, k2 };

bool ListsCpu(const std::string& controllers) {
  return ("," + controllers + ",").contains(",cpu,");
}

// Returns the path of this process's group within the hierarchy that controls the CPU.
std::optional<std::string> OwnGroup(const std::string& root, Version version) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                          std::getline(file, controllers, ':') &&
                                          std::getline(file, path);) {
    if (version == Version::k1 ? ListsCpu(controllers) : controllers.empty()) return path;
  }
  return std::nullopt;
}

// mountinfo writes a space or a backslash in a path as a backslash and three octal digits.
std::string Unescaped(std::string path) {
  for (size_t at = 0; (at = path.find('\\', at)) != std::string::npos && at + 3 < path.size();
       ++at) {
    const auto digit = [&](int i) { return path[at + i] - '0'; };
    path.replace(at, 4, 1, static_cast<char>(digit(1) * 64 + digit(2) * 8 + digit(3)));
  }
  return path;
}

// A mount shows the group `top`, and those below it, at `directory`.
struct Mount {
  Version version;
  std::string top;
  std::string directory;
};

// Reads a line of mountinfo. It returns nothing unless that mounts groups that can have a quota.
std::optional<Mount> ParseMount(const std::string& line) {
  std::istringstream fields(line);
  std::string skipped, top, directory, type, options;
  fields >> skipped >> skipped >> skipped >> top >> directory;
  while (fields >> skipped && skipped != "-") continue;
  fields >> type >> skipped >> options;
  if (type != "cgroup2" && (type != "cgroup" || !ListsCpu(options))) return std::nullopt;
  return Mount{type == "cgroup" ? Version::k1 : Version::k2, top == "/" ? "" : Unescaped(top),
               Unescaped(directory)};
}

// A group without a quota has "max" or -1 in its place.
std::optional<int> QuotaOf(const std::string& directory, Version version) {
  int64_t quota = 0;
  int64_t period = 0;
  if (version == Version::k1) {
    std::ifstream(directory + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(directory + "/cpu.cfs_period_us") >> period;
  } else {
    std::ifstream(directory + "/cpu.max") >> quota >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::min<int64_t>(CeilDiv(quota, period), std::numeric_limits<int>::max());
}

}  // namespace

std::optional<int> CpuQuota(const std::string& root) {
  std::optional<int> tightest;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const std::optional<Mount> mount = ParseMount(line);
    const std::optional<std::string> group = mount ? OwnGroup(root, mount->version) : std::nullopt;
    // A group outside the process's cgroup namespace starts with "/..", and no mount shows it.
    if (!group || group->starts_with("/..") || !(*group + "/").starts_with(mount->top + "/")) {
      continue;
    }
    const std::string top_directory = root + mount->directory;
    for (std::string below = group->substr(mount->top.size());; below.resize(below.rfind('/'))) {
      const std::optional<int> quota = QuotaOf(top_directory + below, mount->version);
      if (quota && (!tightest || quota < tightest)) tightest = quota;
      if (below.empty()) break;
    }
  }
  return tightest;
}

}  // namespace nbits::optimized
