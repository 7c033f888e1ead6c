#include "bindings/nbits.h"

#include <exception>
#include <memory>

#include "base/version.h"
#include "bindings/arguments.h"
#include "bindings/judging.h"
#include "bindings/respelt_node.h"
#include "optimized/gather_block_quantized.h"
#include "optimized/matmul_nbits.h"
#include "optimized/thread_pool.h"
#include "reference/gather_block_quantized.h"
#include "reference/matmul_nbits.h"

// NOLINTBEGIN(readability-identifier-naming): these are the names of nbits.h.

struct nbits_context {
  std::unique_ptr<nbits::optimized::Executor> executor;
  nbits::optimized::Context context;
};

struct nbits_weights {
  nbits::optimized::PreparedMatMul prepared;
};

namespace nbits::bindings {
namespace {

// Fixed in size, so that a lack of memory can be reported too.
thread_local char last_message[4096];
thread_local const char* last_rule = "";

nbits_status Report(std::string_view message, std::string_view rule) {
  last_message[message.copy(last_message, sizeof(last_message) - 1)] = '\0';
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a rule's name is a literal.
  last_rule = rule.empty() ? "" : rule.data();
  return rule.empty() ? NBITS_FAILED : NBITS_REFUSED;
}

template <class Body>
nbits_status Guarded(const Body& body) noexcept try {
  const Status status = body();
  return status ? NBITS_OK : Report(status.error().message, status.error().rule);
} catch (const std::exception& error) {
  return Report(error.what(), "");
}

class CallersThreads final : public optimized::Executor {
 public:
  explicit CallersThreads(const nbits_options& options) : options_(options) {}

  int threads() const override { return options_.threads; }

  void Run(int count, const optimized::Task& task) override {
    const auto call = [](void* work, size_t i) {
      (*static_cast<optimized::Task*>(work))(static_cast<int>(i));
    };
    optimized::Task copy = task;
    options_.parallel_for(options_.user, count, call, &copy);
  }

