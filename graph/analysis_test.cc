#include "graph/analysis.h"

#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

#include "graph/gradient.h"
#include "graph/onnx_schemas.h"
#include "graph/tensor_proto.h"
#include "graph/testing.h"
#include "schema/encoded_layout.h"

namespace nbits::graph {
namespace {

using enum ElementType;
using testing::ElementsAre;
using testing::HasSubstr;

// For each quantized node, its output's type or why it is refused.
std::vector<std::string> Outputs(const Model& model) {
  std::vector<std::string> outputs;
  ForEachQuantizedNode(model, 1, [&](const QuantizedNode& found) {
    outputs.push_back(found.description ? found.description->inference.output.ToString()
                                        : Complaint(found.description));
  });
  return outputs;
}

void CheckStrictly(onnx::ModelProto& proto) {
  RegisterOnnxSchemas();
  onnx::checker::check_model(proto);
  onnx::shape_inference::InferShapes(proto, onnx::OpSchemaRegistry::Instance(),
                                     onnx::ShapeInferenceOptions(true, 1));
}

constexpr const char* kEmbedding = R"((int64[batch, 3] ids) => (float[batch, 3, 2] Z)
    <WEIGHTS, uint8[1, 8] table = {0, 0, 0, 0, 0, 0, 0, 0}, float[1, 1] T = {1}> {
    rows = com.microsoft.GatherBlockQuantized(table, ids, T)
    A = Relu(rows)
    Y = MATMUL(A, B, S)
    Z = Relu(Y) })";

TEST(Analysis, ALegalNodeThatIsTooLargeForTheKernelsHasAReasonInPlaceOfItsMemory) {
  const Node node = {.attributes = {{"K", int64_t{1} << 59}, {"N", 1}, {"block_size", 32}},
                     .inputs = {Operand{{kFloat}}, Operand{}, Operand{}}};
  const Description description = Must(MatMulOperator().describe(node, 1));
  EXPECT_THAT(Complaint(description.memory.value()), HasSubstr("no optimized kernel where K is"));
}

TEST(OnnxSchemas, MakeTheCheckerAndShapeInferenceWork) {
  onnx::ModelProto proto = FromText(kEmbedding);
  CheckStrictly(proto);
  std::vector<std::string> types;
  for (const auto& info : proto.graph().value_info())
    types.push_back(DecodeType(info.type()).ToString());
  EXPECT_THAT(types,
              ElementsAre("FLOAT [batch, 3, 16]", "FLOAT [batch, 3, 16]", "FLOAT [batch, 3, 2]"));
}

TEST(OnnxSchemas, ReportTheValidatorsRefusal) {
  onnx::ModelProto proto =
      FromText("(float[15] A) => (float[2] Y) <WEIGHTS> { Y = MATMUL(A, B, S) }");
  EXPECT_THAT([&] { CheckStrictly(proto); },
              testing::ThrowsMessage<std::exception>(HasSubstr("ends in K = 16 [a-shape]")));
}

TEST(Analysis, FollowsShapesThroughOtherOperators) {
  EXPECT_THAT(Outputs(Must(Decode(FromText(kEmbedding), Types::kInferred))),
              ElementsAre("FLOAT [batch, 3, 16]", "FLOAT [batch, 3, 2]"));
}

TEST(Analysis, GoesOnAfterARefusalAndIntoSubgraphs) {
  const auto proto = FromText(
      R"((float[n, 16] A, bool c, int8[4, 16] table, int64 i) => (float[n, 2] Y) <WEIGHTS> {
      row = com.microsoft.GatherBlockQuantized(table, i, S)
      Y = If(c) <then_branch = a() => (float[n, 2] t) { r = Relu(A) t = MATMUL(r, B, S) },
                 else_branch = b() => (float[n, 2] e) { e = MATMUL(A, B, missing) }> })");
  EXPECT_THAT(Outputs(Must(Decode(proto, Types::kInferred))),
              ElementsAre(HasSubstr("data has type INT8, expected"), "FLOAT [n, 2]",
                          HasSubstr("'missing' is not defined")));
}

