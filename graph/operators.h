// The quantized operators as the graph code sees them. Another one is a file like
// matmul_operator.cc and an entry in Operators().

#ifndef NBITS_GRAPH_OPERATORS_H_
#define NBITS_GRAPH_OPERATORS_H_

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"
#include "optimized/context.h"
#include "schema/operator_schema.h"

namespace nbits::graph {

// What is known of a valid node without running it.
struct Description {
  Inference inference;
  std::string configuration;
  // The optimized implementation takes this much memory, if the weights are constant. It is empty
  // if the types are unknown, and an error if that implementation has no kernel for the node.
  std::optional<Result<optimized::Memory>> memory;
  bool assumed_rows = false;  // The number of rows is symbolic, so the scratch is an upper limit.
};

// Runs one node of one model, again and again.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // `constant[slot]` promises that the input is the same in every run.
  virtual Result<Tensor> Run(const Node& node, const std::vector<bool>& constant) = 0;
};

struct Operator {
  const OperatorSchema& schema;

  // Applies every rule that can be decided from what is known of the operands.
  Result<Description> (*describe)(const Node& node, int threads);
  Result<Tensor> (*run_reference)(const Node& node);
  std::unique_ptr<Kernel> (*make_optimized_kernel)(optimized::Context& context);
  // Builds the backward graph. See gradient.h.
  Result<Model> (*gradient)(const Node& node);
};

const Operator& MatMulOperator();
const Operator& GatherOperator();

std::span<const Operator* const> Operators();

// Returns null if the node is not one of the quantized operators.
const Operator* FindOperator(const GraphNode& node);

// Returns the validator's view of `node`, with its inputs still to be filled in.
Node WithoutOperands(const GraphNode& node, int64_t opset, Dialect dialect);

// A new tensor, and its bytes for the caller to fill.
struct Output {
  Tensor tensor;
  MutableBytes bytes;

  // Refuses one that is larger than the machine's memory.
  static Result<Output> Allocate(ElementType type, const Dims& dims);
};

// Allocates the output of a checked problem, and has run(problem, bytes) fill it.
template <class Problem, class Run>
Result<Tensor> Compute(const Result<Checked<Problem>>& checked, const Run& run) {
  const auto problem = NBITS_TRY(checked);
  const Output output = NBITS_TRY(Output::Allocate(problem->output_type(), problem->output_dims));
  NBITS_TRY(run(problem, output.bytes));
  return output.tensor;
}

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_OPERATORS_H_
