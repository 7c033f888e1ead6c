// A real model's own nodes and weights, as cases.

#ifndef NBITS_CONFORMANCE_GENERATE_AUDIT_H_
#define NBITS_CONFORMANCE_GENERATE_AUDIT_H_

#include <span>
#include <string>
#include <vector>

#include "conformance/case/case.h"
#include "conformance/case/skipped_node.h"
#include "conformance/generate/draft.h"
#include "graph/operators.h"

namespace nbits::conformance {

// A quantized node whose weights are constants of the model. It keeps them alive.
struct AuditedNode {
  // These two return the node alone with its own weights, and one run for each of `inputs`.
  Draft With(std::span<const Tensor> inputs) const;
  Result<Case> CaseOf(std::span<const Tensor> inputs) const;

  std::string label;
  CaseInfo info;
  const graph::Operator* op;
  size_t slot;    // This input is the activations or the indices.
  Draft weights;  // It has nothing in that slot.
  // These are that input and the output. There are none for a node in a subgraph or a function.
  std::vector<graph::Value> in_main_graph;
};

struct Audit {
  std::vector<AuditedNode> nodes;
  Suite suite;                       // This has a case of probes for each of them.
  std::vector<SkippedNode> skipped;  // These are the other quantized nodes.
};

Audit AuditOf(const graph::Model& model);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_AUDIT_H_
