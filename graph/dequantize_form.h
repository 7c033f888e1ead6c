// The DequantizeLinear form in a graph. schema/dequantize_linear.h defines it. We never compute the
// output of a blocked DequantizeLinear. It is kept as its operands until a MatMul reads it, and
// that MatMul is then treated as the equal MatMulNBits.

#ifndef NBITS_GRAPH_DEQUANTIZE_FORM_H_
#define NBITS_GRAPH_DEQUANTIZE_FORM_H_

#include <optional>
#include <string>
#include <vector>

#include "graph/model.h"
#include "schema/dequantize_linear.h"
#include "schema/operator_schema.h"

namespace nbits::graph {

// This stands for the output of a blocked DequantizeLinear.
struct DeferredWeights {
  std::vector<Attribute> attributes;
  // These are x, x_scale and, if the node has it, x_zero_point.
  std::vector<Operand> operands;
  std::vector<Tensor> values;  // Those operands that have values keep their bytes here.

  void Add(const Tensor& value) { operands.push_back(Operand::Of(values.emplace_back(value))); }
  bool has_values() const { return values.size() == operands.size(); }

  // Returns the MatMulNBits node that multiplies `a` by these weights, with types but no weights.
  Result<Node> Outline(const Operand& a) const;
  // Returns that node's attributes and weights. The standard quantizes no activation, so the level
  // is 0.
  Result<RespeltMatMul> Respell() const;

  // Adds the weights to `graph` as initializers, and returns the two nodes of the form.
  std::vector<GraphNode> Declare(const std::string& a, const std::string& y, Graph& graph) const;
};

// Returns the inputs of a blocked DequantizeLinear without an omitted one at the end, or nothing if
// `node` is another node. The core dialect does not have the form.
std::optional<std::vector<std::string>> DeferredInputs(const GraphNode& node, Dialect dialect);

// Returns the operator that the form spells.
const OperatorSchema& SchemaOfForm();

// Returns the name of the weights if `node` is a MatMul, and otherwise null.
const std::string* WeightsOfProduct(const GraphNode& node);

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_DEQUANTIZE_FORM_H_
