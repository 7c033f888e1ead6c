// Runs a model made of the quantized operators, Constant, Identity, If, those of standard_ops.h,
// the DequantizeLinear form, and calls of its own functions.

#ifndef NBITS_GRAPH_SESSION_H_
#define NBITS_GRAPH_SESSION_H_

#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "graph/backend.h"
#include "graph/dequantize_form.h"
#include "graph/model.h"
#include "graph/operators.h"
#include "graph/scope.h"

namespace nbits::graph {

// Returns the graph's inputs that have no initializer, in order.
std::vector<const Value*> RequiredInputs(const Graph& graph);

// Returns the tensors under the names of the graph inputs that they are for, and checks them
// against those. If every tensor bears the name of a graph input they are bound by name, and may
// then replace initializers. Otherwise they follow RequiredInputs.
Result<std::vector<NamedTensor>> NameInputs(const Graph& graph,
                                            std::span<const NamedTensor> inputs);

// Constant weights are prepared on the first run and kept for the next.
class Session {
 public:
  // For a single run nothing is prepared, and mapped weights leave memory after their node.
  enum class Use { kRepeated, kOnce };

  // The model and the back end are borrowed.
  Session(const Model& model, Backend& backend, Use use = Use::kRepeated)
      : model_(model), backend_(backend), use_(use) {}

  // NameInputs says which input each tensor is.
  Result<std::vector<NamedTensor>> Run(std::span<const NamedTensor> inputs);

 private:
  struct Binding {
    Tensor tensor;
    const Value* unloaded = nullptr;  // If this is set, the tensor has not been read yet.
    bool constant = false;
    std::shared_ptr<const DeferredWeights> deferred;  // If this is set, there is no tensor.
  };
  using Bindings = Scope<Binding>;

  Result<Bindings> BindInputs(std::span<const NamedTensor> inputs) const;
  Result<Binding> Read(const Bindings& bindings, const std::string& name);
  Result<std::vector<Binding>> RunGraph(const Graph& graph, Bindings bindings);
  Result<std::vector<Binding>> RunNode(const GraphNode& node, const Bindings& bindings);
  Result<std::vector<Binding>> RunCall(const Function& function, const GraphNode& call,
                                       const std::vector<Binding>& inputs);
  Result<Binding> RunQuantized(const GraphNode& node, const std::vector<Binding>& inputs);
  Result<Binding> RunDequantizeForm(const GraphNode& product, const Binding& a,
                                    const Binding& weights);
  Result<Tensor> RunKernel(const GraphNode& node, const Operator& op, const Node& operands,
                           const std::vector<bool>& constant);

  const Model& model_;
  Backend& backend_;
  Use use_;
  int64_t opset_ = model_.opset;  // The running function, or else the model, imports this version.
  // Each call has its own copy of the function's body, and so its own kernels.
  std::map<const GraphNode*, Graph> bodies_;
  std::map<const Value*, Tensor> loaded_;
  std::map<const GraphNode*, RespeltMatMul> respelt_;  // These are constant weights of the form.
  // There is a kernel for each node and each set of its inputs that were constant.
  std::map<std::pair<const GraphNode*, std::vector<bool>>, std::unique_ptr<Kernel>> kernels_;
};

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_SESSION_H_
