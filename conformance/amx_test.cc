// The AMX kernels on a CPU without AMX. On one with it, they are among every other test's
// instruction sets.

#include "conformance/amx_emulator.h"
#include "conformance/cases/recipe.h"
#include "conformance/testing.h"
#include "graph/operators.h"
#include "optimized/kernels/kernels.h"

namespace nbits::optimized::N_AVX3_DL {
void AddAmxKernels(Kernels& kernels);
}

namespace nbits::conformance {
namespace {

using optimized::Isa;

class Amx : public testing::Test {
 protected:
  void SetUp() override {
    const auto base = Isa::Named("AVX3_DL");
    if (!base || Isa::Named("AVX3_AMX")) GTEST_SKIP() << "emulating takes AVX-512 VNNI and no AMX";
    kernels_ = base->kernels();
    optimized::N_AVX3_DL::AddAmxKernels(kernels_);
  }

  void AssumePermission() {
    for (optimized::Methods& methods : kernels_.methods) {
      methods.level0.back().scope.permitted = nullptr;
      methods.level4.back().scope.permitted = nullptr;
    }
  }

  // Whether the unit was used.
  bool ExpectRight(const MatMulRecipe& recipe) {
    const Case c = Must(EntryOf(recipe, "").make());
    const CaseNode first = Must(NodesOf(c.model, c.data_sets[0]))[0];
    optimized::Context context(nullptr, Isa("AVX3_AMX", &kernels_));
    const int64_t before = AmxEmulator::multiplications();
    const Tensor y = Must(
        graph::MatMulOperator().make_kernel()->Run(first.node, std::vector<bool>(6), &context));
    const auto mismatch = Compare(std::array{y}, std::array{c.data_sets[0].expected[0]});
    EXPECT_FALSE(mismatch) << IdOf(recipe) << ": " << mismatch->message;
    EXPECT_FALSE(AmxEmulator::configured()) << "the registers were not released";
    return AmxEmulator::multiplications() > before;
  }

 private:
  AmxEmulator emulator_;
  optimized::Kernels kernels_;
};

const MatMulFormat kUsual = {.K = 1100, .N = 40, .block_size = 32, .type = ElementType::kFloat};

TEST_F(Amx, RandomCasesAgreeWithTheReference) {
  AssumePermission();
  Random random(1);
  int used = 0;
  for (int i = 0; i < 1000; ++i) {
    MatMulRecipe recipe = MatMulRecipe::Draw(random);
    recipe.rows = {random.Between(5, 70)};
    recipe.use = MatMulRecipe::Use::kOnce;
    used += ExpectRight(recipe);
  }
  EXPECT_GT(used, 250);
}

TEST_F(Amx, TheLastTileMayHaveOneRow) {
  AssumePermission();
  for (const auto& [level, M] : {std::pair(0, 91), {4, 993}}) {
    MatMulRecipe recipe = {.format = kUsual, .rows = {M}};
    recipe.format.accuracy_level = level;
    EXPECT_TRUE(ExpectRight(recipe));
  }
}

TEST_F(Amx, VectorsTakeOverWhereTheSystemRefuses) {
  EXPECT_FALSE(ExpectRight({.format = kUsual, .rows = {64}}));
}

}  // namespace
}  // namespace nbits::conformance
