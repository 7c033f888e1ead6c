// The gradient of MatMulNBits as a graph of standard ONNX operators.

#ifndef NBITS_GRAPH_GRADIENT_H_
#define NBITS_GRAPH_GRADIENT_H_

#include "graph/model.h"

namespace nbits::graph {

// The inputs are dY, B, scales and any zero_points and g_idx, typed as in `node`, whose operands
// need no values. The outputs are dA and, if the node has a bias, dbias. The arithmetic is in
// FLOAT. Refuses an encoded B, and a K or N of 0.
Result<Model> MatMulBackward(const Node& node);

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_GRADIENT_H_
