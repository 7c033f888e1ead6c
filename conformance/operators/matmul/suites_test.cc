#include "conformance/quality/testing.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

using testing::IsEmpty;

TEST(Full, CrossesTheFormatsOfMatMul) {
  Axes axes = {{"type", kTypes},
               {"bits", {"2", "4", "8"}},
               {"block_size", kBlocks},
               {"level", {"0", "4"}},
               {"zero_points", {"absent", "packed", "floating"}},
               {"bias", {"absent", "constant"}},
               {"scales_shape", {"matrix", "flat"}},
               {"B_source", {"constant"}}};
  EXPECT_THAT(Missing(Full(), "MatMulNBits", axes), IsEmpty());
  axes["scales_shape"] = {"matrix"};
  axes["B_source"] = {"encoded"};
  EXPECT_THAT(Missing(Full(), "MatMulNBits", axes), IsEmpty());
  axes["bits"] = {"3"};
  axes["block_size"] = {"32"};
  axes["zero_points"] = {"absent", "packed"};
  EXPECT_THAT(Missing(Full(), "MatMulNBits", axes), IsEmpty());
}

TEST(Full, CrossesEachKernelOfMatMulWithOperandFormsAndEdgeShapes) {
  const Values edges = {"3",  "4",  "5",  "7",  "8",   "9",   "15",  "16",  "17",  "31", "32",
                        "33", "63", "64", "65", "127", "128", "129", "255", "256", "257"};
  for (Axes axes :
       std::vector<Axes>{{{"A_source", kSources},
                          {"B_source", kSources},
                          {"scales_source", kSources},
                          {"zero_points_source", kSources},
                          {"bias", {"input"}}},
                         {{"M", edges}},
                         {{"N", edges}},
                         {{"M", {"0", "1"}}},
                         {{"N", {"1"}}},
                         {{"K", {"1"}}},
                         {{"blocks", {"0mod4", "1mod4", "2mod4", "3mod4"}},
                          {"last_block", {"whole", "one-code", "partial", "one-short"}}},
                         {{"rank", {"1", "2", "3", "high"}}},
                         {{"use", {"repeated", "resized", "shared"}}}}) {
    axes.insert({{"type", kTypes}, {"bits", {"2", "4", "8"}}, {"level", {"0", "4"}}});
    EXPECT_THAT(Missing(Full(), "MatMulNBits", axes), IsEmpty());
  }
}

TEST(Large, HasTheRemainingBlockSizes) {
  Values blocks;
  for (int exponent = 13; exponent <= 31; ++exponent)
    blocks.push_back(std::to_string(int64_t{1} << exponent));
  EXPECT_THAT(Missing(GeneratedSuite(SuiteName::kLarge), "MatMulNBits",
                      {{"block_size", blocks}, {"bits", {"2", "4", "8"}}, {"level", {"0", "4"}}}),
              IsEmpty());
}

}  // namespace
}  // namespace nbits::conformance