TEST(Analysis, DescribesWhatOnlyOnnxRuntimeAllowsUnlessTheDialectIsCore) {
  const auto proto = FromText(
      R"((int4[16, 5] table, int64[n] i, float[1, 5] T, float16[2] Z, int32[16] g) => (float[n, 2] Y)
      <WEIGHTS> {
      columns = com.microsoft.GatherBlockQuantized<gather_axis = -1, quantize_axis = 0>(table, i, T)
      A = Transpose(columns)
      Y = com.microsoft.MatMulNBits<K = 16, N = 2, block_size = 16, accuracy_level = 2>(A, B, S, Z, g)
      })");
  Model model = Must(Decode(proto, Types::kInferred));
  EXPECT_THAT(Outputs(model), ElementsAre("FLOAT [16, n]", "FLOAT [n, 2]"));
  std::vector<std::string> configurations;
  ForEachQuantizedNode(model, 1, [&](const QuantizedNode& found) {
    configurations.push_back(Must(found.description).configuration);
    EXPECT_EQ(Complaint(found.description->memory.value()), "ok");
  });
  EXPECT_THAT(configurations,
              ElementsAre("data=INT4[16, 5] bits=4 block_size=128 gather_axis=-1 quantize_axis=0",
                          "K=16 N=2 bits=4 block_size=16 level=2 zero_points=FLOAT16 g_idx"));
  model.dialect = Dialect::kCore;
  EXPECT_THAT(Outputs(model), ElementsAre("data has type INT4, expected UINT8 [data-type]",
                                          HasSubstr("[accuracy-level]")));
}

TEST(Analysis, InfersThroughAnEncodedGraphInputThatCannotRun) {
  Model model = Must(Decode(FromText(R"((float[n, 16] A) => (float Z) <WEIGHTS> {
      Y = com.microsoft.MatMulNBits<K = 16, N = 16, block_size = 32, bits = 3>(A, E)
      R = Relu(Y)
      Z = MATMUL(R, B, S) })")));
  model.graph.outputs[0].declared = {};
  model.graph.inputs.push_back(
      {"E", Operand::Of(
                DeclareEncoded({.K = 16, .N = 16, .bits = 3, .block_size = 32, .type = kFloat}))});
  model = Must(ParseModel(AsBytes(Must(SerializeModel(model))), Types::kInferred));
  EXPECT_THAT(Outputs(model), ElementsAre("FLOAT [n, 16]", "FLOAT [n, 2]"));
  EXPECT_EQ(Complaint(Evaluate(model, {{"A", Ones({1, 16})}})),
            "input 'E' is an encoded value, expected an initializer for it");
}

// What the backward graph computes is tested on ONNX Runtime, in
// conformance/quality/onnxruntime_test.cc.
TEST(Gradient, IsAWellTypedStandardGraph) {
  Node node = {.attributes = {{"K", 40}, {"N", 5}, {"bits", 2}, {"block_size", 16}},
               .inputs = {Typed(kFloat16, {7, 40}), Typed(kUint8, {5, 3, 4}), Typed(kFloat16, {15}),
                          Typed(kUint8, {5}), std::nullopt, Typed(kFloat16, {5})}};
  onnx::ModelProto proto;
  ASSERT_TRUE(proto.ParseFromString(Must(SerializeModel(Must(MatMulBackward(node))))));
  CheckStrictly(proto);
  for (const auto& each : proto.graph().node()) EXPECT_EQ(each.domain(), "");
  EXPECT_EQ(DecodeType(proto.graph().output(0).type()).ToString(), "FLOAT16 [7, 40]");
  EXPECT_EQ(DecodeType(proto.graph().output(1).type()).ToString(), "FLOAT16 [5]");

  node.inputs = {
      Operand{},
      Operand::Of(DeclareEncoded({.K = 40, .N = 5, .bits = 2, .block_size = 16, .type = kFloat}))};
  EXPECT_THAT(Complaint(MatMulOperator().gradient(node)), HasSubstr("inference-only"));
  EXPECT_EQ(Complaint(GatherOperator().gradient({})), "GatherBlockQuantized has no gradient");
}

TEST(Gradient, TakesGroupsAndZeroPointsOfAnotherTypeAndRefusesEmptyWeights) {
  Node node = {.attributes = {{"K", 40}, {"N", 5}, {"block_size", 16}},
               .inputs = {Typed(kFloat, {7, 40}), Typed(kUint8, {5, 3, 8}), Typed(kFloat, {15}),
                          Typed(kFloat16, {15}), Typed(kInt32, {48})},
               .dialect = Dialect::kOnnxRuntime};
  onnx::ModelProto proto;
  ASSERT_TRUE(proto.ParseFromString(Must(SerializeModel(Must(MatMulBackward(node))))));
  CheckStrictly(proto);
  EXPECT_EQ(proto.graph().input().rbegin()->name(), "g_idx");

  node.attributes[0].value = 0;
  node.inputs = {Typed(kFloat, {7, 0}), Typed(kUint8, {5, 0, 8}), Typed(kFloat, {0})};
  EXPECT_THAT(Complaint(MatMulBackward(node)), HasSubstr("K is 0 and N is 5, expected weights"));
}

}  // namespace
}  // namespace nbits::graph
