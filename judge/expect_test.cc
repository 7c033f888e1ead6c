#include "judge/expect.h"

#include "schema/testing.h"

namespace nbits::judge {
namespace {

// The three rows have a subnormal scale whose product is normal, a small scale, and a usual one.
TEST(ExpectOfGather, OnlyRelaxedPermitsFlushingAndOnlyOfSubnormals) {
  const Tensor data = Uint8s({3, 1}, {0x80, 0x80, 0x80});
  const Tensor indices = Int64s({3}, {0, 1, 2});
  const Tensor scales = Floats({3, 1}, {0x1p-127f, 0x1p-120f, 1});
  const Node node = {.attributes = {{"block_size", 16}},
                     .inputs = {Operand::Of(data), Operand::Of(indices), Operand::Of(scales)}};
  const auto passes = [&](Profile profile, std::vector<float> output) {
    const Liberties liberties = Liberties::Of(profile, ElementType::kFloat);
    return !Compare(Floats({3, 2}, std::move(output)),
                    Must(Expect(Must(CheckGather(node)), liberties)));
  };
  for (const Profile profile : {Profile::kStrict, Profile::kRelaxed}) {
    EXPECT_TRUE(passes(profile, {-0x1p-124f, 0, -0x1p-117f, 0, -8, 0}));
    EXPECT_EQ(passes(profile, {0, 0, -0x1p-117f, 0, -8, 0}), profile == Profile::kRelaxed);
    EXPECT_FALSE(passes(profile, {-0x1p-124f, 0, 0, 0, -8, 0}));
    EXPECT_FALSE(passes(profile, {-0x1p-124f, 0, -0x1p-117f, 0, -8.000001f, 0}));
  }
}

}  // namespace
}  // namespace nbits::judge
