#include "optimized/cpu_quota.h"

#include <gtest/gtest.h>

#include <map>

#include "base/file.h"
#include "base/temporary_directory.h"

namespace nbits::optimized {
namespace {

constexpr const char* kVersion2 =
    "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

// This is Docker's layout, in which the container's own group is the top of each mount.
constexpr const char* kVersion1 =
    "31 22 0:27 /docker/a /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
    "32 22 0:28 /docker/a /sys/fs/cgroup/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
    "33 22 0:29 / /sys/fs/cgroup/unified ro - cgroup2 cgroup2 rw\n";

// `files` has paths below /sys/fs/cgroup.
std::optional<int> QuotaWith(const char* mounts, const char* groups,
                             const std::map<std::string, std::string>& files) {
  const TemporaryDirectory root = TemporaryDirectory::Create().value();
  EXPECT_TRUE(WriteFile(root.path() / "proc/self/mountinfo", mounts));
  EXPECT_TRUE(WriteFile(root.path() / "proc/self/cgroup", groups));
  for (const auto& [path, text] : files)
    EXPECT_TRUE(WriteFile(root.path() / "sys/fs/cgroup" / path, text));
  return CpuQuota(root.path());
}

TEST(CpuQuota, RoundsAVersion2QuotaUp) {
  EXPECT_EQ(QuotaWith(kVersion2, "0::/\n", {{"cpu.max", "200000 100000\n"}}), 2);
  EXPECT_EQ(QuotaWith(kVersion2, "0::/\n", {{"cpu.max", "125000 50000\n"}}), 3);
  EXPECT_EQ(QuotaWith(kVersion2, "0::/\n", {{"cpu.max", "1000 100000\n"}}), 1);
}

TEST(CpuQuota, IsTheTightestOfTheGroupAndThoseAboveIt) {
  EXPECT_EQ(QuotaWith(kVersion2, "0::/pods/a:b/c\n",
                      {{"pods/cpu.max", "800000 100000\n"},
                       {"pods/a:b/cpu.max", "300000 100000\n"},
                       {"pods/a:b/c/cpu.max", "max 100000\n"},
                       {"pods/other/cpu.max", "100000 100000\n"}}),
            3);
}

TEST(CpuQuota, ReadsVersion1FromTheCpuControllerAlone) {
  const auto with = [](const char* groups, const char* quota) {
    return QuotaWith(kVersion1, groups,
                     {{"cpu,cpuacct/cpu.cfs_quota_us", quota},
                      {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
                      {"cpuset/cpu.cfs_quota_us", "100000\n"},
                      {"cpuset/cpu.cfs_period_us", "100000\n"}});
  };
  EXPECT_EQ(with("5:cpuset:/x\n4:cpu,cpuacct:/docker/a\n0::/\n", "400000\n"), 4);
  EXPECT_EQ(with("4:cpu,cpuacct:/docker/a/inner\n", "400000\n"), 4);
  EXPECT_EQ(with("4:cpu,cpuacct:/docker/a\n", "-1\n"), std::nullopt);
  EXPECT_EQ(with("4:cpu,cpuacct:/docker/ab\n", "400000\n"), std::nullopt);
}

TEST(CpuQuota, FindsAMountWhosePathHasASpace) {
  EXPECT_EQ(QuotaWith("30 22 0:26 / /sys/fs/cgroup/a\\040b rw - cgroup2 none rw\n", "0::/\n",
                      {{"a b/cpu.max", "200000 100000\n"}}),
            2);
}

TEST(CpuQuota, IsAbsentWhereNoneCanBeRead) {
  for (const char* text : {"max 100000\n", "", "100000 0\n", "lots\n"})
    EXPECT_EQ(QuotaWith(kVersion2, "0::/\n", {{"cpu.max", text}}), std::nullopt) << text;
  for (const char* groups : {"", "0::x\n", "0::/../other\n"})
    EXPECT_EQ(QuotaWith(kVersion2, groups, {{"cpu.max", "1 1\n"}}), std::nullopt) << groups;
  EXPECT_EQ(QuotaWith("", "0::/\n", {}), std::nullopt);
}

}  // namespace
}  // namespace nbits::optimized
