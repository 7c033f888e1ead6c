#include "bindings/nbits.h"

#include <gmock/gmock.h>

#include <array>
#include <thread>
#include <vector>

namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

// Every weight is (9 - 8) * 0.5 and every activation 1, so each product is K / 2.
class CInterface : public testing::Test {
 protected:
  static constexpr int64_t kM = 3;
  static constexpr int64_t kK = 512;
  static constexpr int64_t kN = 1024;

  void SetUp() override { ASSERT_EQ(nbits_context_create(nullptr, &context), NBITS_OK); }
  void TearDown() override {
    nbits_weights_destroy(weights);
    nbits_context_destroy(context);
  }
  size_t Bytes() const { return y.size() * sizeof(float); }

  std::vector<float> ones = std::vector<float>(kM * kK, 1);
  std::vector<uint8_t> codes = std::vector<uint8_t>(kN * kK / 2, 0x99);
  std::vector<float> halves = std::vector<float>(kN * kK / 32, 0.5);
  std::vector<float> y = std::vector<float>(kM * kN);
  int64_t a_dims[2] = {kM, kK};
  int64_t b_dims[3] = {kN, kK / 32, 16};
  nbits_tensor a = {NBITS_FLOAT, 2, a_dims, ones.data(), 4 * ones.size()};
  nbits_tensor b = {NBITS_UINT8, 3, b_dims, codes.data(), codes.size()};
  nbits_tensor scales = {NBITS_FLOAT, 2, b_dims, halves.data(), 4 * halves.size()};
  nbits_tensor bias = {NBITS_FLOAT, 1, b_dims, ones.data(), 4 * kN};
  const nbits_tensor* inputs[6] = {&a, &b, &scales, nullptr, nullptr, &bias};
  nbits_attribute attributes[3] = {{"K", kK}, {"N", kN}, {"block_size", 32}};
  nbits_node node = {"MatMulNBits", attributes, 3, inputs, 6};
  nbits_context* context = nullptr;
  nbits_weights* weights = nullptr;
};

TEST_F(CInterface, RunsOnBothImplementations) {
  ASSERT_EQ(nbits_run_reference(&node, y.data(), Bytes()), NBITS_OK);
  EXPECT_THAT(y, Each(257));
  node.input_count = 3;
  ASSERT_EQ(nbits_run(context, &node, y.data(), Bytes()), NBITS_OK);
  EXPECT_THAT(y, Each(256));
}

TEST_F(CInterface, Gathers) {
  const int64_t table[] = {kN, kK / 2};
  const std::array<int32_t, kM> rows = {0, -1, 5};
  const nbits_tensor data = {NBITS_UINT8, 2, table, codes.data(), codes.size()};
  const nbits_tensor indices = {NBITS_INT32, 1, a_dims, rows.data(), sizeof(rows)};
  inputs[0] = &data;
  inputs[1] = &indices;
  node = {"GatherBlockQuantized", attributes + 2, 1, inputs, 3};
  y.resize(kM * kK);
  ASSERT_EQ(nbits_run(context, &node, y.data(), Bytes()), NBITS_OK) << nbits_error();
  EXPECT_THAT(y, Each(0.5));
  EXPECT_EQ(nbits_prepare(context, &node, &weights), NBITS_FAILED);
}

