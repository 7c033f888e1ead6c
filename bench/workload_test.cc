#include "bench/workload.h"

#include "bench/own_run.h"
#include "schema/testing.h"

namespace nbits::bench {
namespace {

using enum ElementType;

TEST(Workload, AcceptsRightOutputsAndFindsOneWrongElement) {
  const MatMulFormat format = {
      .K = 64, .N = 600, .block_size = 32, .type = kFloat, .zero_points = ZeroPoints::kPacked};
  MatMulFormat int3 = format;
  int3.bits = 3;
  int3.encoded = true;
  for (const Point& point : {Point{format, 1}, Point{format, 30}, Point{int3, 1},
                             Point{.format = format, .M = 9, .gather = true}}) {
    const Workload workload = Must(Workload::Create(point, 20'000));
    EXPECT_EQ(workload.nodes() > 1, point.from_memory());
    optimized::Context context;
    OwnRun run = Must(OwnRun::Create(workload, context));
    Must(run());
    std::vector<Tensor> outputs = run.outputs();
    EXPECT_LT(Must(workload.Check(outputs, Accuracy::kStrict)), 1e-5);

    std::vector<float> last = Elements<float>(outputs.back().bytes);
    last.back() += 1;
    outputs.back() = Floats(outputs.back().dims, last);
    EXPECT_THAT(Complaint(workload.Check(outputs, Accuracy::kStrict)),
                testing::StartsWith("wrong at"));
  }
}

}  // namespace
}  // namespace nbits::bench
