// Lets an operator's tests state which combinations its suites cross.

#ifndef NBITS_CONFORMANCE_QUALITY_TESTING_H_
#define NBITS_CONFORMANCE_QUALITY_TESTING_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "conformance/generate/suites.h"
#include "conformance/quality/coverage.h"

namespace nbits::conformance {

using Values = std::vector<std::string>;
using Axes = std::map<std::string, Values>;

inline const Values kBlocks = {"16", "32", "64", "128", "256", "512", "1024", "2048", "4096"};
inline const Values kTypes = {"FLOAT", "FLOAT16", "BFLOAT16"};
inline const Values kSources = {"constant", "input"};

inline const Suite& Full() {
  static const Suite suite = GeneratedSuite(SuiteName::kFull);
  return suite;
}

// Returns the combinations that no valid case of `op` has. A value may be a class or be exact.
inline Values Missing(const Suite& suite, const std::string& op, const Axes& axes) {
  std::set<std::string> missing = {""};
  for (const auto& [name, values] : axes) {
    std::set<std::string> longer;
    for (const std::string& start : missing) {
      for (const std::string& value : values) longer.insert(Format("{} {}={}", start, name, value));
    }
    missing = longer;
  }
  for (const Entry& entry : suite) {
    if (entry.info.op() != op) continue;
    Parameters features = CoverageOf(entry.info).classes.ToParameters();
    Parameters exact = entry.info.features.ToParameters();
    std::string key;
    for (const auto& [name, values] : axes) {
      key += Format(" {}={}", name,
                    std::ranges::contains(values, features[name]) ? features[name] : exact[name]);
    }
    missing.erase(key);
  }
  return {missing.begin(), missing.end()};
}

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_QUALITY_TESTING_H_
