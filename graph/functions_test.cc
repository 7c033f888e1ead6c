#include "graph/functions.h"

#include <onnx/checker.h>

#include "graph/analysis.h"
#include "graph/fusion.h"
#include "graph/onnx_schemas.h"
#include "graph/testing.h"

namespace nbits::graph {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr char kHeader[] =
    R"( <domain: "local", opset_import: ["" : 21, "com.microsoft" : 1, "local" : 1]> )";

// `linear` is called directly, and through `outer`, whose scales are a tensor attribute.
onnx::ModelProto Nested() {
  return FromText(Format(R"((float[16] A) => (float[2] Z) <WEIGHTS> {{
        X = local.linear<k = 16>(A, B, S)
        Y = local.outer<depth = 16, scales = float[2] {{3, 1}}>(A, B, X)
        Z = Identity(Y) }}
      {0} linear <k, block: int = 16> (a, b, s, c) => (y) {{
        y = com.microsoft.MatMulNBits<K: int = @k, N = 2, block_size: int = @block>(a, b, s, , , c) }}
      {0} outer <depth, scales> (a, b, c) => (z) {{
        s = Constant<value: tensor = @scales>()
        z = local.linear<k: int = @depth>(a, b, s, c) }})",
                         kHeader));
}

TEST(Functions, RunWithReferencesDefaultsAndOmittedInputsAlsoAfterWriting) {
  const Model model = Must(Decode(Nested()));
  EXPECT_THAT(Must(Evaluate(model, {{"A", Ones({16})}})), ElementsAre(16 + 48, -64 - 32));

  onnx::ModelProto written;
  ASSERT_TRUE(written.ParseFromString(Must(SerializeModel(model))));
  RegisterOnnxSchemas();
  onnx::checker::check_model(written);
  EXPECT_THAT(Must(Evaluate(Must(Decode(written)), {{"A", Ones({16})}})), ElementsAre(64, -96));
}

TEST(Functions, EachCallIsAnalysedWithItsOwnOperands) {
  std::vector<std::string> seen;
  ForEachQuantizedNode(Must(Decode(Nested())), 1, [&](const QuantizedNode& found) {
    seen.push_back(Format("{}: {}, scale {}", found.label, Must(found.description).configuration,
                          Elements<float>(found.Constant(2).value().bytes)[0]));
  });
  EXPECT_THAT(seen, ElementsAre("X/y: K=16 N=2 bits=4 block_size=16 level=0, scale 1",
                                "Y/z/y: K=16 N=2 bits=4 block_size=16 level=0 bias, scale 3"));
}

TEST(Functions, ABiasIsFusedOnlyIfEveryCallAllowsIt) {
  const auto layers = [](std::string_view second_addend) {
    return FromText(Format(
        R"((float[16] A) => (float[2] Y, float[2] Z) <WEIGHTS, float[1] one = {{1}}> {{
          Y = local.layer(A, B, S, S)
          Z = local.layer(A, B, S, {}) }}
        {} layer (a, b, s, c) => (z) {{ y = MATMUL(a, b, s) z = Add(y, c) }})",
        second_addend, kHeader));
  };
  onnx::ModelProto proto = layers("one");
  EXPECT_EQ(Must(FuseBias(proto)).fused, 0);
  proto = layers("S");
  EXPECT_EQ(Must(FuseBias(proto)).fused, 2);
  EXPECT_EQ(proto.functions(0).node_size(), 1);
  EXPECT_THAT(Must(Evaluate(Must(Decode(proto)), {{"A", Ones({16})}})), ElementsAre(17, -62));
}

TEST(Functions, RecursionAndEndlessExpansionAreRefused) {
  const std::string graph = "(float A) => (float Y) { Y = local.f0(A) }";
  EXPECT_THAT(Complaint(Decode(FromText(graph + kHeader + "f0 (a) => (y) { y = local.f0(a) }"))),
              HasSubstr("'f0' calls itself"));
  std::string doubling = graph;
  for (int i = 0; i < 40; ++i) {
    doubling +=
        Format("{0} f{1} (a) => (y) {{ x = local.f{2}(a) y = local.f{2}(x) }}", kHeader, i, i + 1);
  }
  EXPECT_THAT(Complaint(Decode(FromText(doubling))), HasSubstr("expand to more than"));
}

}  // namespace
}  // namespace nbits::graph
