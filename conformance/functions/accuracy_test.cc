// The kernels' own property tests, for a build of them that runs elsewhere. The environment
// variables NBITS_KERNEL and NBITS_KERNEL_HOST are what `--kernel` and `--kernel-host` would get.

#include "optimized/accuracy.h"

#include <cstdlib>

#include "base/testing.h"
#include "conformance/functions/host_backend.h"
#include "graph/operators.h"
#include "schema/matmul_nbits.h"

namespace nbits::conformance {
namespace {

using optimized::TestNode;

constexpr HostConnection::Seconds kTimeout(60);

std::string Variable(const char* name) {
  if (const char* value = std::getenv(name)) return value;
  throw std::runtime_error(Format("{} is not set", name));
}

// No kernel function takes an encoded B, so this draws until it has a node without one.
TestNode DrawPlain(Random& random, const std::function<TestNode(Random&)>& draw) {
  for (;;) {
    if (TestNode test = draw(random); !test.node.input(matmul::kB)->encoded) return test;
  }
}

class HostedKernels : public testing::Test {
 protected:
  void SetUp() override {
    connection_ = Must(HostConnection::Start({"/bin/sh", "-c", Variable("NBITS_KERNEL_HOST")}));
    HostRequest request(HOST_OPEN);
    request.AddText(Variable("NBITS_KERNEL"));
    const HostReply reply = Must(connection_->Exchange(request, 1 << 10, kTimeout));
    ASSERT_EQ(reply.kind, Outcome::Kind::kRan) << reply.message;
  }

  // Runs a node with its arrays against guard pages, and its weights prepared or not.
  Tensor Output(const TestNode& test, Random& random) {
    const graph::Operator& op = test.is_gather ? graph::GatherOperator() : graph::MatMulOperator();
    const std::string names[] = {std::string(op.schema.name)};
    const auto placement = random.Pick({HOST_AT_START, HOST_AT_END, HOST_LEAST_ALIGNED});
    HostBackend backend(*connection_, {names, placement, /*threads=*/1, kTimeout});
    const std::vector constant(test.node.inputs.size(), random.OneIn(2));
    const Result<Tensor> output = backend.MakeKernel(op)->Run(test.node, constant);
    if (backend.failure()) throw std::runtime_error(Must(*backend.failure()).message);
    Must(connection_->Exchange(HostRequest(HOST_FORGET), 0, kTimeout));
    return Must(output);
  }

  std::unique_ptr<HostConnection> connection_;
};

TEST_F(HostedKernels, AreAsAccurateAsFp32AtLevel0) {
  for (const auto draw : {optimized::DrawOutliers, optimized::DrawAnyMagnitudes}) {
    optimized::ForEachSeed(1000, [&](Random& random) {
      const TestNode test = DrawPlain(random, [&](Random& r) { return draw(r).Pack(); });
      EXPECT_EQ(optimized::Yardsticks(test).Fault(Output(test, random)), "") << test.description;
    });
  }
}

TEST_F(HostedKernels, AgreeWithTheReference) {
  optimized::ForEachSeed(1000, [&](Random& random) {
    const TestNode test = DrawPlain(random, optimized::DrawEitherOperator);
    EXPECT_EQ(optimized::Fault(Output(test, random), optimized::Expected(test)), "")
        << test.description;
  });
}

}  // namespace
}  // namespace nbits::conformance
