// A step is one pass over memory within a fused node, and stands for one or more nodes of the
// model. A product with its DequantizeLinear and its bias is a step, and so is an Add with the
// normalization after it.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_STEP_H_
#define NBITS_BINDINGS_ONNXRUNTIME_STEP_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bindings/onnxruntime/ort_graph.h"
#include "bindings/onnxruntime/weight_cache.h"
#include "optimized/context.h"

namespace nbits::onnxruntime {

// This is what a step sees of one run. An index is a position among the step's inputs or outputs.
class StepCall {
 public:
  // Returns null if the input is omitted.
  virtual const Tensor* input(size_t index) const = 0;

  // Returns the memory of an output. It overlaps no input, unless the user has bound it so.
  virtual Result<MutableBytes> Output(size_t index, ElementType type, const Dims& dims) = 0;

  virtual optimized::Context& context() = 0;

 protected:
  ~StepCall() = default;
};

// Returns the constant that has this name in the model. The tensor lives until the step is loaded.
using ConstantReader = std::function<Result<Tensor>(const std::string& name)>;

class Step {
 public:
  virtual ~Step() = default;

  // Prepares the step's weights. It is called once, before any run.
  virtual Status Load(const ConstantReader&, WeightCache&) { return {}; }

  // Takes on the work of a step that would run later, if that saves time and can be done here.
  virtual bool Absorb(Step&) { return false; }

  // Several threads may call this at once.
  virtual Status Run(StepCall& call) const = 0;

  // These are the values' names in the model. An omitted one is empty. Weights are not inputs.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

// A match is a group of nodes with the step that replaces them. No value leaves the group but the
// step's outputs, and each node that makes one comes after all of the step's inputs.
struct Match {
  std::vector<GraphNode> nodes;
  std::unique_ptr<Step> step;
};

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_STEP_H_
