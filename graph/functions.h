// Calls of a model's own functions.

#ifndef NBITS_GRAPH_FUNCTIONS_H_
#define NBITS_GRAPH_FUNCTIONS_H_

#include "graph/model.h"

namespace nbits::graph {

// Returns the function that `node` calls, or null. A quantized operator is never such a call.
const Function* FindFunction(const Model& model, const GraphNode& node);

// Returns the function's body as this call sees it. Attribute references are replaced by the
// call's values or by the defaults, and a node that reads an input which the call omits omits it
// too. The nodes and subgraphs stay in their order.
Result<Graph> Instantiate(const Function& function, const GraphNode& call);

// Refuses a model whose functions call themselves, or would expand beyond what anyone can walk.
// The reader applies it, so that other code can follow calls freely.
Status CheckCalls(const Model& model);

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_FUNCTIONS_H_
