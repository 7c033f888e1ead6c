// GatherBlockQuantized in a graph.

#include "graph/operators.h"
#include "optimized/gather_block_quantized.h"
#include "reference/gather_block_quantized.h"

namespace nbits::graph {
namespace {

class GatherKernel final : public Kernel {
 public:
  explicit GatherKernel(optimized::Context& context) : context_(context) {}

  Result<Tensor> Run(const Node& node, const std::vector<bool>&) override {
    return Compute(CheckGather(node), [&](const auto& problem, MutableBytes output) {
      return optimized::Run(problem, output, context_);
    });
  }

 private:
  optimized::Context& context_;
};

Result<Description> Describe(const Node& node, int) {
  const GatherInference inference = NBITS_TRY(InferGather(node));
  const std::optional<Shape>& data = node.input(gather::kData)->type.shape;
  return Description{inference,
                     Format("data={} bits={} block_size={}{}", data ? ToString(*data) : "?",
                            inference.format.bits, inference.format.block_size,
                            node.input(gather::kZeroPoints) ? " zero_points=packed" : ""),
                     optimized::PeakMemory(inference.format)};
}

}  // namespace

const Operator& GatherOperator() {
  static constexpr Operator kOperator = {
      .schema = gather::kSchema,
      .describe = Describe,
      .run_reference =
          [](const Node& node) {
            return Compute(CheckGather(node), [](const auto& problem, MutableBytes output) {
              return reference::Run(problem, output);
            });
          },
      .make_optimized_kernel = [](optimized::Context& context) -> std::unique_ptr<Kernel> {
        return std::make_unique<GatherKernel>(context);
      },
      .gradient = [](const Node&) -> Result<Model> {
        return Fail("GatherBlockQuantized has no gradient");
      },
  };
  return kOperator;
}

}  // namespace nbits::graph
