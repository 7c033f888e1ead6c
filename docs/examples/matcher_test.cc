// Judges a kernel's output on your own data, from googletest.

#include <nbits_gtest.h>

#include <vector>

TEST(MyKernel, MultipliesOneRow) {
  const std::vector<float> a(16, 0.1f);
  const std::vector<uint8_t> codes(16, 0x97);
  const std::vector<float> scales = {1, 2};
  const int64_t a_dims[] = {1, 16}, b_dims[] = {2, 1, 8}, scales_dims[] = {2};
  const nbits_tensor tensors[] = {{NBITS_FLOAT, 2, a_dims, a.data(), 16 * sizeof(float)},
                                  {NBITS_UINT8, 3, b_dims, codes.data(), 16},
                                  {NBITS_FLOAT, 1, scales_dims, scales.data(), 2 * sizeof(float)}};
  const nbits_tensor* inputs[] = {&tensors[0], &tensors[1], &tensors[2]};
  const nbits_attribute attributes[] = {{"K", 16}, {"N", 2}, {"block_size", 16}};
  const nbits_node node = {"MatMulNBits", attributes, 3, inputs, 3};

  std::vector<float> y(2);
  for (int n = 0; n < 2; ++n) {  // Your kernel goes here.
    for (int k = 0; k < 16; ++k) {
      const int code = (codes[n * 8 + k / 2] >> (k % 2 * 4)) & 15;
      y[n] += a[k] * static_cast<float>(code - 8) * scales[n];
    }
  }
  EXPECT_THAT(y, nbits::IsOutputOf(node));
}
