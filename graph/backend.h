// A back end decides what computes the quantized nodes of a session.

#ifndef NBITS_GRAPH_BACKEND_H_
#define NBITS_GRAPH_BACKEND_H_

#include <memory>
#include <vector>

#include "graph/operators.h"
#include "graph/standard_ops.h"
#include "optimized/context.h"

namespace nbits::graph {

class Backend {
 public:
  virtual ~Backend() = default;

  // Makes the kernel for one node of `op`.
  virtual std::unique_ptr<Kernel> MakeKernel(const Operator& op) = 0;

  // Computes one of the standard operators that make new values.
  virtual Result<Tensor> RunStandard(const GraphNode& node, std::span<const Tensor> inputs) {
    return graph::RunStandard(node, inputs);
  }
};

// Computes each node as its formula.
class ReferenceBackend final : public Backend {
 public:
  std::unique_ptr<Kernel> MakeKernel(const Operator& op) override {
    return std::make_unique<Formula>(op);
  }

 private:
  class Formula final : public Kernel {
   public:
    explicit Formula(const Operator& op) : op_(op) {}
    Result<Tensor> Run(const Node& node, const std::vector<bool>&) override {
      return op_.run_reference(node);
    }

   private:
    const Operator& op_;
  };
};

// Computes each node with the SIMD kernels. The context is borrowed, also by the kernels.
class OptimizedBackend final : public Backend {
 public:
  explicit OptimizedBackend(optimized::Context& context) : context_(context) {}

  std::unique_ptr<Kernel> MakeKernel(const Operator& op) override {
    return op.make_optimized_kernel(context_);
  }

 private:
  optimized::Context& context_;
};

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_BACKEND_H_
