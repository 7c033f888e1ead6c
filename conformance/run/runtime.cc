#include "conformance/run/runtime.h"

#include <fstream>

namespace nbits::conformance {

std::string CpuName() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.starts_with("model name") && line.contains(": "))
      return line.substr(line.find(": ") + 2);
  }
  return "unknown";
}

std::string RuntimeInfo::ToString() const {
  std::vector<std::string> pairs;
  pairs.reserve(settings.size());
  for (const auto& [key, value] : settings) pairs.push_back(Format("{}={}", key, value));
  std::string text = name;
  if (!version.empty()) text += " " + version;
  if (!pairs.empty()) text += Format(" ({})", Join(pairs, ", "));
  return OneLine(text);
}

}  // namespace nbits::conformance
