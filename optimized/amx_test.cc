// The AMX kernels on a CPU without AMX. On one with it, they are among every other test's
// instruction sets.

#include <gtest/gtest.h>

#include "base/testing.h"
#include "optimized/kernels/amx_configuration.h"
#include "optimized/kernels/amx_emulator.h"
#include "optimized/kernels/kernels.h"
#include "optimized/matmul_nbits.h"
#include "optimized/testing.h"

namespace nbits::optimized {

namespace N_AVX3_DL {
void AddAmxKernels(Kernels& kernels);
}

namespace {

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
    N_AVX3_DL::AddAmxKernels(kernels_);
  }

  void AssumePermission() {
    for (Methods& methods : kernels_.methods) {
      methods.level0.back().scope.permitted = nullptr;
      methods.level4.back().scope.permitted = nullptr;
    }
  }

  Isa isa() const { return {"AVX3_AMX", &kernels_}; }

  // Returns whether the unit was used.
  bool ExpectRight(const MatMulValues& values) {
    const TestNode test = values.Pack();
    const AmxConfiguration configuration = AmxConfiguration::Current();
    const int64_t before = AmxEmulator::multiplications();
    EXPECT_EQ(Fault(Output(test, isa()), Expected(test)), "") << test.description;
    EXPECT_EQ(AmxConfiguration::Current(), configuration);
    return AmxEmulator::multiplications() > before;
  }

 private:
  AmxEmulator emulator_;
  Kernels kernels_;
};

MatMulValues Usual(int64_t M, int level = 0) {
  Random random(1);
  return {
      {.K = 1100, .N = 40, .block_size = 32, .accuracy_level = level, .type = ElementType::kFloat},
      M,
      random};
}

TEST_F(Amx, RandomCasesAgreeWithTheReference) {
  AssumePermission();
  int used = 0;
  ForEachSeed(1000, [&](Random& random) {
    const MatMulFormat format = DrawFormat(random);
    const int64_t M = random.Between(5, 70);
    used += ExpectRight(DrawValues(format, M, random));
  });
  EXPECT_GT(used, 250);
}

TEST_F(Amx, TheLastTileMayHaveOneRow) {
  AssumePermission();
  EXPECT_TRUE(ExpectRight(Usual(91)));
  EXPECT_TRUE(ExpectRight(Usual(993, /*level=*/4)));
}

TEST_F(Amx, TheThreadKeepsTheConfigurationThatItsOwnerSet) {
  AssumePermission();
  const AmxConfiguration owners = {.palette = 1, .row_bytes = {8}, .rows = {3}};
  owners.Load();
  EXPECT_TRUE(ExpectRight(Usual(64)));
  EXPECT_EQ(AmxConfiguration::Current(), owners);
  AmxConfiguration().Load();
}

TEST_F(Amx, NoNumberOfRowsTakesMoreScratchThanTheMost) {
  AssumePermission();
  for (const int level : {0, 4}) {
    const MatMulFormat format = Usual(1, level).format;
    const auto scratch = [&](std::optional<int64_t> M) {
      return Must(PeakMemory(format, M, true, 1, isa())).scratch_bytes;
    };
    const int64_t most = scratch(std::nullopt);
    for (int M = 1; M < 2000; ++M) ASSERT_LE(scratch(M), most) << M;
  }
}

TEST_F(Amx, VectorsTakeOverWhereTheSystemRefuses) { EXPECT_FALSE(ExpectRight(Usual(64))); }

// This part needs no AVX-512: it shows that the emulator takes the configuration as we lay it out.
TEST(AmxConfiguration, IsReadBackAsItWasLoaded) {
  if (Isa::Named("AVX3_AMX")) GTEST_SKIP() << "the real unit would need permission";
  const AmxEmulator emulator;
  const AmxConfiguration loaded = {.palette = 1, .row_bytes = {64, 8}, .rows = {16, 3}};
  loaded.Load();
  EXPECT_EQ(AmxConfiguration::Current(), loaded);
  AmxConfiguration().Load();
  EXPECT_EQ(AmxConfiguration::Current(), AmxConfiguration());
}

}  // namespace
}  // namespace nbits::optimized
