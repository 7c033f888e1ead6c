// How much work a plan makes for many workers, and how often the driver stages a row.

#include "optimized/matmul_plan.h"

#include <gtest/gtest.h>

#include <atomic>
#include <iostream>

#include "base/testing.h"
#include "optimized/matmul_nbits.h"
#include "optimized/testing.h"
#include "optimized/thread_pool.h"

namespace nbits::optimized {
namespace {

using enum ElementType;

// It prints the table of docs/speed.md.
TEST(MatMulPlan, ManyWorkersDoLittleMoreThanOne) {
  constexpr int64_t kLayers[][2] = {{4096, 4096}, {4096, 11008}, {11008, 4096},
                                    {896, 4864},  {4304, 1152},  {2048, 128256}};
  const Kernels& kernels = Isa::Best().kernels();
  for (const int workers : {16, 64}) {
    for (const int64_t M : {1, 16, 128, 512, 2048}) {
      double most_total = 0;
      double least_speedup = workers;
      for (const auto& [K, N] : kLayers) {
        for (const int level : {0, 4}) {
          const PanelLayout layout(
              {.K = K, .N = N, .block_size = 32, .accuracy_level = level, .type = kFloat},
              kernels.panel_width);
          const double alone = MatMulPlan(kernels, layout, M, 1, true).CountWork().total;
          const Work work = MatMulPlan(kernels, layout, M, workers, true).CountWork();
          most_total = std::max(most_total, work.total / alone);
          least_speedup = std::min(least_speedup, alone / work.chain);
        }
      }
      std::cout << Format("{} workers, M = {}: total {:.2f} at most, chain 1/{:.1f} at most\n",
                          workers, M, most_total, least_speedup);
      EXPECT_LE(most_total, 1.1);
      EXPECT_GE(least_speedup, M < 128 ? 4 : workers / 2);
    }
  }
}

// The kernels of the best instruction set, with a count of the rows that they stage.
class Staging : public testing::Test {
 protected:
  Staging() {
    // The first method suits every call.
    std::vector<Method>& methods = kernels_.methods[WidthIndex(4)].level4;
    methods.resize(1);
    static const auto stage = methods[0].stage;
    methods[0].stage = [](const PanelLayout& layout, int group_length, const uint8_t* a,
                          const StagedTile& tile) {
      staged_rows += tile.rows;
      stage(layout, group_length, a, tile);
    };
    staged_rows = 0;
  }

  TestNode Draw(int64_t M, int64_t N) {
    return MatMulValues({.K = 1024, .N = N, .block_size = 32, .accuracy_level = 4, .type = kFloat},
                        M, random_)
        .Pack();
  }

  static inline std::atomic<int64_t> staged_rows;
  Kernels kernels_ = Isa::Best().kernels();
  const Isa isa_ = {"counting", &kernels_};
  Random random_{1};
};

TEST_F(Staging, ManyWorkersStageEachRowOnce) {
  ThreadPool pool(64);
  Context context(&pool, isa_);
  for (const int64_t M : {24, 300}) {
    const TestNode test = Draw(M, 2048);
    const Tensor alone = Output(test, isa_);
    staged_rows = 0;
    EXPECT_EQ(Fault(Output(test, context, /*prepared=*/true), {alone}), "");
    EXPECT_EQ(staged_rows, M);
  }
}

TEST_F(Staging, ProductsOfOneInputStageItOnceForEveryFour) {
  const TestNode shared = Draw(30, 1);
  ThreadPool pool(3);
  for (Executor* executor : std::initializer_list<Executor*>{nullptr, &pool}) {
    Context context(executor, isa_);
    std::vector<PreparedMatMul> weights;
    std::vector<Tensor> expected;
    for (const int64_t N : {300, 1, 33, 160, 64}) {
      TestNode test = Draw(30, N);
      test.SetInput(matmul::kA, shared.tensors[0]);
      expected.push_back(Output(test, isa_));
      weights.push_back(Must(PreparedMatMul::Create(Must(CheckMatMulWeights(test.node)), context)));
    }
    std::vector<std::vector<uint8_t>> outputs(weights.size());
    std::vector<Product> products;
    for (size_t i = 0; i < weights.size(); ++i) {
      outputs[i].resize(expected[i].bytes.size());
      const auto call = Must(weights[i].Check(*shared.node.input(matmul::kA), nullptr));
      products.push_back({&weights[i], call, outputs[i]});
    }
    staged_rows = 0;
    Must(RunTogether(products, context));
    if (!executor) EXPECT_EQ(staged_rows, 2 * 30);
    for (size_t i = 0; i < weights.size(); ++i)
      EXPECT_TRUE(std::ranges::equal(outputs[i], expected[i].bytes)) << i;
  }
}

}  // namespace
}  // namespace nbits::optimized