TEST_F(CInterface, TakesATableWhoseRowsShareAByteUnlessAskedForTheCoreDialect) {
  // The table is [[1, 2, 3], [-1, 7, -8]], and its zero points are 1 and -1.
  const int64_t table_dims[] = {2, 3};
  const int64_t scale_dims[] = {2, 1};
  const int32_t rows[] = {1, 0};
  const nbits_tensor data = {NBITS_INT4, 2, table_dims, "\x21\xf3\x87", 3};
  const nbits_tensor indices = {NBITS_INT32, 1, table_dims, rows, sizeof(rows)};
  scales = {NBITS_FLOAT, 2, scale_dims, ones.data(), 8};
  const nbits_tensor zero_points = {NBITS_INT4, 2, scale_dims, "\xf1", 1};
  const nbits_tensor* operands[] = {&data, &indices, &scales, &zero_points};
  node = {"GatherBlockQuantized", nullptr, 0, operands, 4};
  y.resize(6);
  ASSERT_EQ(nbits_run(context, &node, y.data(), Bytes()), NBITS_OK) << nbits_error();
  EXPECT_THAT(y, ElementsAre(0, 8, -7, 0, 1, 2));
  EXPECT_EQ(nbits_check_dialect(&node, NBITS_ONNXRUNTIME, nullptr), NBITS_OK);
  EXPECT_EQ(nbits_check_dialect(&node, NBITS_CORE, nullptr), NBITS_REFUSED);
  EXPECT_STREQ(nbits_error_rule(), "data-type");
}

TEST_F(CInterface, PreparedWeightsKeepTheirGroups) {
  // All weights but the first use the scale of the last block, which is 2.
  for (int64_t n = 1; n <= kN; ++n) halves[n * kK / 32 - 1] = 2;
  std::vector<int32_t> groups(kK, kK / 32 - 1);
  groups[0] = 3;
  const nbits_tensor g_idx = {NBITS_INT32, 1, a_dims + 1, groups.data(), 4 * groups.size()};
  inputs[4] = &g_idx;
  ASSERT_EQ(nbits_prepare(context, &node, &weights), NBITS_OK) << nbits_error();
  groups.assign(kK, -1);
  ASSERT_EQ(nbits_run_prepared(context, weights, &a, nullptr, y.data(), Bytes()), NBITS_OK);
  EXPECT_THAT(y, Each(0.5 + 2 * (kK - 1)));
  EXPECT_EQ(nbits_run(context, &node, y.data(), Bytes()), NBITS_REFUSED);
  EXPECT_STREQ(nbits_error_rule(), "g-idx");
}

TEST_F(CInterface, MakesTheMatMulNBitsThatEqualsTheDequantizeLinearForm) {
  const int64_t x_dims[] = {kK, kN};
  const int64_t scale_dims[] = {kK / 32, kN};
  const nbits_tensor x = {NBITS_INT4, 2, x_dims, codes.data(), codes.size()};
  scales.dims = scale_dims;
  const nbits_tensor* operands[] = {&x, &scales};
  const nbits_attribute settings[] = {{"block_size", 32}, {"axis", 0}};
  nbits_node dequantize = {"DequantizeLinear", settings, 2, operands, 2};
  nbits_node* matmul = nullptr;
  ASSERT_EQ(nbits_from_dequantize_linear(&dequantize, &matmul), NBITS_OK) << nbits_error();
  EXPECT_EQ(nbits_prepare(context, matmul, &weights), NBITS_OK) << nbits_error();
  nbits_node_destroy(matmul);
  ASSERT_EQ(nbits_run_prepared(context, weights, &a, nullptr, y.data(), Bytes()), NBITS_OK);
  EXPECT_THAT(y, Each(-7 * 0.5 * kK));

  EXPECT_EQ(nbits_from_dequantize_linear(&node, &matmul), NBITS_FAILED);
  EXPECT_EQ(matmul, nullptr);
  dequantize.attribute_count = 1;
  EXPECT_EQ(nbits_from_dequantize_linear(&dequantize, &matmul), NBITS_REFUSED);
  EXPECT_THAT(nbits_error(), HasSubstr("axis is 1, expected 0"));
  dequantize.input_count = 1;
  EXPECT_EQ(nbits_from_dequantize_linear(&dequantize, &matmul), NBITS_REFUSED);
  EXPECT_STREQ(nbits_error_rule(), "input-missing");
}

