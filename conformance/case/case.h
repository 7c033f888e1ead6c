// A conformance case, and a suite of them. docs/cases.md has the format on disk.

#ifndef NBITS_CONFORMANCE_CASE_CASE_H_
#define NBITS_CONFORMANCE_CASE_CASE_H_

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "conformance/case/common_features.h"
#include "graph/model.h"

namespace nbits::conformance {

enum class CaseClass {
  kValid,      // The specification allows it.
  kMalformed,  // It is inconsistent under any reading.
  kOutside,    // Our specification refuses it, but it is legal or tolerated elsewhere.
};
inline constexpr std::string_view kCaseClassNames[] = {"valid", "malformed", "outside"};

// This is a case's entry in the manifest.
struct CaseInfo {
  std::string id;
  CaseClass kind = CaseClass::kValid;
  std::string group;    // A group is a part of a suite whose cases were made in the same way.
  std::string purpose;  // This says in a sentence what the case tests.
  Features features;
  // The twin is the valid case that differs from this one in one point. If there is one, a runtime
  // may refuse this case provided that it passes the twin.
  std::string twin;
  std::string rule;  // This is the rule by which our validator refuses this case.

  // Returns the operator's name, which is empty if a stored case does not give it.
  std::string_view op() const { return features.Get(feature::kOperator).value_or(""); }
  // Returns the dialect by which the case is valid or not.
  Dialect dialect() const { return features.Get(feature::kDialect).value_or(Dialect::kCore); }
};

// Returns the features that a refused case takes from its twin: the operator and the dialect.
Features KindOf(const CaseInfo& twin);

struct Expectation {
  graph::NamedTensor output;
  // Tolerances are absolute, and of type DOUBLE. Without them, every bit counts.
  std::optional<Tensor> tolerance;
};

// A data set is one run of a case's model.
struct DataSet {
  std::vector<graph::NamedTensor> inputs;
  std::vector<Expectation> expected;  // This is empty unless the case is valid.
};

struct Case {
  CaseInfo info;
  graph::Model model;
  std::vector<DataSet> data_sets;
  Path directory;  // This is where the case was read from, if it was.
};

// A suite holds its cases unmade, so that only the running ones take memory.
struct Entry {
  CaseInfo info;
  std::function<Result<Case>()> make;
};
using Suite = std::vector<Entry>;

bool Matches(const std::string& shell_pattern, const std::string& id);

// Returns the entries whose ids match any of the shell patterns, and the twins that they need if
// `with_twins`. No patterns select everything; a pattern that matches nothing is an error.
Result<Suite> Select(const Suite& suite, const std::vector<std::string>& patterns, bool with_twins);

// Returns whether the model's outputs are compared bit for bit, and so have no tolerances.
bool IsBitExact(const graph::Model& model);

// This is a quantized node with the values of its operands, which it borrows.
struct CaseNode {
  std::string op_type;
  Node node;
  std::vector<bool> fed;  // This says for each slot whether it is a graph input.
  std::vector<Tensor> keep_alive;
};
// Takes only a model whose nodes are all quantized, and read nothing that is computed. The
// DequantizeLinear form counts as the one node that equals it, and must have constant weights.
// `earlier` may be the result for another data set, whose weights are then not made again.
Result<std::vector<CaseNode>> NodesOf(const graph::Model& model, const DataSet& data,
                                      std::span<const CaseNode> earlier = {});

// Returns whether NodesOf takes the model, and each of those nodes gives the output in its place.
bool HasOnlyIndependentNodes(const graph::Model& model);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_CASE_CASE_H_
