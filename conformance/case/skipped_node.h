// A quantized node of an audited model that could not be made into a case.

#ifndef NBITS_CONFORMANCE_CASE_SKIPPED_NODE_H_
#define NBITS_CONFORMANCE_CASE_SKIPPED_NODE_H_

#include <string>

namespace nbits::conformance {

struct SkippedNode {
  std::string label;
  std::string reason;

  bool operator==(const SkippedNode&) const = default;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_CASE_SKIPPED_NODE_H_