 private:
  nbits_options options_;
};

Result<std::unique_ptr<optimized::Executor>> MakeExecutor(nbits_options options) {
  if (options.threads < 0 || options.threads > optimized::kMostThreads) {
    return Fail("threads is {}, expected 0 to {}", options.threads, optimized::kMostThreads);
  }
  if (options.threads == 0) options.threads = optimized::AvailableThreads();
  if (options.parallel_for) return std::make_unique<CallersThreads>(options);
  return std::make_unique<optimized::ThreadPool>(options.threads);
}

// Calls run(problem, output) on a node that has passed the validator.
template <class Run>
Status RunChecked(const nbits_node* node, void* output, size_t bytes, const Run& run) {
  const TypedNode n = NBITS_TRY(FromC(node));
  const MutableBytes out = NBITS_TRY(OutputFromC(output, bytes));
  if (n.is_matmul()) return run(NBITS_TRY(CheckMatMul(n.node)), out);
  return run(NBITS_TRY(CheckGather(n.node)), out);
}

Result<Checked<MatMulCall>> CheckCall(const nbits_weights* weights, const nbits_tensor* a,
                                      const nbits_tensor* bias) {
  const Operand addend = bias ? NBITS_TRY(FromC("bias", bias)) : Operand();
  return NBITS_TRY(NotNull("weights", weights))
      ->prepared.Check(NBITS_TRY(FromC("A", a)), bias ? &addend : nullptr);
}

Result<optimized::Memory> MemoryOf(const TypedNode& n, bool prepared,
                                   const optimized::Context& context) {
  if (!n.is_matmul()) return optimized::PeakMemory(NBITS_TRY(InferGather(n.node)).format);
  const MatMulInference inference = NBITS_TRY(InferMatMul(n.node));
  if (inference.format.type == ElementType::kUnknown)
    return Fail("the type of the scales is unknown, expected a floating one");
  return optimized::PeakMemory(inference.format, inference.rows(), prepared, context.threads(),
                               context.isa());
}

}  // namespace

extern "C" {

const char* nbits_version() { return kVersion; }
const char* nbits_error() { return last_message; }
const char* nbits_error_rule() { return last_rule; }

nbits_status nbits_check(const nbits_node* node, nbits_shape* output) {
  return nbits_check_dialect(node, NBITS_ONNXRUNTIME, output);
}

nbits_status nbits_check_dialect(const nbits_node* node, nbits_dialect dialect,
                                 nbits_shape* output) {
  return Guarded([&]() -> Status {
    const int64_t number = dialect;
    if (number != NBITS_CORE && number != NBITS_ONNXRUNTIME) {
      return Fail("dialect is {}, expected NBITS_CORE or NBITS_ONNXRUNTIME", number);
    }
    TypedNode n = NBITS_TRY(FromC(node));
    n.node.dialect = dialect == NBITS_CORE ? Dialect::kCore : Dialect::kOnnxRuntime;
    ToC(NBITS_TRY(n.schema->infer(n.node)).output, output);
    return {};
  });
}

nbits_status nbits_from_dequantize_linear(const nbits_node* dequantize, nbits_node** matmul) {
  return Guarded([&]() -> Status {
    *NBITS_TRY(NotNull("matmul", matmul)) = nullptr;
    *matmul = NBITS_TRY(RespeltNode::From(dequantize)).release();
    return {};
  });
}

void nbits_node_destroy(nbits_node* node) { delete static_cast<RespeltNode*>(node); }

nbits_status nbits_run_reference(const nbits_node* node, void* output, size_t bytes) {
  return Guarded([&] {
    return RunChecked(node, output, bytes, [](const auto& problem, MutableBytes out) {
      return reference::Run(problem, out);
    });
  });
}

nbits_status nbits_tolerance(const nbits_node* node, nbits_profile profile, double* tolerances,
                             size_t count) {
  return Guarded([&] { return WriteTolerances(node, profile, tolerances, count); });
}

nbits_status nbits_compare(const nbits_node* node, nbits_profile profile,
                           const nbits_tensor* output, nbits_comparison* comparison) {
  nbits_comparison unwanted;
  nbits_comparison& counts = comparison ? *comparison : unwanted;
  counts = {};
  bool wrong = false;
  const nbits_status status = Guarded([&]() -> Status {
    const auto complaint = NBITS_TRY(CompareOutput(node, profile, output, counts));
    wrong = complaint.has_value();
    return wrong ? Fail("{}", *complaint) : Status();
  });
  return wrong ? NBITS_WRONG : status;
}

nbits_status nbits_context_create(const nbits_options* options, nbits_context** context) {
  return Guarded([&]() -> Status {
    *NBITS_TRY(NotNull("context", context)) = nullptr;
    const nbits_options given = options ? *options : nbits_options{};
    const auto isa =
        given.isa ? NBITS_TRY(optimized::Isa::Named(given.isa)) : optimized::Isa::Best();
    auto executor = NBITS_TRY(MakeExecutor(given));
    optimized::Context inner(executor.get(), isa);
    *context = new nbits_context{std::move(executor), std::move(inner)};
    return {};
  });
}

void nbits_context_destroy(nbits_context* context) { delete context; }

const char* nbits_context_isa(const nbits_context* context) {
  return context ? context->context.isa().name().data()
                 : "";  // NOLINT(bugprone-suspicious-stringview-data-usage): a literal.
}

nbits_status nbits_run(nbits_context* context, const nbits_node* node, void* output, size_t bytes) {
  return Guarded([&]() -> Status {
    NBITS_TRY(NotNull("context", context));
    return RunChecked(node, output, bytes, [&](const auto& problem, MutableBytes out) {
      return optimized::Run(problem, out, context->context);
    });
  });
}

nbits_status nbits_prepare(nbits_context* context, const nbits_node* node,
                           nbits_weights** weights) {
  return Guarded([&]() -> Status {
    *NBITS_TRY(NotNull("weights", weights)) = nullptr;
    NBITS_TRY(NotNull("context", context));
    const TypedNode n = NBITS_TRY(FromC(node));
    if (!n.is_matmul())
      return Fail("op_type is {}, expected {}: a table is read in place", gather::kName,
                  matmul::kName);
    auto prepared = NBITS_TRY(
        optimized::PreparedMatMul::Create(NBITS_TRY(CheckMatMulWeights(n.node)), context->context));
    *weights = new nbits_weights{std::move(prepared)};
    return {};
  });
}

void nbits_weights_destroy(nbits_weights* weights) { delete weights; }

nbits_status nbits_check_prepared(const nbits_weights* weights, const nbits_tensor* a,
                                  const nbits_tensor* bias, nbits_shape* output) {
  return Guarded([&]() -> Status {
    const auto call = NBITS_TRY(CheckCall(weights, a, bias));
    ToC({call->output_type(), ToShape(call->output_dims)}, output);
    return {};
  });
}

nbits_status nbits_run_prepared(nbits_context* context, const nbits_weights* weights,
                                const nbits_tensor* a, const nbits_tensor* bias, void* output,
                                size_t bytes) {
  return Guarded([&]() -> Status {
    NBITS_TRY(NotNull("context", context));
    const auto call = NBITS_TRY(CheckCall(weights, a, bias));
    return weights->prepared.Run(call, NBITS_TRY(OutputFromC(output, bytes)), context->context);
  });
}

nbits_status nbits_memory_needed(const nbits_context* context, const nbits_node* node, int prepared,
                                 nbits_memory* memory) {
  return Guarded([&]() -> Status {
    NBITS_TRY(NotNull("context", context));
    const auto needed =
        NBITS_TRY(MemoryOf(NBITS_TRY(FromC(node)), prepared != 0, context->context));
    *NBITS_TRY(NotNull("memory", memory)) = {needed.prepared_bytes, needed.scratch_bytes};
    return {};
  });
}

}  // extern "C"

}  // namespace nbits::bindings

// NOLINTEND(readability-identifier-naming)
