#include "conformance/generate/audit.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "conformance/generate/entries.h"
#include "conformance/operators/families.h"
#include "graph/analysis.h"

namespace nbits::conformance {
namespace {

// Returns a draft with the node's own weights, and nothing yet in the slot `probed`.
Result<Draft> DraftOf(const graph::QuantizedNode& found, size_t probed) {
  Draft draft = {.schema = &found.op.schema,
                 .attributes = found.node.attributes,
                 .runs = {Draft::Operands(found.node.inputs.size())},
                 .fed = Only(probed)};
  if (found.deferred) {
    if (!found.deferred->has_values()) {
      return Fail(
          "the weights of its DequantizeLinear are computed or fed, and so have no value to test");
    }
    draft.deferred = found.deferred;
    return draft;
  }
  for (size_t slot = 0; slot < found.node.inputs.size(); ++slot) {
    const Operand* operand = found.operands->input(slot);
    if (!operand || slot == probed) continue;
    if (!operand->has_value())
      return Fail("{} is computed or fed, and so has no value to test",
                  found.op.schema.inputs[slot]);
    if (operand->encoded) {
      draft.encoded = *operand->encoded;
    } else {
      draft.runs[0][slot] = found.Constant(slot);
    }
  }
  return draft;
}

std::string IdOf(size_t number, const std::string& label) {
  constexpr size_t kLongestName = 80;
  std::string id = Format("node{}-", number);
  for (const unsigned char c : label.substr(0, kLongestName)) {
    if (std::isalnum(c) || c == '.' || c == '_') {
      id += static_cast<char>(c);
    } else if (id.back() != '-') {
      id += '-';
    }
  }
  return id;
}

Status AddNode(const graph::Model& model, const graph::QuantizedNode& found, Audit& audit) {
  const ElementType output_type = NBITS_TRY(found.description).inference.output.element;
  const Probes probes = NBITS_TRY(FindFamily(found.op.schema.name)->probes(*found.operands));
  AuditedNode node = {found.label,
                      {.features = probes.features},
                      &found.op,
                      probes.slot,
                      NBITS_TRY(DraftOf(found, probes.slot))};
  node.weights.output_type = probes.output_type;
  CaseInfo& info = node.info;
  if (found.deferred) {
    info.features.Set(feature::kDialect, Dialect::kOnnxRuntime)
        .Set(feature::kDequantizedFrom, found.deferred->operands[0].type.element);
  }
  info.id = IdOf(audit.suite.size() + audit.skipped.size(), found.label);
  info.group = "audit";
  info.purpose = Format("The node '{}' with its own weights.", found.label);
  if (&found.graph == &model.graph) {
    const ElementType declared = found.operands->input(probes.slot)->type.element;
    node.in_main_graph = {{found.node.inputs[probes.slot], {{declared}}},
                          {found.node.outputs[0], {{output_type}}}};
  }
  audit.suite.push_back({info, [=] {
                           Random random(node.info.id);
                           return node.CaseOf(probes.make(random));
                         }});
  audit.nodes.push_back(std::move(node));
  return {};
}

}  // namespace

Draft AuditedNode::With(std::span<const Tensor> inputs) const {
  Draft draft = weights;
  for (std::optional<Tensor>& operand : draft.runs[0]) {
    // The pages of a mapped model leave memory when each case does.
    if (operand)
      operand->owner = std::shared_ptr<void>(
          nullptr, [tensor = *operand](void*) { ReleasePages(tensor.bytes, tensor.owner); });
  }
  draft.runs.resize(inputs.size(), Draft::Operands(draft.runs[0]));
  for (size_t i = 0; i < inputs.size(); ++i) draft.runs[i][slot] = inputs[i];
  return draft;
}

Result<Case> AuditedNode::CaseOf(std::span<const Tensor> inputs) const {
  return Finish(info, With(inputs));
}

Audit AuditOf(const graph::Model& model) {
  Audit audit;
  graph::ForEachQuantizedNode(model, 1, [&](const graph::QuantizedNode& found) {
    if (const Status added = AddNode(model, found, audit); !added) {
      audit.skipped.push_back({found.label, added.error().ToString()});
    }
  });
  return audit;
}

}  // namespace nbits::conformance
