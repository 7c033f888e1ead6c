// Tests against the real ONNX Runtime. NBITS_PYTHON and NBITS_FAULTY_PYTHON name the two Pythons of
// tools/runtimes.

#include <cmath>
#include <cstdlib>

#include "conformance/generate/entries.h"
#include "conformance/operators/matmul/recipe.h"
#include "conformance/reports/terminal.h"
#include "conformance/run/adapter.h"
#include "conformance/run/testing.h"
#include "graph/fusion.h"
#include "graph/gradient.h"
#include "graph/model_file.h"
#include "reference/floating.h"
#include "reference/gradient.h"

namespace nbits::conformance {
namespace {

using enum ElementType;

std::unique_ptr<Adapter> Start(const char* variable, const char* option = "optimization=all") {
  const char* python = std::getenv(variable);
  return std::make_unique<Adapter>(
      "onnxruntime",
      std::vector<std::string>{python ? python : "python3", "-B",
                               "conformance/adapters/onnxruntime_adapter.py", option},
      std::chrono::minutes(1));
}

Adapter& OnnxRuntime() {
  // Unoptimized, or it would fuse the bias by itself.
  static const auto adapter = Start("NBITS_PYTHON", "optimization=disable");
  return *adapter;
}

// On exact data, so that every correct way to compute gives the same.
std::vector<MatMulRecipe> Recipes() {
  std::vector<MatMulRecipe> recipes;
  for (const ElementType type : {kFloat, kFloat16}) {
    for (const int bits : {2, 4, 8}) {
      for (const auto form : {ZeroPoints::kAbsent, ZeroPoints::kPacked, ZeroPoints::kFloating}) {
        for (const Dims& rows : {Dims{}, Dims{2, 3}}) {
          recipes.push_back({.format = {.K = 70,
                                        .N = 5,
                                        .bits = bits,
                                        .block_size = rows.empty() ? 16 : 32,
                                        .type = type,
                                        .zero_points = form},
                             .rows = rows,
                             .bias = true,
                             .flat_scales = rows.empty(),
                             .flat_zero_points = rows.empty()});
        }
      }
    }
  }
  return recipes;
}

void ExpectPass(const Case& c) {
  const CaseResult result = Must(Judge(c, OnnxRuntime()));
  EXPECT_EQ(Name(result.verdict), "pass") << c.info.id << ": " << result.message;
}

TEST(OnnxRuntime, FusedAndUnfusedModelsAgree) {
  for (const MatMulRecipe& recipe : Recipes()) {
    if (recipe.format.bits == 8 && recipe.format.zero_points == ZeroPoints::kFloating)
      continue;  // It has no such kernel.
    Case c = Must(EntryOf(recipe, "").make());
    graph::GraphNode& product = c.model.graph.nodes[0];
    product.inputs.resize(matmul::kGIdx);
    product.outputs = {"product"};
    c.model.graph.nodes.push_back({"Add", "", {"bias", "product"}, {"Y"}});
    ExpectPass(c);

    c.directory = Path(testing::TempDir()) / c.info.id;
    Must(WriteCase(c, c.directory, Contents::kQuestions));
    EXPECT_EQ(Must(graph::FuseBias(ModelPath(c.directory), ModelPath(c.directory))).fused, 1);
    ExpectPass(c);
  }
}

TEST(OnnxRuntime, TheBackwardGraphAgreesWithTheReferenceGradient) {
  for (const MatMulRecipe& recipe : Recipes()) {
    const Case forward = Must(EntryOf(recipe, "").make());
    const CaseNode node = Must(NodesOf(forward.model, forward.data_sets[0]))[0];
    const auto problem = Must(CheckMatMul(node.node));
    std::vector<double> values(ElementCount(problem->output_dims));
    Random random(forward.info.id);
    for (double& value : values) value = random.Between(-9, 9);
    const Tensor dy = reference::FloatTensor(recipe.format.type, problem->output_dims, values);
    const reference::MatMulGradient gradient = Must(reference::Gradient(problem, dy));

    Case backward = {forward.info, Must(graph::MatMulBackward(node.node))};
    DataSet& data = backward.data_sets.emplace_back(DataSet{{{"dY", dy}}});
    for (const graph::Value& constant : forward.model.graph.initializers) {
      if (constant.name != "bias") data.inputs.push_back({constant.name, Must(constant.load())});
    }
    for (const auto& [name, tensor] :
         {graph::NamedTensor{"dA", gradient.a}, {"dbias", gradient.bias}}) {
      data.expected.push_back(
          {{name, tensor}, Tensor::Of(kDouble, tensor.dims, std::vector<double>(tensor.size()))});
    }
    ExpectPass(backward);
  }
}

TEST(OnnxRuntime, TheDiagnosisSeparatesTheFaultsOfAnOldRelease) {
  const Report report =
      Must(RunSuite(Golden(), {}, [] { return Start("NBITS_FAULTY_PYTHON"); }, {}));
  const std::vector<Finding> findings = Diagnose(report);
  using Expected = testing::Matcher<std::vector<std::string>>;
  // The last reads memory that was never written, so which of its two forms stands out varies.
  for (const Expected& traits : std::vector<Expected>{
           testing::Contains("block_size>=512"),
           testing::IsSupersetOf({"bits=4", "zero_points=packed", "blocks odd"}),
           testing::AllOf(testing::Contains("level=4"),
                          testing::Contains(testing::AnyOf("scales_source=input",
                                                           "zero_points_source=input")))}) {
    EXPECT_THAT(findings,
                testing::Contains(testing::AllOf(testing::Field(&Finding::verdict, Verdict::kWrong),
                                                 testing::Field(&Finding::traits, traits))))
        << Summary({report, "golden"}, "");
  }
}

}  // namespace
}  // namespace nbits::conformance
