// Which nodes of a graph the plug-in takes, and which of those run together.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_PARTITION_H_
#define NBITS_BINDINGS_ONNXRUNTIME_PARTITION_H_

#include <memory>
#include <string>
#include <vector>

#include "bindings/onnxruntime/settings.h"
#include "bindings/onnxruntime/step.h"

namespace nbits::onnxruntime {

// A region is a set of nodes that ONNX Runtime replaces by one fused node. No path leaves a region
// and comes back to it.
struct Region {
  std::vector<GraphNode> nodes;
  std::vector<std::unique_ptr<Step>> steps;  // They run in this order.
};

// These quantized nodes stay with ONNX Runtime for one reason.
struct LeftNodes {
  std::string reason;
  std::vector<GraphNode> nodes;
};

struct Partition {
  std::vector<Region> regions;
  std::vector<GraphNode> lone_nodes;  // Each runs as a kernel. See kernel.h.
  std::vector<LeftNodes> left;
  // This counts the quantized nodes, taken or left. A product in the DequantizeLinear form is one.
  size_t quantized = 0;
};

Partition PartitionGraph(Ort::ConstGraph graph, const Settings& settings);

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_PARTITION_H_
