// Bias fusion: Add(MatMulNBits(...), bias), in either order, becomes one MatMulNBits.
//
// It fires when the node is valid and has no bias, nothing else reads the product, and the addend
// provably has the product's type and the shape [N]. GatherBlockQuantized has no fusion.

#ifndef NBITS_GRAPH_FUSION_H_
#define NBITS_GRAPH_FUSION_H_

#include "base/file.h"

namespace onnx {
class ModelProto;
}  // namespace onnx

namespace nbits::graph {

struct FusionCount {
  int fused = 0;
  int matmuls = 0;  // All of the model's, in subgraphs too.
  int gathers = 0;
};

// Changes only the fused pairs, and drops the value_info of their products. `path` is the file that
// the model came from, if it has external data.
Result<FusionCount> FuseBias(onnx::ModelProto& model, const Path& path = {});

// The same from file to file. If `to` lies in another directory, the external data is copied there.
Result<FusionCount> FuseBias(const Path& from, const Path& to);

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_FUSION_H_
