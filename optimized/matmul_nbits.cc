#include "optimized/matmul_nbits.h"

#include "optimized/matmul_driver.h"
#include "optimized/matmul_plan.h"
#include "optimized/supported.h"

namespace nbits::optimized {
namespace {

// Packing this much takes about 20 us, which repays waking a thread.
constexpr double kLeastBytesPerWorker = 128 << 10;

}  // namespace

Status Run(const Checked<MatMulProblem>& problem, MutableBytes y, Context& context) {
  NBITS_TRY(CheckSupported(problem->format));
  NBITS_TRY(CheckOutput(*problem, y));
  return Multiply(*problem, problem->weights, nullptr, y.data(), context);
}

Result<PreparedMatMul> PreparedMatMul::Create(const Checked<MatMulWeights>& weights,
                                              const Context& context) {
  NBITS_TRY(CheckSupported(*weights));
  PreparedMatMul prepared(weights, context.isa());
  if (weights->encoded) return prepared;

  const Kernels& kernels = context.isa().kernels();
  const PanelLayout layout(*weights, kernels.panel_width);
  const int64_t panels = layout.panels();
  prepared.panels_ = NBITS_TRY(Buffer::Allocate(panels * layout.bytes, "the prepared B"));
  // Each worker takes one long run, so that no two fault in the same fresh page.
  const int workers = WorkersFor(panels * layout.bytes, kLeastBytesPerWorker, context.threads());
  context.ForEach(workers, workers, [&](int64_t run, int) {
    for (int64_t p = panels * run / workers; p < panels * (run + 1) / workers; ++p) {
      const int64_t n = p * layout.width;
      const MutableBytes panel(prepared.panels_.data() + p * layout.bytes, layout.bytes);
      kernels.pack_head(*weights, layout, n, panel.data());
      kernels.pack_codes(
          *weights, n, 0, panel.subspan(layout.head_bytes),
          PanelSource(weights->codes, layout.code_stride(), n + layout.width, layout.width));
    }
  });
  return prepared;
}

Status PreparedMatMul::Run(const Checked<MatMulCall>& call, MutableBytes y,
                           Context& context) const {
  if (call->format != *weights_) {
    return Fail("the call was checked against other weights, expected the prepared ones");
  }
  if (context.isa() != isa_) {
    return Fail("the context runs {}, expected {}, for which the weights were prepared",
                context.isa().name(), isa_.name());
  }
  NBITS_TRY(CheckOutput(*call, y));
  return Multiply(*call, *weights_, panels_.data(), y.data(), context);
}

Result<Memory> PeakMemory(const MatMulFormat& format, std::optional<int64_t> M, bool prepared,
                          int threads, Isa isa) {
  NBITS_TRY(CheckSupported(format));
  const bool packed = prepared && !format.encoded;
  const PanelLayout layout(format, isa.kernels().panel_width);
  Memory memory = {.prepared_bytes = packed ? layout.panels() * layout.bytes : 0};
  if (!M) {
    memory.scratch_bytes = MatMulPlan::MostScratchBytes(isa.kernels(), format, threads, packed);
  } else if (*M > 0) {
    memory.scratch_bytes = MatMulPlan(isa.kernels(), format, *M, threads, packed).scratch_bytes();
  }
  return memory;
}

Status RunTogether(std::span<const Product> products, Context& context) {
  for (const auto& [weights, call, y] : products) NBITS_TRY(weights->Run(call, y, context));
  return {};
}

}  // namespace nbits::optimized
