#include "graph/testing.h"

namespace nbits::graph {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Model Load(const std::string& text) { return Must(Decode(FromText(text))); }

Tensor Bool(bool value) { return Tensor::Of(ElementType::kBool, {}, std::vector<uint8_t>{value}); }

TEST(Session, FindsWeightsBehindConstantIdentityAndReshape) {
  const Model model = Load(R"((float[n, 16] A) => (float[n, 2] Z) <WEIGHTS, int64[1] all = {-1}> {
      flat = Reshape(B, all)
      shape = Constant<value_ints = [2, 1, -1]>()
      shaped = Reshape(flat, shape)
      same = Identity(shaped)
      scales = Constant<value = float[2, 1] {3, 1}>()
      Y = MATMUL(A, same, scales, , , S)
      column = Constant<value = float[2, 1] {100, 200}>()
      Z = Add(Y, column) })");
  EXPECT_THAT(Must(Evaluate(model, {{"A", Ones({2, 16})}})), ElementsAre(149, 70, 249, 170));
}

TEST(Session, GathersCastsMultipliesAndRectifies) {
  const Model model = Load(R"((float[2] A) => (float[2, 2] Y) {
      table = Constant<value = uint8[3, 2] {1, 2, 3, 4, 5, 255}>()
      indices = Constant<value_ints = [-1, 0]>()
      rows = Gather(table, indices)
      values = Cast<to = 1>(rows)
      signs = Constant<value = float[2, 1] {2, -1}>()
      product = Mul(values, signs)
      Y = Relu(product) })");
  EXPECT_THAT(Must(Evaluate(model, {{"A", Ones({2})}})), ElementsAre(10, 510, 0, 0));
}

TEST(Session, RunsTheChosenBranchAndDoesNotTakeItsResultForAConstant) {
  const Model model =
      Load(R"((float[16] A, bool first) => (float[2] Y) <WEIGHTS, float[2] T = {5, 5}> {
      scales = If(first) <then_branch = a() => (float[2] s) { s = Identity(S) },
                          else_branch = b() => (float[2] t) { t = MATMUL(A, B, T) }>
      Y = MATMUL(A, B, scales) })");
  optimized::Context context;
  OptimizedBackend backend(context);
  Session session(model, backend);
  const auto run = [&](bool first) {
    return Elements<float>(
        Must(session.Run({{{"A", Ones({16})}, {"first", Bool(first)}}}))[0].tensor.bytes);
  };
  EXPECT_THAT(run(true), ElementsAre(16, -64));
  EXPECT_THAT(run(false), ElementsAre(16 * 80, 32 * 160));
}

TEST(Session, LetsAnInputReplaceItsInitializerForOneRun) {
  const Model model =
      Load("(float[16] A, float[2] S) => (float[2] Y) <WEIGHTS> { Y = MATMUL(A, B, S) }");
  optimized::Context context;
  OptimizedBackend backend(context);
  Session session(model, backend);
  const auto run = [&](const std::vector<NamedTensor>& inputs) {
    return Elements<float>(Must(session.Run(inputs))[0].tensor.bytes);
  };
  EXPECT_THAT(run({{"", Ones({16})}}), ElementsAre(16, -64));
  EXPECT_THAT(run({{"S", Ones({2})}, {"A", Ones({16})}}), ElementsAre(16, -32));
  EXPECT_THAT(run({{"A", Ones({16})}}), ElementsAre(16, -64));
}

TEST(Session, SaysWhatIsWrongWithTheInputs) {
  const Model model = Load(
      "(float[n, 16] A, float[2] C) => (float[n, 2] Y) <WEIGHTS> { Y = MATMUL(A, B, S, , , C) }");
  const NamedTensor a = {"A", Ones({1, 16})};
  const NamedTensor c = {"C", Ones({2})};
  EXPECT_EQ(Complaint(Evaluate(model, {a})), "input 'C' is not given, expected FLOAT [2]");
  EXPECT_EQ(Complaint(Evaluate(model, {a, a})), "input 'A' is given twice, expected once");
  EXPECT_EQ(Complaint(Evaluate(model, {{"A", Ones({16})}, c})),
            "input 'A' is FLOAT [16], expected FLOAT [n, 16]");
  EXPECT_EQ(Complaint(Evaluate(model, {a, c, {"", c.tensor}})),
            "found 3 input tensors, expected 2");
  EXPECT_THAT(Complaint(Evaluate(model, {c, {"", a.tensor}})),
              HasSubstr("stands in the place of 'A'"));
}

TEST(Session, NamesTheNodeThatItCannotRun) {
  const auto complaint = [](const std::string& body) {
    return Complaint(Evaluate(Load("(float[16] A) => (float[2] Y) <WEIGHTS> { " + body + " }"),
                              {{"A", Ones({16})}}));
  };
  EXPECT_THAT(complaint("Y = Tanh(A)"), HasSubstr("Tanh 'Y': found this operator"));
  EXPECT_THAT(complaint("Y = MATMUL(A, W, S)"), HasSubstr("MatMulNBits 'Y': 'W' is not defined"));
  EXPECT_THAT(complaint("Y = Add(A, S)"), HasSubstr("shapes [16] and [2]"));
  EXPECT_THAT(complaint("s = Constant<value_ints = [5, -1]>() Y = Reshape(A, s)"),
              HasSubstr("shape is [5, -1]"));
}

TEST(Session, TakesAnAbsentOpsetForVersion1) {
  onnx::ModelProto proto =
      FromText("(float[16] A) => (float[2] Y) <WEIGHTS> { Y = MATMUL(A, B, S) }");
  proto.clear_opset_import();
  EXPECT_THAT(Must(Evaluate(Must(Decode(proto)), {{"A", Ones({16})}})), ElementsAre(16, -64));
}

}  // namespace
}  // namespace nbits::graph
