// Models for tests, written in ONNX's text syntax.

#ifndef NBITS_GRAPH_TESTING_H_
#define NBITS_GRAPH_TESTING_H_

#include <onnx/defs/parser.h>

#include <string>

#include "graph/model_file.h"
#include "graph/session.h"
#include "schema/testing.h"

namespace nbits::graph {

// In `graph`, MATMUL stands for a MatMulNBits with K = 16 and N = 2, and WEIGHTS for its
// initializers B and S. The weights of column 0 are all 1, and those of column 1 all -4.
inline onnx::ModelProto FromText(std::string graph) {
  for (const auto& [word, meaning] :
       {std::pair<std::string, std::string>(
            "MATMUL", "com.microsoft.MatMulNBits<K = 16, N = 2, block_size = 16>"),
        {"WEIGHTS",
         "uint8[2, 1, 8] B = {153, 153, 153, 153, 153, 153, 153, 153, "
         "102, 102, 102, 102, 102, 102, 102, 102}, float[2] S = {1, 2}"}}) {
    while (graph.contains(word)) graph.replace(graph.find(word), word.size(), meaning);
  }
  graph = R"(<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]> test )" + graph;
  onnx::ModelProto model;
  const auto status = onnx::OnnxParser::Parse(model, graph.c_str());
  if (!status.IsOK()) throw std::runtime_error(status.ErrorMessage());
  return model;
}

inline Result<Model> Decode(const onnx::ModelProto& proto, Types types = Types::kAsDeclared) {
  return ParseModel(AsBytes(proto.SerializeAsString()), types);
}

inline Tensor Ones(const Dims& dims) {
  return Floats(dims, std::vector<float>(ElementCount(dims), 1));
}

// The first output, on the optimized implementation.
inline Result<std::vector<float>> Evaluate(const Model& model,
                                           const std::vector<NamedTensor>& inputs) {
  optimized::Context context;
  OptimizedBackend backend(context);
  return Elements<float>(NBITS_TRY(Session(model, backend).Run(inputs))[0].tensor.bytes);
}

// A new directory for the running test, with a space and a non-ASCII letter in its name.
inline Path TestDirectory() {
  const Path directory = Path(testing::TempDir()) / "modèle x" /
                         testing::UnitTest::GetInstance()->current_test_info()->name();
  std::filesystem::create_directories(directory);
  return directory;
}

// Moves an initializer's data into a file, behind `offset` bytes of something else.
inline void MoveOut(onnx::TensorProto& tensor, const Path& file, const std::string& location,
                    int offset = 0) {
  std::string bytes(offset, 'x');
  for (const int32_t byte : tensor.int32_data()) bytes += static_cast<char>(byte);
  Must(WriteFile(file, bytes));
  tensor.clear_int32_data();
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] :
       {std::pair("location", location), {"offset", std::to_string(offset)}}) {
    tensor.add_external_data()->set_key(key);
    tensor.mutable_external_data()->rbegin()->set_value(value);
  }
}

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_TESTING_H_
