// MatMulNBits in a graph.

#include <algorithm>
#include <utility>

#include "graph/gradient.h"
#include "graph/operators.h"
#include "optimized/matmul_nbits.h"
#include "reference/matmul_nbits.h"

namespace nbits::graph {
namespace {

using enum matmul::Slot;

class MatMulKernel final : public Kernel {
 public:
  explicit MatMulKernel(optimized::Context& context) : context_(context) {}

  Result<Tensor> Run(const Node& node, const std::vector<bool>& constant) override {
    const auto varies = [&](size_t slot) { return node.input(slot) && !constant[slot]; };
    if (!varies(kB) && !varies(kScales) && !varies(kZeroPoints) && !varies(kGIdx))
      return RunPrepared(node);
    return Compute(CheckMatMul(node), [&](const auto& problem, MutableBytes output) {
      return optimized::Run(problem, output, context_);
    });
  }

 private:
  Result<Tensor> RunPrepared(const Node& node) {
    if (!prepared_) {
      const auto weights = NBITS_TRY(CheckMatMulWeights(node));
      prepared_ = NBITS_TRY(optimized::PreparedMatMul::Create(weights, context_));
    }
    return Compute(
        prepared_->Check(*node.input(kA), node.input(kBias)),
        [&](const auto& call, MutableBytes y) { return prepared_->Run(call, y, context_); });
  }

  optimized::Context& context_;
  std::optional<optimized::PreparedMatMul> prepared_;
};

std::string Configuration(const MatMulFormat& format, bool bias) {
  constexpr const char* kForms[] = {"", " zero_points=packed", " zero_points=floating"};
  const bool mixed = format.mixed_zero_point_type != ElementType::kUnknown;
  return Format("K={} N={} bits={} block_size={} level={}{}{}{}{}", format.K, format.N, format.bits,
                format.block_size, format.accuracy_level,
                mixed ? " zero_points=" + Name(format.mixed_zero_point_type)
                      : kForms[std::to_underlying(format.zero_points)],
                format.grouped ? " g_idx" : "", bias ? " bias" : "",
                format.encoded ? " encoded" : "");
}

Result<Description> Describe(const Node& node, int threads) {
  const MatMulInference inference = NBITS_TRY(InferMatMul(node));
  const MatMulFormat& format = inference.format;
  if (format.encoded && node.input(kB)->has_value()) NBITS_TRY(CheckMatMulWeights(node));

  Description description = {inference, Configuration(format, node.input(kBias) != nullptr)};
  if (format.type == ElementType::kUnknown) return description;
  const std::optional<int64_t> rows = inference.rows();
  description.assumed_rows = !rows;
  description.memory = optimized::PeakMemory(format, rows, true, threads, optimized::Isa::Best());
  return description;
}

}  // namespace

const Operator& MatMulOperator() {
  static constexpr Operator kOperator = {
      .schema = matmul::kSchema,
      .describe = Describe,
      .run_reference =
          [](const Node& node) {
            return Compute(CheckMatMul(node), [](const auto& problem, MutableBytes output) {
              return reference::Run(problem, output);
            });
          },
      .make_optimized_kernel = [](optimized::Context& context) -> std::unique_ptr<Kernel> {
        return std::make_unique<MatMulKernel>(context);
      },
      .gradient = MatMulBackward,
  };
  return kOperator;
}

}  // namespace nbits::graph
