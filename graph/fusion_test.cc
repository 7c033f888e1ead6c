#include "graph/fusion.h"

#include <onnx/checker.h>

#include "graph/onnx_schemas.h"
#include "graph/testing.h"
#include "schema/encoded_layout.h"

namespace nbits::graph {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

onnx::ModelProto Layer(const std::string& body, const std::string& inputs = "",
                       const std::string& outputs = "") {
  return FromText("(float[16] A" + inputs + ") => (float[2] Z" + outputs +
                  ") <WEIGHTS, float[2] C = {1, 2}> { " + body + " }");
}

// The operators that are left. The result must be a sound model that computes the same.
std::string Fused(onnx::ModelProto proto, const std::vector<NamedTensor>& more_inputs = {}) {
  std::vector<NamedTensor> inputs = more_inputs;
  inputs.push_back({"A", Ones({16})});
  const auto before = Must(Evaluate(Must(Decode(proto)), inputs));
  Must(FuseBias(proto));
  RegisterOnnxSchemas();
  onnx::checker::check_model(proto);
  EXPECT_EQ(Must(Evaluate(Must(Decode(proto)), inputs)), before);
  std::vector<std::string> operators;
  for (const auto& node : proto.graph().node()) operators.push_back(node.op_type());
  return Join(operators, " ");
}

void ExpectUntouched(onnx::ModelProto proto) {
  const std::string before = proto.SerializeAsString();
  EXPECT_EQ(Must(FuseBias(proto)).fused, 0);
  EXPECT_EQ(proto.SerializeAsString(), before);
}

TEST(FuseBias, TakesTheOperandsInEitherOrder) {
  EXPECT_EQ(Fused(Layer("Y = MATMUL(A, B, S) Z = Add(Y, C)")), "MatMulNBits");
  EXPECT_EQ(Fused(Layer("Y = MATMUL(A, B, S, S, , ) Z = Add(C, Y)")), "MatMulNBits");
}

TEST(FuseBias, TakesANodeWithGroups) {
  EXPECT_EQ(Fused(Layer("Y = MATMUL(A, B, S, , g) Z = Add(Y, C)", ", int32[16] g"),
                  {{"g", Tensor::Of(ElementType::kInt32, {16}, std::vector<int32_t>(16))}}),
            "MatMulNBits");
}

TEST(FuseBias, TakesAnAddThatStandsBeforeItsProduct) {
  EXPECT_EQ(Fused(Layer("Z = Add(Y, C) Y = MATMUL(A, B, S)")), "MatMulNBits");
}

TEST(FuseBias, KeepsTheGraphSortedWhenTheBiasComesLate) {
  EXPECT_EQ(Fused(Layer("Y = MATMUL(A, B, S) D = Add(C, C) Z = Add(Y, D)")), "Add MatMulNBits");
}

// ONNX Runtime does not infer this shape, and refuses a bias whose shape it does not know.
TEST(FuseBias, DeclaresTheShapeOfAComputedBias) {
  onnx::ModelProto proto = Layer(R"(dims = Shape(B)
      zero = Constant<value_ints = [0]>() one = Constant<value_ints = [1]>()
      n = Slice(dims, zero, one) x = Constant<value_float = 1.0>() D = Expand(x, n)
      Y = MATMUL(A, B, S) Z = Add(Y, D))");
  EXPECT_EQ(Must(FuseBias(proto)).fused, 1);
  const std::vector<Value> declared = Must(Decode(proto)).graph.value_info;
  ASSERT_EQ(declared.size(), 1);
  EXPECT_EQ(declared[0].name + " " + declared[0].declared.type.ToString(), "D FLOAT [2]");
}

TEST(FuseBias, FusesOneOfTwoProductsInASum) {
  EXPECT_EQ(Fused(Layer("X = MATMUL(A, B, S) Y = MATMUL(A, B, C) Z = Add(X, Y)")),
            "MatMulNBits MatMulNBits");
}

TEST(FuseBias, FusesInsideSubgraphs) {
  onnx::ModelProto proto =
      Layer(R"(Z = If(c) <then_branch = a() => (float[2] t) { Y = MATMUL(A, B, S) t = Add(Y, C) },
                                              else_branch = b() => (float[2] e) { e = Identity(C) }>)",
            ", bool c");
  EXPECT_EQ(Fused(proto, {{"c", Tensor::Of(ElementType::kBool, {}, std::vector<uint8_t>{1})}}),
            "If");
  EXPECT_EQ(Must(FuseBias(proto)).fused, 1);
}

