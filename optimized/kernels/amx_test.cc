// The AMX kernels on a CPU without AMX. On one with it, they are among every other test's
// instruction sets.

#include "conformance/cases/recipe.h"
#include "conformance/run/testing.h"
#include "graph/operators.h"
#include "optimized/kernels/amx_emulator.h"
#include "optimized/kernels/kernels.h"
#include "optimized/matmul_nbits.h"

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
    if (!base) GTEST_SKIP() << "the AMX kernels also need AVX-512 VNNI";
    if (const auto real = Isa::Named("AVX3_AMX")) {
      GTEST_SKIP() << (real->kernels().methods[0].level4.back().scope.permitted()
                           ? "the other tests run on the real unit"
                           : "the system refuses AMX, so no test runs its kernels");
    }
    kernels_ = base->kernels();
    optimized::N_AVX3_DL::AddAmxKernels(kernels_);
  }

  void AssumePermission() {
    for (optimized::Methods& methods : kernels_.methods) {
      methods.level0.back().scope.permitted = nullptr;
      methods.level4.back().scope.permitted = nullptr;
    }
  }

  Isa isa() const { return {"AVX3_AMX", &kernels_}; }
  const optimized::Method& matrix_method() const { return kernels_.methods[0].level4.back(); }

  // Whether the unit was used.
  bool ExpectRight(const MatMulRecipe& recipe) {
    const Case c = Must(EntryOf(recipe, "").make());
    const CaseNode first = Must(NodesOf(c.model, c.data_sets[0]))[0];
    optimized::Context context(nullptr, isa());
    const optimized::AmxShapes shapes = matrix_method().save_shapes();
    const int64_t before = AmxEmulator::multiplications();
    const Tensor y = Must(graph::MatMulOperator().make_optimized_kernel(context)->Run(
        first.node, std::vector<bool>(6)));
    const auto mismatch = Compare(std::array{y}, std::array{c.data_sets[0].expected[0]});
    EXPECT_FALSE(mismatch) << IdOf(recipe) << ": " << mismatch->message;
    EXPECT_EQ(matrix_method().save_shapes(), shapes);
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

TEST_F(Amx, TheThreadKeepsTheShapesThatItsOwnerSet) {
  AssumePermission();
  optimized::AmxShapes owners = {1};
  owners[16] = 8;
  owners[48] = 3;
  matrix_method().restore_shapes(owners);
  EXPECT_TRUE(ExpectRight({.format = kUsual, .rows = {64}}));
  EXPECT_EQ(matrix_method().save_shapes(), owners);
  matrix_method().restore_shapes({});
}

TEST_F(Amx, NoNumberOfRowsTakesMoreScratchThanTheMost) {
  AssumePermission();
  MatMulFormat format = kUsual;
  for (const int level : {0, 4}) {
    format.accuracy_level = level;
    const int64_t most = optimized::PeakMemory(format, std::nullopt, true, 1, isa()).scratch_bytes;
    for (int M = 1; M < 2000; ++M)
      ASSERT_LE(optimized::PeakMemory(format, M, true, 1, isa()).scratch_bytes, most) << M;
  }
}

TEST_F(Amx, VectorsTakeOverWhereTheSystemRefuses) {
  EXPECT_FALSE(ExpectRight({.format = kUsual, .rows = {64}}));
}

}  // namespace
}  // namespace nbits::conformance
