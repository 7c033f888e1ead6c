// A draft is a case before it becomes a model: one node's attributes, and its operands for each
// run. Refused cases are made by changing the draft of a valid one.

#ifndef NBITS_CONFORMANCE_GENERATE_DRAFT_H_
#define NBITS_CONFORMANCE_GENERATE_DRAFT_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/case/case.h"
#include "graph/dequantize_form.h"
#include "schema/operator_schema.h"

namespace nbits::conformance {

// This is a set of input slots, with one bit for each.
using Slots = unsigned;
constexpr Slots Only(size_t slot) { return 1U << slot; }

struct Draft {
  using Operands = std::vector<std::optional<Tensor>>;  // There is one for each slot.

  const OperatorSchema* schema = nullptr;
  std::vector<Attribute> attributes;
  std::vector<Operands> runs;           // Initializers are taken from the first run.
  Slots fed = 0;                        // These operands are graph inputs.
  std::optional<EncodedValue> encoded;  // An encoded value takes slot 1.
  ElementType output_type = ElementType::kUnknown;
  std::vector<std::string> more_outputs;  // Only a malformed node has more than one output.
  int64_t opset = 1;

  std::shared_ptr<const Draft> partner;  // The partner is a second node of the same model.
  Slots shared = 0;  // In these slots a partner reads the first node's operands, and not its own.

  Surroundings surroundings = Surroundings::kAlone;
  size_t input = 0;                   // This slot has the activations or indices.
  std::function<void(Case&)> extend;  // If this is set, it adds nodes of the operator's own choice.
  // If this is set, the model spells the node in the DequantizeLinear form, with these weights.
  std::optional<graph::DeferredWeights> deferred;

  // Replaces or adds an attribute.
  void Set(const std::string& name, int64_t value);
  void Unset(std::string_view name);
  // Adds an attribute, unless `omit_default` is set and `value` is the attribute's default.
  void Set(const std::string& name, int64_t value, bool omit_default);
};

// Declares a draft's operands in the main graph of `c`, with `suffix` after their names, and
// returns the node for the caller to place. `first` is the node whose operands the draft shares, if
// any.
graph::GraphNode DeclareNode(const Draft& draft, std::string_view suffix,
                             const graph::GraphNode* first, Case& c);

// Declares a graph input that has one of `values` in each data set.
void DeclareInput(const std::string& name, std::span<const Tensor> values, Case& c);

// Makes each dimension of `type` symbolic in which it differs from `another` shape.
void Generalize(TensorType& type, const Dims& another);

// Returns the case with its model and inputs. The oracle adds the expected outputs.
Case Assemble(const CaseInfo& info, const Draft& draft);

inline Source SourceOf(Slots fed, size_t slot) {
  return fed & Only(slot) ? Source::kInput : Source::kConstant;
}

// Writes integer `index` of a packed run, in which the first integer has the lowest bits.
void StorePacked(int value, int bits, MutableBytes bytes, int64_t index);

// Returns the bytes of `period` over and over, until there are `size` of them.
std::vector<uint8_t> Repeated(Bytes period, int64_t size);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_DRAFT_H_
