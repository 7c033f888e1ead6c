// A conformance case, and a suite of them. docs/cases.md has the format on disk.

#ifndef NBITS_CONFORMANCE_CASE_CASE_H_
#define NBITS_CONFORMANCE_CASE_CASE_H_

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "graph/model.h"

namespace nbits::conformance {

enum class CaseClass {
  kValid,      // Inside the specification.
  kMalformed,  // Inconsistent under any reading.
  kOutside,    // Outside our subset, but legal or tolerated elsewhere.
};
inline constexpr std::string_view kCaseClassNames[] = {"valid", "malformed", "outside"};

// Such as {"bits", "4"}. Coverage is measured, and failures are described, in these terms.
using Parameters = std::map<std::string, std::string>;

// A case's entry in the manifest.
struct CaseInfo {
  std::string id;
  CaseClass kind = CaseClass::kValid;
  std::string group;
  std::string purpose;
  Parameters parameters;
  // The valid case that differs in one point. If there is one, a runtime may refuse this case
  // provided that it passes the twin.
  std::string twin;
  std::string rule;  // That our validator refuses it by.
};

struct Expectation {
  graph::NamedTensor output;
  std::optional<Tensor> tolerance;  // Absolute and DOUBLE. Without it, every bit counts.
};

struct DataSet {
  std::vector<graph::NamedTensor> inputs;
  std::vector<Expectation> expected;  // Empty unless the case is valid.
};

struct Case {
  CaseInfo info;
  graph::Model model;
  std::vector<DataSet> data_sets;
  Path directory;  // Where it was read from, if it was.
};

// A suite holds its cases unmade, so that only the running ones take memory.
struct Entry {
  CaseInfo info;
  std::function<Result<Case>()> make;
};
using Suite = std::vector<Entry>;

bool Matches(const std::string& shell_pattern, const std::string& id);

// The entries whose ids match any of the shell patterns, and the twins that they need if
// `with_twins`. No patterns select everything; a pattern that matches nothing is an error.
Result<Suite> Select(const Suite& suite, const std::vector<std::string>& patterns, bool with_twins);

// The node behind each output of a case's model, with its operands' values, which it borrows.
struct CaseNode {
  std::string op_type;
  Node node;
  std::vector<bool> fed;  // For each slot, whether it is a graph input.
  std::vector<Tensor> keep_alive;
};
Result<std::vector<CaseNode>> NodesOf(const graph::Model& model, const DataSet& data);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_CASE_CASE_H_
