#include "bench/workload.h"

#include <set>

#include "bench/grid.h"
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
                             Point{.format = format, .M = 2, .bfloat16_scales = true},
                             Point{.format = format, .M = 9, .gather = true}}) {
    const Workload workload = Must(Workload::Create(point, 3));
    EXPECT_EQ(workload.nodes(), point.gather ? 1 : 3);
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

TEST(Workload, HasScalesThatAreExactInBfloat16OnlyIfThePointSaysSo) {
  for (const bool narrow : {false, true}) {
    const Point point = {.format = {.K = 64, .N = 5, .block_size = 32, .type = kFloat},
                         .bfloat16_scales = narrow};
    const Workload workload = Must(Workload::Create(point, 1));
    const Tensor scales = Must(workload.as_case().model.graph.initializers[1].load());
    uint32_t bits = 0;
    for (const uint32_t scale : Elements<uint32_t>(scales.bytes)) bits |= scale;
    EXPECT_EQ((bits & 0xFFFF) == 0, narrow);
  }
}

TEST(Workload, FindsAnOutputThatIsInsideTheBoundButFarOff) {
  const Point point = {{.K = 4096, .N = 9, .block_size = 32, .accuracy_level = 4, .type = kFloat}};
  const Workload workload = Must(Workload::Create(point, 1));
  optimized::Context context;
  OwnRun run = Must(OwnRun::Create(workload, context));
  Must(run());
  std::vector<float> y = Elements<float>(run.outputs()[0].bytes);
  for (float& value : y) value *= 1.08f;
  EXPECT_THAT(Complaint(workload.Check(std::vector{Floats({1, 9}, y)}, Accuracy::kCoarse)),
              testing::StartsWith("wrong by"));
}

TEST(Point, IsReadFromItsId) {
  std::vector<Point> points = Grid(/*quick=*/false);
  points.append_range(RandomPoints(200, 1));
  for (const Point& point : OnThreads(points, std::vector{1, 16})) {
    EXPECT_EQ(Must(Point::Parse(point.Id())).Id(), point.Id());
    EXPECT_THAT(kClasses, testing::Contains(point.Class()));
  }
  for (const char* id :
       {"", "matmul", "matmul-f32-b4-bs32-l4-m0-k32-n8-t1", "matmul-f32-b4-bs33-l4-m1-k32-n8-t1",
        "matmul-f32-b4-bs32-l4-m1-k32-n8-t0", "matmul-f32-b4-bs32-l4-m99999999-k4096-n4096-t1"}) {
    EXPECT_FALSE(Point::Parse(id)) << id;
  }
}

TEST(Grid, HasEveryClassAndHalfItsProductsInTheCommonFormat) {
  for (const bool quick : {false, true}) {
    std::set<std::string_view> classes = {"peerless", "g_idx"};
    double products = 0;
    double common = 0;
    for (const Point& point : Grid(quick)) {
      classes.insert(point.Class());
      if (point.gather || point.Nearest() || point.format.grouped) continue;
      ++products;
      common += point.format.bits == 4 && point.format.block_size == 32;
    }
    EXPECT_THAT(classes, testing::UnorderedElementsAreArray(kClasses));
    EXPECT_NEAR(common / products, 0.5, quick ? 0.15 : 0.05);
  }
}

}  // namespace
}  // namespace nbits::bench
