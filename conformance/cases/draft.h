// A case before it is a model: one node's attributes, and its operands for each run.

#ifndef NBITS_CONFORMANCE_CASES_DRAFT_H_
#define NBITS_CONFORMANCE_CASES_DRAFT_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/case/case.h"

namespace nbits::conformance {

// A set of input slots.
using Slots = unsigned;
constexpr Slots Only(size_t slot) { return 1U << slot; }

struct Draft {
  using Operands = std::vector<std::optional<Tensor>>;  // By slot.

  std::string_view op_type;
  std::span<const std::string_view> input_names;
  std::vector<Attribute> attributes;
  std::vector<Operands> runs;           // Initializers are taken from the first.
  Slots fed = 0;                        // The graph inputs.
  std::optional<EncodedValue> encoded;  // Takes slot 1.
  // If not empty, a second node has these in place of the first's, and shares the rest.
  Operands sibling;
  std::vector<std::string> outputs;
  TensorType output_type;  // Of the first run.
  int64_t opset = 1;

  // Replaces or adds an attribute.
  void Set(const std::string& name, int64_t value);
  void Unset(std::string_view name);
};

// Builds the model and, for a valid case, computes what is expected. A dimension that differs
// between the runs is symbolic.
Result<Case> Finish(const CaseInfo& info, const Draft& draft);

// The parts of ids and parameters that both operators share.
std::string_view ShortName(ElementType type);
std::string Spell(const Dims& dims);  // As "2x3".
inline std::string FedOrConstant(Slots fed, size_t slot) {
  return fed & Only(slot) ? "input" : "constant";
}

// Writes integer `index` of a packed run, the first in the lowest bits.
void StorePacked(int value, int bits, MutableBytes bytes, int64_t index);

// Smaller values to try for a size, the boldest first.
std::vector<int64_t> SmallerSizes(int64_t size, int64_t least);
std::vector<Dims> SmallerShapes(const Dims& dims);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_CASES_DRAFT_H_
