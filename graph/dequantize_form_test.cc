#include "graph/dequantize_form.h"

#include "graph/analysis.h"
#include "graph/fusion.h"
#include "graph/testing.h"

namespace nbits::graph {
namespace {

using enum ElementType;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kForm =
    "W = DequantizeLinear<axis = 0, block_size = 16>(x, S) Y = MatMul(A, W)";

// x is [32, 2], and each of its rows has the bytes `row`. The scales of the two blocks are 1 and 2
// in column 0, and 10 and 20 in column 1.
onnx::ModelProto Layer(const std::string& body, ElementType type = kInt4,
                       const std::vector<char>& row = {'\xf3'}, const std::string& inputs = "") {
  onnx::ModelProto proto = FromText("(float[n, 32] A" + inputs +
                                    ") => (float[n, 2] Y) <float[2, 2] S = {1, 10, 2, 20}, "
                                    "float[2] C = {1, 2}> { " +
                                    body + " }");
  for (const auto& [name, rows] : {std::pair("x", 32), {"z", 2}}) {
    onnx::TensorProto& tensor = *proto.mutable_graph()->add_initializer();
    tensor.set_name(name);
    tensor.set_data_type(std::to_underlying(type));
    tensor.add_dims(rows);
    tensor.add_dims(2);
    for (int i = 0; i < rows; ++i) tensor.mutable_raw_data()->append_range(row);
  }
  return proto;
}

Result<std::vector<float>> RunOnOnes(const onnx::ModelProto& proto) {
  return Evaluate(Must(Decode(proto)), {{"A", Ones({1, 32})}});
}

std::vector<std::string> Inspected(const Model& model) {
  std::vector<std::string> nodes;
  ForEachQuantizedNode(model, 1, [&](const QuantizedNode& found) {
    nodes.push_back(found.description ? found.description->configuration + " " +
                                            found.description->inference.output.ToString()
                                      : Complaint(found.description));
  });
  return nodes;
}

TEST(DequantizeForm, RunsWeightsOfEachTypeWithAnOmittedZeroPointOfZero) {
  EXPECT_THAT(Must(RunOnOnes(Layer(kForm, kInt4))), ElementsAre(3 * 48, -1 * 480));
  EXPECT_THAT(Must(RunOnOnes(Layer(kForm, kUint4))), ElementsAre(3 * 48, 15 * 480));
  EXPECT_THAT(Must(RunOnOnes(Layer(kForm, kInt8, {3, '\xff'}))), ElementsAre(3 * 48, -1 * 480));
  EXPECT_THAT(Must(RunOnOnes(Layer(kForm, kUint8, {3, '\xff'}))), ElementsAre(3 * 48, 255 * 480));
}

TEST(DequantizeForm, SubtractsTheZeroPointOfEachBlock) {
  onnx::ModelProto proto =
      Layer("W = DequantizeLinear<axis = 0, block_size = 16>(x, S, z) Y = MatMul(A, W)");
  // The first block has the zero points 1 and -8, and the second those that equal its codes.
  proto.mutable_graph()->mutable_initializer()->rbegin()->set_raw_data("\x81\xf3");
  EXPECT_THAT(Must(RunOnOnes(proto)), ElementsAre(2 * 16, 7 * 160));
}

TEST(DequantizeForm, FollowsScalesThatAreFed) {
  const Model model = Must(Decode(Layer(kForm, kInt4, {'\xf3'}, ", float[2, 2] S")));
  optimized::Context context;
  OptimizedBackend backend(context);
  Session session(model, backend);
  const auto run = [&](const std::vector<NamedTensor>& inputs) {
    return Elements<float>(Must(session.Run(inputs))[0].tensor.bytes);
  };
  const NamedTensor a = {"A", Ones({1, 32})};
  EXPECT_THAT(run({a}), ElementsAre(144, -480));
  EXPECT_THAT(run({a, {"S", Ones({2, 2})}}), ElementsAre(96, -32));
  EXPECT_THAT(run({a}), ElementsAre(144, -480));
}

TEST(DequantizeForm, IsInspectedOnceForEachProductAsTheEqualMatMulNBits) {
  const auto proto = Layer(R"(W = DequantizeLinear<axis = 0, block_size = 16>(x, S)
      V = Identity(W) P = MatMul(A, W) Q = MatMul(A, V) Y = Add(P, Q))");
  const char* const node = "K=32 N=2 bits=4 block_size=16 level=0 FLOAT [n, 2]";
  EXPECT_THAT(Inspected(Must(Decode(proto, Types::kInferred))), ElementsAre(node, node));
  EXPECT_THAT(Must(RunOnOnes(proto)), ElementsAre(288, -960));
}

TEST(DequantizeForm, IsRefusedWithTheReasonIfNoMatMulNBitsEqualsIt) {
  const auto proto = Layer("W = DequantizeLinear<block_size = 16>(x, S) Y = MatMul(A, W)");
  const auto reason = HasSubstr("axis is 1, expected 0 or -2");
  EXPECT_THAT(Inspected(Must(Decode(proto))), ElementsAre(reason));
  EXPECT_THAT(Complaint(RunOnOnes(proto)), reason);
}

TEST(DequantizeForm, ServesOnlyAsTheWeightsOfAMatMul) {
  for (const std::string use : {"Relu(W)", "MatMul(W, S)", "Identity(W)"}) {
    const auto proto = Layer("W = DequantizeLinear<axis = 0, block_size = 16>(x, S) Y = " + use);
    EXPECT_THAT(Complaint(RunOnOnes(proto)), HasSubstr("expected only a MatMul"));
    EXPECT_THAT(Inspected(Must(Decode(proto))), ElementsAre());
  }
}

TEST(DequantizeForm, IsNotInTheCoreDialect) {
  Model model = Must(Decode(Layer(kForm)));
  model.dialect = Dialect::kCore;
  EXPECT_THAT(Inspected(model), ElementsAre());
  EXPECT_THAT(Complaint(Evaluate(model, {{"A", Ones({1, 32})}})), HasSubstr("found this operator"));
}

TEST(DequantizeForm, TakesNoBiasAndFusionSaysWhy) {
  onnx::ModelProto proto =
      Layer("W = DequantizeLinear<axis = 0, block_size = 16>(x, S) P = MatMul(A, W) Y = Add(P, C)");
  const std::string before = proto.SerializeAsString();
  EXPECT_THAT(Must(FuseBias(proto)).without_fusion,
              ElementsAre(testing::Pair(HasSubstr("no input for a bias"), 1)));
  EXPECT_EQ(proto.SerializeAsString(), before);
}

}  // namespace
}  // namespace nbits::graph
