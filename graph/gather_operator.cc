// GatherBlockQuantized in a graph.

#include <algorithm>
#include <string>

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

// The type and the axes are named only where they differ from those of the core dialect.
std::string Configuration(const Node& node, const GatherFormat& format) {
  const auto& [type, shape] = node.input(gather::kData)->type;
  const bool usual_type = type == ElementType::kUint8 || type == ElementType::kUnknown;
  std::string text = Format("data={}{} bits={} block_size={}", usual_type ? "" : Name(type),
                            shape ? ToString(*shape) : "?", format.bits, format.block_size);
  const auto add_axis = [&](std::string_view name, int64_t by_default, int64_t usual) {
    const auto given = std::ranges::find(node.attributes, name, &Attribute::name);
    const int64_t axis = given == node.attributes.end() ? by_default : given->value;
    if (axis != usual && axis != usual - std::ssize(*shape)) text += Format(" {}={}", name, axis);
  };
  if (shape) {
    add_axis("gather_axis", 0, 0);
    add_axis("quantize_axis", 1, std::ssize(*shape) - 1);
  }
  return node.input(gather::kZeroPoints) ? text + " zero_points=packed" : text;
}

Result<Description> Describe(const Node& node, int) {
  const GatherInference inference = NBITS_TRY(InferGather(node));
  return Description{inference, Configuration(node, inference.format),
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
