// Bias fusion: Add(MatMulNBits(...), bias), in either order, becomes one MatMulNBits.
//
// It fires when the node is valid and has no bias, nothing else reads the product, and the addend
// provably has the product's type and the shape [N]. Inside a function that must hold in every
// call, with a constant addend. GatherBlockQuantized has no fusion.

#ifndef NBITS_GRAPH_FUSION_H_
#define NBITS_GRAPH_FUSION_H_

#include <map>
#include <string_view>

#include "base/file.h"
#include "schema/node.h"

namespace onnx {
class ModelProto;
}  // namespace onnx

namespace nbits::graph {

// A node in a function counts once for each call.
struct FusionCount {
  std::string_view op_type;  // This operator takes a bias.
  int candidates = 0;        // The model has so many nodes of it.
  int fused = 0;
  std::map<std::string_view, int> without_fusion;  // This counts the other quantized operators.
};

// Changes only the fused pairs, and the order of nodes that are not sorted. It drops the value_info
// of their products, and declares the shape of a bias that is computed. `path` is the file that the
// model came from, if it has external data.
Result<FusionCount> FuseBias(onnx::ModelProto& model, const Path& path = {},
                             Dialect dialect = Dialect::kOnnxRuntime);

// Does the same from file to file. If `to` lies in another directory, the external data is copied
// there.
Result<FusionCount> FuseBias(const Path& from, const Path& to,
                             Dialect dialect = Dialect::kOnnxRuntime);

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_FUSION_H_
