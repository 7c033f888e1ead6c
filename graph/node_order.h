// ONNX asks for the nodes of a graph in topological order. Some tools write them in another, and
// ONNX Runtime loads such models, so we sort them before anything else looks at a model.

#ifndef NBITS_GRAPH_NODE_ORDER_H_
#define NBITS_GRAPH_NODE_ORDER_H_

#include <onnx/onnx_pb.h>

namespace nbits::graph {

// Puts each node behind those whose outputs it reads, in every graph, subgraph and function. A
// sorted graph stays as it is. In a cycle, one node is left reading a value that comes later.
void SortNodes(onnx::ModelProto& model);

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_NODE_ORDER_H_
