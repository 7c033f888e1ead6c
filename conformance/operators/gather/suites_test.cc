#include "conformance/quality/testing.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

using testing::IsEmpty;

TEST(Full, CrossesEachKernelOfGather) {
  for (Axes axes : std::vector<Axes>{
           {{"block_size", kBlocks},
            {"last_block", {"whole", "partial"}},
            {"blocks", {"0mod4", "1mod4", "2mod4", "3mod4"}}},
           {{"block_size", {"4294967296", "4611686018427387904"}}},
           {{"index_type", {"INT32", "INT64"}},
            {"index_rank", {"0", "1", "2", "3"}},
            {"rank", {"2", "3"}},
            {"indices", {"inrange", "negative", "outside", "faroutside"}}},
           {{"rank", {"2", "3", "high"}}, {"attributes", {"explicit", "defaults", "negativeaxes"}}},
           {{"data_source", kSources}, {"indices_source", kSources}, {"scales_source", kSources}},
           {{"index_count", {"0"}}},
           {{"table", {"empty"}}}}) {
    axes.insert({{"type", {"FLOAT", "FLOAT16"}},
                 {"bits", {"2", "4", "8"}},
                 {"zero_points", {"absent", "packed"}}});
    EXPECT_THAT(Missing(Full(), "GatherBlockQuantized", axes), IsEmpty());
  }
}

}  // namespace
}  // namespace nbits::conformance
