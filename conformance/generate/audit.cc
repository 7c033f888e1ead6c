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

Result<Case> Probe(const CaseInfo& info, Draft draft, const Probes& probes) {
  for (std::optional<Tensor>& weights : draft.runs[0]) {
    // The pages of a mapped model leave memory when each case does.
    if (weights)
      weights->owner = std::shared_ptr<void>(
          nullptr, [tensor = *weights](void*) { ReleasePages(tensor.bytes, tensor.owner); });
  }
  Random random(info.id);
  const std::vector<Tensor> inputs = probes.make(random);
  draft.runs.resize(inputs.size(), Draft::Operands(draft.runs[0]));
  for (size_t i = 0; i < inputs.size(); ++i) draft.runs[i][probes.slot] = inputs[i];
  draft.output_type = probes.output_type;
  return Finish(info, draft);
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

Result<Entry> EntryOf(const graph::QuantizedNode& found, size_t number) {
  NBITS_TRY(found.description);
  const Probes probes = NBITS_TRY(FindFamily(found.op.schema.name)->probes(*found.operands));
  const Draft draft = NBITS_TRY(DraftOf(found, probes.slot));
  CaseInfo info = {.features = probes.features};
  if (found.deferred) {
    info.features.Set(feature::kDialect, Dialect::kOnnxRuntime)
        .Set(feature::kDequantizedFrom, found.deferred->operands[0].type.element);
  }
  info.id = IdOf(number, found.label);
  info.group = "audit";
  info.purpose = Format("The node '{}' with its own weights.", found.label);
  return Entry{info, [=] { return Probe(info, draft, probes); }};
}

}  // namespace

Audit AuditOf(const graph::Model& model) {
  Audit audit;
  graph::ForEachQuantizedNode(model, 1, [&](const graph::QuantizedNode& found) {
    if (Result<Entry> entry = EntryOf(found, audit.suite.size() + audit.skipped.size())) {
      audit.suite.push_back(*std::move(entry));
    } else {
      audit.skipped.push_back({found.label, entry.error().ToString()});
    }
  });
  return audit;
}

}  // namespace nbits::conformance
