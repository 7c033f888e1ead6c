// A real model's own nodes and weights, as cases.

#ifndef NBITS_CONFORMANCE_GENERATE_AUDIT_H_
#define NBITS_CONFORMANCE_GENERATE_AUDIT_H_

#include <string>
#include <vector>

#include "conformance/case/case.h"

namespace nbits::conformance {

struct Audit {
  Suite suite;                       // One case for each node. It keeps the weights alive.
  std::vector<std::string> skipped;  // Each other quantized node, and why it has no case.
};

Audit AuditOf(const graph::Model& model);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_AUDIT_H_
