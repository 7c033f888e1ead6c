// A region of the model as ONNX Runtime runs it: one node that goes through a list of steps.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_FUSED_NODE_H_
#define NBITS_BINDINGS_ONNXRUNTIME_FUSED_NODE_H_

#include <memory>
#include <vector>

#include "bindings/onnxruntime/session.h"
#include "bindings/onnxruntime/step.h"

namespace nbits::onnxruntime {

class FusedNode : public OrtNodeComputeInfo {
 public:
  // `graph` has the region's nodes, and `node` is the one that replaces them. The result has its
  // own copy of each constant, and borrows `session`.
  static Result<std::unique_ptr<FusedNode>> Load(std::vector<std::unique_ptr<Step>> steps,
                                                 Ort::ConstGraph graph, GraphNode node,
                                                 Session& session);

 private:
  class Call;

  // A place says where a value is during a run.
  struct Place {
    enum class Kind { kOmitted, kConstant, kInput, kOutput, kBuffer };
    Kind kind = Kind::kOmitted;
    size_t index = 0;  // This counts the node's inputs or outputs, or the workspace's buffers.
    Tensor constant;
  };

  // The inputs and outputs of a step are given as positions in `places_`.
  struct PlacedStep {
    std::unique_ptr<Step> step;
    std::vector<size_t> inputs;
    std::vector<size_t> outputs;
  };

  explicit FusedNode(Session& session);
  Status PlaceValues(GraphNode node, const ConstantReader& read);
  void AssignBuffers();
  Status Run(Ort::KernelContext call) const;

  Session& session_;
  std::vector<Place> places_;
  std::vector<PlacedStep> steps_;
};

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_FUSED_NODE_H_
