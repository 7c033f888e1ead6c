// Small files that ask for a great deal, each in a process that may take 1 GB more.

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "base/confined.h"
#include "graph/analysis.h"
#include "graph/testing.h"

namespace nbits::graph {
namespace {

using testing::HasSubstr;

// The error that `work` ends with.
template <class Work>
std::string Capped(const Work& work) {
  const auto message = [&] {
    const auto result = work();
    return result ? "no error" : result.error().ToString();
  };
  return RunConfined({.bytes = 1 << 30, .seconds = 60}, message).value_or("it died");
}

Status Inspect(const onnx::ModelProto& proto) {
  Status status = Fail("no node");
  ForEachQuantizedNode(NBITS_TRY(Decode(proto, Types::kInferred)), 1,
                       [&](const QuantizedNode& found) {
                         status = found.description.transform([](const Description&) {});
                       });
  return status;
}

TEST(Confined, SurvivesACrashAndALackOfMemory) {
  const Allowance allowance = {.bytes = 1 << 20, .seconds = 60};
  EXPECT_EQ(RunConfined(allowance, [] { return "answer"; }), "answer");
  EXPECT_EQ(RunConfined(allowance, [] { return std::to_string(std::raise(SIGSEGV)); }),
            std::nullopt);
  EXPECT_EQ(RunConfined(allowance, [] { return std::string(1 << 28, 'x'); }), std::nullopt);
}

TEST(Limits, ATensorThatClaimsToBeHuge) {
  onnx::ModelProto proto = FromText("(float[1, 16] A) => (Y) <WEIGHTS> { Y = MATMUL(A, B, S) }");
  onnx::TensorProto& b = *proto.mutable_graph()->mutable_initializer(0);
  b.set_dims(0, int64_t{1} << 40);
  EXPECT_THAT(Capped([&] { return Inspect(proto); }), HasSubstr("B holds 16 bytes"));
  b.mutable_dims()->resize(100'000, 1);
  EXPECT_THAT(Capped([&] { return Inspect(proto); }), HasSubstr("has rank 100000"));
}

TEST(Limits, AHugeOutput) {
  const Model model =
      Must(Decode(FromText("(float[m, 1] A, float[n] B) => (Y) { Y = Add(A, B) }")));
  const auto sum = [&](int64_t size) {
    return Capped([&] { return Evaluate(model, {{"A", Ones({size, 1})}, {"B", Ones({size})}}); });
  };
  EXPECT_THAT(sum(1 << 22), HasSubstr("expected at most this machine's memory"));
  EXPECT_THAT(sum(20'000), HasSubstr("out of memory: the output needs 1600000000 bytes"));
}

TEST(Limits, DeepNesting) {
  onnx::ModelProto proto;
  onnx::GraphProto* graph = proto.mutable_graph();
  for (int depth = 0; depth < 200; ++depth) graph = graph->add_node()->add_attribute()->mutable_g();
  EXPECT_THAT(Capped([&] { return Inspect(proto); }), HasSubstr("nested too deeply"));
}

TEST(Limits, AShapeThatDoublesWithEachNodeSpoilsOnlyTheInference) {
  std::string nodes = "s0 = Shape(A) ";
  for (int i = 0; i < 40; ++i) nodes += Format("s{} = Concat<axis = 0>(s{}, s{}) ", i + 1, i, i);
  const auto proto =
      FromText("(float[1, 16] A) => (Y) <WEIGHTS> { " + nodes + "Y = MATMUL(A, B, S) }");
  EXPECT_EQ(Capped([&] { return Inspect(proto); }), "no error");
}

TEST(Limits, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const Path path = TestDirectory() / "output";
  Must(WriteFile(path, "old"));
  EXPECT_THAT(Capped([&] {
                const rlimit small = {1000, 1000};
                setrlimit(RLIMIT_FSIZE, &small);
                std::signal(SIGXFSZ, SIG_IGN);
                return WriteFile(path, std::string(100'000, 'x'));
              }),
              HasSubstr("output: File too large"));
  EXPECT_EQ(Must(MapFile(path)).text(), "old");
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(path.parent_path())), 1);
}

}  // namespace
}  // namespace nbits::graph