TEST(FuseBias, LeavesAProductThatHasAnotherReader) {
  ExpectUntouched(Layer("Y = MATMUL(A, B, S) Z = Add(Y, Y)"));
  ExpectUntouched(Layer("Y = MATMUL(A, B, S) Z = Add(Y, C) R = Relu(Y)"));
  ExpectUntouched(Layer("Y = MATMUL(A, B, S) Z = Add(Y, C)", "", ", float[2] Y"));
  ExpectUntouched(Layer(R"(Y = MATMUL(A, B, S) Z = Add(Y, C)
      R = If(c) <then_branch = a() => (float[2] t) { t = Relu(Y) }, else_branch = b() => (float[2] e) { e = Relu(C) }>)",
                        ", bool c"));
}

TEST(FuseBias, LeavesAnAddendThatIsNotProvablyABias) {
  for (const char* type : {"float[n]", "float[1]", "float[1, 2]", "float[]", "float16[2]"}) {
    ExpectUntouched(Layer("Y = MATMUL(A, B, S) Z = Add(Y, D)", Format(", {} D", type)));
  }
  // A caller may replace this initializer by one of another length.
  ExpectUntouched(Layer("Y = MATMUL(A, B, S) Z = Add(Y, C)", ", float[n] C"));
}

TEST(FuseBias, LeavesANodeThatIsInvalidOrHasABias) {
  ExpectUntouched(Layer("Y = MATMUL(A, B, S, , , C) Z = Add(Y, C)"));
  ExpectUntouched(Layer("Y = MATMUL(A, B, A) Z = Add(Y, C)"));
}

TEST(FuseBias, KeepsEncodedWeightsAndAllElse) {
  Model model = Must(Decode(Layer("Y = MATMUL(A, E) Z = Add(Y, C)")));
  const MatMulFormat format = {.K = 16, .N = 2, .block_size = 16, .type = ElementType::kFloat};
  const std::vector<Value>& constants = model.graph.initializers;
  model.graph.initializers.push_back(
      {"E", Operand::Of(Encode(
                {format, Must(constants[0].load()).bytes, Must(constants[1].load()).bytes}))});
  onnx::ModelProto proto;
  ASSERT_TRUE(proto.ParseFromString(Must(SerializeModel(model))));
  proto.set_doc_string("kept");
  onnx::ModelProto expected = proto;

  EXPECT_EQ(Must(FuseBias(proto)).fused, 1);
  EXPECT_THAT(Must(Evaluate(Must(Decode(proto)), {{"A", Ones({16})}})), ElementsAre(17, -62));
  *expected.mutable_graph()->mutable_node() = proto.graph().node();
  EXPECT_EQ(proto.SerializeAsString(), expected.SerializeAsString());
}

TEST(FuseBias, CarriesExternalDataAlongAndOverwritesNone) {
  const Path root = TestDirectory();
  onnx::ModelProto proto = Layer("Y = MATMUL(A, B, S) Z = Add(Y, C)");
  MoveOut(*proto.mutable_graph()->mutable_initializer(0), root / "in/data/b", "data/b");
  Must(WriteFile(root / "in/m.onnx", proto.SerializeAsString()));
  for (const char* name : {"in/fused.onnx", "out/fused.onnx", "out/again.onnx"}) {
    EXPECT_EQ(Must(FuseBias(root / "in/m.onnx", root / name)).fused, 1);
    EXPECT_THAT(Must(Evaluate(Must(ReadModel(root / name)), {{"A", Ones({16})}})),
                ElementsAre(17, -62));
  }
  Must(WriteFile(root / "taken/data/b", "precious"));
  EXPECT_THAT(Complaint(FuseBias(root / "in/m.onnx", root / "taken/fused.onnx")),
              HasSubstr("other content"));
  EXPECT_FALSE(std::filesystem::exists(root / "taken/fused.onnx"));
  EXPECT_THAT(Complaint(FuseBias(root / "in/m.onnx", root / "in/data/b")),
              HasSubstr("external data"));
}

}  // namespace
}  // namespace nbits::graph
