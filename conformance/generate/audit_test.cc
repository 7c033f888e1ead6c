#include "conformance/generate/audit.h"

#include "conformance/generate/entries.h"
#include "conformance/generate/model_runtime.h"
#include "conformance/operators/matmul/recipe.h"
#include "conformance/operators/matmul/stages.h"
#include "conformance/run/own.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Audit AuditOf(const Recipe& recipe) {
  return conformance::AuditOf(Must(EntryOf(recipe, "").make()).model);
}

TEST(Audit, EveryNodeWithConstantWeightsBecomesACaseThatWePass) {
  Random random("audit");
  size_t audited = 0;
  for (int i = 0; i < 60; ++i) {
    const Suite suite = AuditOf(DrawRecipe(random)).suite;
    audited += suite.size();
    EXPECT_THAT(
        Failures(Must(RunSuite(suite, {}, [] { return OwnRuntime::Create("optimized", {}); }, {}))),
        IsEmpty());
  }
  EXPECT_GT(audited, 35);
}

TEST(Audit, FindsAFaultInTheLastWeight) {
  model::MatMulStages faulty;
  faulty.move = [](const model::MatMul&, std::span<float> a) { a.back() *= 1.001f; };
  const Suite suite =
      AuditOf(
          MatMulRecipe{.format = {.K = 4096, .N = 8, .block_size = 32, .type = ElementType::kFloat},
                       .values = MatMulValues::kDense})
          .suite;
  EXPECT_EQ(
      RunScript(suite,
                [&](const Case& c) { return model::ModelRuntime(matmul::kName, faulty).Run(c); })
          .Count(Verdict::kWrong),
      1);
}

TEST(Audit, SaysWhyANodeIsLeftOut) {
  EXPECT_THAT(
      AuditOf(MatMulRecipe{.fed = Only(matmul::kScales)}).skipped,
      ElementsAre(SkippedNode{"Y", "scales is computed or fed, and so has no value to test"}));
}

}  // namespace
}  // namespace nbits::conformance
