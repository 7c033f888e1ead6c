#include "optimized/matmul_nbits.h"

#include <array>
#include <utility>

#include "optimized/matmul_driver.h"
#include "optimized/matmul_plan.h"
#include "optimized/supported.h"

namespace nbits::optimized {
namespace {

// Packing this much takes about 20 us, which repays waking a thread.
constexpr double kLeastBytesPerWorker = 128 << 10;

// No more products than this share one staging of A. Attention has three.
constexpr size_t kMostTogether = 4;

// Multiplies by weights that need no lowering and have not been prepared.
Status MultiplyUnprepared(const MatMulCall& call, const MatMulWeights& weights, uint8_t* y,
                          Context& context) {
  const PanelLayout layout(call.format, context.isa().kernels().panel_width);
  return Multiply({{{&call, layout, nullptr, &weights, y}}}, context);
}

Status RunLowered(const MatMulProblem& problem, uint8_t* y, Context& context) {
  const LoweringBytes bytes(problem.format, problem.M, context.threads(), context.isa());
  uint8_t* const rows =
      NBITS_TRY(context.ReserveForOperands(bytes.rows + bytes.order + bytes.weights));
  uint8_t* const order = rows + bytes.rows;
  const Lowering lowering(problem.weights, order, order + bytes.order, context);
  return lowering.Run(problem, y, rows, context, [&](const MatMulCall& plain, uint8_t* plain_y) {
    return MultiplyUnprepared(plain, lowering.plain_weights(), plain_y, context);
  });
}

}  // namespace

Status Run(const Checked<MatMulProblem>& problem, MutableBytes y, Context& context) {
  NBITS_TRY(CheckSupported(problem->format));
  NBITS_TRY(CheckOutput(*problem, y));
  if (NeedsLowering(problem->format)) return RunLowered(*problem, y.data(), context);
  return MultiplyUnprepared(*problem, problem->weights, y.data(), context);
}

Result<PreparedMatMul> PreparedMatMul::Create(const Checked<MatMulWeights>& weights,
                                              const Context& context) {
  NBITS_TRY(CheckSupported(*weights));
  PreparedMatMul prepared(weights, context.isa());
  if (weights->encoded) {
    prepared.layout_ = PanelLayout(*weights, context.isa().kernels().panel_width);
    return prepared;
  }
  if (!NeedsLowering(*weights)) {
    NBITS_TRY(prepared.Pack(*weights, context));
    return prepared;
  }
  const LoweringBytes bytes(*weights, 0, context.threads(), context.isa());
  prepared.order_memory_ = NBITS_TRY(Buffer::Allocate(bytes.order, "the order of g_idx"));
  const Buffer plain = NBITS_TRY(Buffer::Allocate(bytes.weights, "the rewritten B"));
  prepared.lowering_.emplace(*weights, prepared.order_memory_.data(), plain.data(), context);
  if (weights->K > 0 && weights->N > 0) {
    NBITS_TRY(prepared.Pack(prepared.lowering_->plain_weights(), context));
  }
  return prepared;
}

Status PreparedMatMul::Pack(const MatMulWeights& plain, const Context& context) {
  const Kernels& kernels = context.isa().kernels();
  const PanelLayout& layout = layout_ = {
      plain, kernels.panel_width,
      plain.type == ElementType::kFloat ? kernels.narrowest_type(plain.scales) : plain.type};
  const int64_t panels = layout.panels;
  panels_ = NBITS_TRY(Buffer::Allocate(panels * layout.bytes, "the prepared B"));
  // Each worker takes one long run, so that no two fault in the same fresh page.
  const int workers = WorkersFor(panels * layout.bytes, kLeastBytesPerWorker, context.threads());
  context.ForEach(workers, workers, [&](int64_t run, int) {
    for (int64_t p = panels * run / workers; p < panels * (run + 1) / workers; ++p) {
      const int64_t n = p * layout.width;
      const MutableBytes panel(panels_.data() + p * layout.bytes, layout.bytes);
      kernels.pack_head(plain, layout, n, panel.data());
      kernels.pack_codes(
          plain, n, 0, panel.subspan(layout.head_bytes),
          PanelSource(plain.codes, layout.code_stride(), n + layout.width, layout.width));
    }
  });
  return {};
}

Status PreparedMatMul::CheckRun(const Checked<MatMulCall>& call, MutableBytes y,
                                const Context& context) const {
  if (call->format != *weights_) {
    return Fail("the call was checked against other weights, expected the prepared ones");
  }
  if (context.isa() != isa_) {
    return Fail("the context runs {}, expected {}, for which the weights were prepared",
                context.isa().name(), isa_.name());
  }
  return CheckOutput(*call, y);
}

Multiplication PreparedMatMul::With(const MatMulCall& plain, uint8_t* y) const {
  return {&plain, layout_, panels_.data(), &*weights_, y};
}

Status PreparedMatMul::Run(const Checked<MatMulCall>& call, MutableBytes y,
                           Context& context) const {
  NBITS_TRY(CheckRun(call, y, context));
  if (!lowering_) return Multiply({{With(*call, y.data())}}, context);
  const LoweringBytes bytes(call->format, call->M, context.threads(), isa_);
  uint8_t* const rows = NBITS_TRY(context.ReserveForOperands(bytes.rows));
  return lowering_->Run(*call, y.data(), rows, context,
                        [&](const MatMulCall& plain, uint8_t* plain_y) {
                          return Multiply({{With(plain, plain_y)}}, context);
                        });
}

Result<Memory> PeakMemory(const MatMulFormat& format, std::optional<int64_t> M, bool prepared,
                          int threads, Isa isa) {
  NBITS_TRY(CheckSupported(format));
  if (NeedsLowering(format)) {
    return LoweredPeakMemory(format, M, prepared, threads, isa,
                             [&](const MatMulFormat& plain, std::optional<int64_t> rows) {
                               return PeakMemory(plain, rows, prepared, threads, isa);
                             });
  }
  const bool packed = prepared && !format.encoded;
  const PanelLayout layout(format, isa.kernels().panel_width);
  Memory memory = {.prepared_bytes = packed ? layout.panels * layout.bytes : 0};
  if (!M) {
    memory.scratch_bytes = MatMulPlan::MostScratchBytes(isa.kernels(), format, threads, packed);
  } else if (*M > 0) {
    memory.scratch_bytes = MatMulPlan(isa.kernels(), layout, *M, threads, packed).scratch_bytes();
  }
  return memory;
}

Status RunTogether(std::span<const Product> products, Context& context) {
  std::array<Multiplication, kMostTogether> alike;
  size_t count = 0;
  const auto flush = [&] {
    return count == 0 ? Status() : Multiply({alike.data(), std::exchange(count, 0)}, context);
  };
  for (const auto& [weights, call, y] : products) {
    if (weights->lowering_) {
      NBITS_TRY(weights->Run(call, y, context));
      continue;
    }
    NBITS_TRY(weights->CheckRun(call, y, context));
    const Multiplication next = weights->With(*call, y.data());
    if (count == alike.size() ||
        (count > 0 && !StageAlike(alike[0], next, context.isa().kernels())))
      NBITS_TRY(flush());
    alike[count++] = next;
  }
  return flush();
}

}  // namespace nbits::optimized
