// What can be told about each quantized node of a model without running the model.

#ifndef NBITS_GRAPH_ANALYSIS_H_
#define NBITS_GRAPH_ANALYSIS_H_

#include <functional>
#include <optional>
#include <string>

#include "graph/dequantize_form.h"
#include "graph/model.h"
#include "graph/operators.h"
#include "graph/scope.h"

namespace nbits::graph {

// What is known about one named value.
struct Knowledge {
  // This is the type, as declared or inferred. It holds whatever a caller feeds.
  Operand declared;
  // This is set for a constant, and for a graph input that falls back on an initializer. Constant,
  // Identity and Reshape nodes pass it on, and so do calls of functions.
  std::optional<Result<Tensor>> tensor;
  bool replaceable = false;  // A caller may feed another value in place of `tensor`.
  // This is set for the output of a blocked DequantizeLinear.
  std::optional<Result<DeferredWeights>> deferred;
};

// One use of a quantized operator. Its references are valid only during the visit.
struct QuantizedNode {
  const GraphNode& node;  // Inside a function, it has the attributes that this call gives it.
  const Operator& op;
  std::string label;  // This is the node's label, after those of the calls around it: "call/node".

  const Scope<Knowledge>& scope;  // It has all of the graph's values, later ones too.
  Result<Node> operands;          // Constant operands have their bytes, which `scope` owns.
  Result<Description> description;

  // The node is written in the model as `graph.nodes[index]`, which all calls of a function share.
  const Graph& graph;
  size_t index;
  bool in_function;

  // This is set for the DequantizeLinear form. Then `node` is the MatMul, and `operands` are those
  // of the equal MatMulNBits, whose weights have no bytes until Respell() makes them.
  std::optional<DeferredWeights> deferred;

  // Returns the tensor in an input slot, which keeps its own bytes alive. Returns nothing if the
  // input is omitted, encoded, computed or fed.
  std::optional<Tensor> Constant(size_t slot) const;
};

// Visits the quantized nodes of the main graph in order, and then those in its subgraphs and in
// the functions that it calls, once for each call. A node that is refused does not stop the rest.
// The figures on memory are for so many `threads`.
void ForEachQuantizedNode(const Model& model, int threads,
                          const std::function<void(const QuantizedNode&)>& visit);

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_ANALYSIS_H_
