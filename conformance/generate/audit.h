// A real model's own nodes and weights, as cases.

#ifndef NBITS_CONFORMANCE_GENERATE_AUDIT_H_
#define NBITS_CONFORMANCE_GENERATE_AUDIT_H_

#include <vector>

#include "conformance/case/case.h"
#include "conformance/case/skipped_node.h"

namespace nbits::conformance {

struct Audit {
  Suite suite;                       // One case for each node. It keeps the weights alive.
  std::vector<SkippedNode> skipped;  // These are the other quantized nodes.
};

Audit AuditOf(const graph::Model& model);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_AUDIT_H_