TEST_F(CInterface, InfersFromWhatIsKnown) {
  nbits_shape shape = {};
  ASSERT_EQ(nbits_check(&node, &shape), NBITS_OK);
  EXPECT_EQ(shape.bytes, Bytes());
  a_dims[0] = NBITS_UNKNOWN;
  EXPECT_EQ(nbits_check(&node, &shape), NBITS_REFUSED);
  a.data = nullptr;
  ASSERT_EQ(nbits_check(&node, &shape), NBITS_OK);
  EXPECT_THAT(
      (std::array<int64_t, 5>{shape.type, shape.rank, shape.dims[0], shape.dims[1], shape.bytes}),
      ElementsAre(NBITS_FLOAT, 2, NBITS_UNKNOWN, kN, NBITS_UNKNOWN));
  nbits_memory memory = {};
  ASSERT_EQ(nbits_memory_needed(context, &node, 1, &memory), NBITS_OK);
  // Level 0 adds two bytes for each block of each panel, padded to whole vectors.
  EXPECT_GT(memory.prepared_bytes, b.bytes + scales.bytes);
  EXPECT_LE(memory.prepared_bytes, b.bytes + scales.bytes + 2 * kN * kK / 32);
  EXPECT_EQ(nbits_run(context, &node, y.data(), Bytes()), NBITS_REFUSED);
  a_dims[0] = 0;
  EXPECT_EQ(nbits_run(context, &node, nullptr, 0), NBITS_OK);
}

TEST_F(CInterface, ConcurrentCallersShareWeightsThatNeedTheirSourceNoMore) {
  ASSERT_EQ(nbits_prepare(context, &node, &weights), NBITS_OK);
  codes = std::vector<uint8_t>();
  nbits_shape shape = {};
  ASSERT_EQ(nbits_check_prepared(weights, &a, &bias, &shape), NBITS_OK);
  const auto call = [&] {
    size_t tasks = 0;
    const nbits_options lent = {
        .threads = 3,
        .parallel_for =
            [](void* user, size_t count, void (*task)(void*, size_t), void* work) {
              std::vector<std::jthread> threads;
              threads.reserve(count);
              for (size_t i = 0; i < count; ++i) threads.emplace_back(task, work, i);
              *static_cast<size_t*>(user) += count;
            },
        .user = &tasks};
    nbits_context* own = nullptr;
    std::vector<float> output(y.size());
    ASSERT_EQ(nbits_context_create(&lent, &own), NBITS_OK);
    EXPECT_EQ(nbits_run_prepared(own, weights, &a, &bias, output.data(), shape.bytes), NBITS_OK);
    EXPECT_THAT(output, Each(257));
    EXPECT_GE(tasks, 3);
    nbits_context_destroy(own);
  };
  const std::jthread callers[] = {std::jthread(call), std::jthread(call)};
}

TEST_F(CInterface, SaysWhatIsWrong) {
  EXPECT_EQ(nbits_run(context, &node, y.data(), Bytes() - 1), NBITS_REFUSED);
  EXPECT_STREQ(nbits_error_rule(), "output-buffer");
  attributes[2].value = 33;
  EXPECT_EQ(nbits_check(&node, nullptr), NBITS_REFUSED);
  EXPECT_THAT(nbits_error(), HasSubstr("block_size is 33, expected"));
  EXPECT_EQ(nbits_run(nullptr, &node, y.data(), Bytes()), NBITS_FAILED);
  EXPECT_STREQ(nbits_error_rule(), "");
  EXPECT_EQ(nbits_run_prepared(context, nullptr, &a, nullptr, y.data(), Bytes()), NBITS_FAILED);
  EXPECT_THAT(nbits_error(), HasSubstr("weights is null"));
  const nbits_options options = {.isa = "MMX"};
  nbits_context* other = context;
  EXPECT_EQ(nbits_context_create(&options, &other), NBITS_FAILED);
  EXPECT_EQ(other, nullptr);
}

}  // namespace
