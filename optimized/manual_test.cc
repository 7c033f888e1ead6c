// Compiles and runs the C++ example of docs/kernels.md, which the build cuts out of that page.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "base/testing.h"
#include "optimized/matmul_nbits.h"
#include "optimized/thread_pool.h"
#include "schema/testing.h"

namespace nbits {
namespace {

Status Example(const Tensor& a, const Tensor& b, const Tensor& scales, MutableBytes y) {
#include "optimized/manual_example.inc"
  return {};
}

TEST(Manual, TheExampleMultiplies) {
  constexpr int64_t kSize = 4096;
  constexpr int64_t kBlocks = kSize / 32;
  // Every weight is (9 - 8) * 0.5.
  const Tensor a = Floats({1, kSize}, std::vector<float>(kSize, 3));
  const Tensor b = Uint8s({kSize, kBlocks, 16}, std::vector<uint8_t>(kSize * kSize / 2, 0x99));
  const Tensor scales = Floats({kSize, kBlocks}, std::vector<float>(kSize * kBlocks, 0.5));
  std::vector<uint8_t> y(kSize * sizeof(float));
  Must(Example(a, b, scales, y));
  EXPECT_THAT(Elements<float>(y), testing::Each(1.5 * kSize));
}

}  // namespace
}  // namespace nbits
