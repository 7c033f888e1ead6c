// An audit on a model's real inputs. The runtime runs the whole model with the input and the output
// of each quantized node exposed, and each node is judged on what it really received.

#ifndef NBITS_CONFORMANCE_GENERATE_REAL_INPUTS_H_
#define NBITS_CONFORMANCE_GENERATE_REAL_INPUTS_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "conformance/generate/audit.h"
#include "conformance/run/runner.h"

namespace nbits::conformance {

// Each error is the Euclidean distance from the reference, as a share of the reference's norm.
struct NodeErrors {
  std::string label;
  CaseResult result;  // Its entry has the id of the node's audit, and the real input as its data.
  double measured;    // This is the runtime's error.
  double correct;     // This is the error of a correct kernel at the node's own level.
  // Rounding the node's input to 8 bits, as level 4 does, changes a typical row by this much.
  std::optional<double> level4;

  // Returns how many times a correct kernel's error the runtime has.
  double Excess() const;
  // Says whether the node is wrong, or has far more error than a correct kernel.
  bool StandsOut() const;
};

struct RealAudit {
  // The nodes that stand out come first, by their excess. The others follow by the cost of level 4.
  std::vector<NodeErrors> nodes;
  // Each of these is a sentence about the run as a whole, such as that exposing changed an output.
  std::vector<std::string> remarks;
};

struct RealRun {
  Path model_file;
  const graph::Model& model;
  std::span<const graph::NamedTensor> inputs;
  Runtime& runtime;
  Profile profile = Profile::kStrict;
  // The model runs again for further nodes once their exposed tensors would take about this much.
  int64_t most_exposed_bytes = int64_t{1} << 29;
};

Result<RealAudit> AuditOnRealInputs(const RealRun& run, std::span<const AuditedNode> nodes);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_REAL_INPUTS_H_
