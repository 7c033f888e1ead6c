// The interface and its memory. properties_test.cc and accuracy_test.cc test the results.

#include "optimized/matmul_nbits.h"

#include <atomic>
#include <cstdlib>
#include <new>
#include <thread>

#include "optimized/gather_block_quantized.h"
#include "optimized/kernels/kernels.h"
#include "optimized/matmul_plan.h"
#include "optimized/thread_pool.h"
#include "schema/encoded_layout.h"
#include "schema/testing.h"

namespace {

std::atomic<int64_t> allocated_bytes = 0;

[[maybe_unused]] void* Allocate(size_t size, size_t alignment) {
  allocated_bytes += size;
  return std::aligned_alloc(alignment, (size / alignment + 1) * alignment);
}

}  // namespace

// Every allocation of this program is counted. TSan, which runs only the tests of threads, has
// operators that cannot be replaced.
#if !__has_feature(thread_sanitizer)
// NOLINTBEGIN(readability-identifier-naming)
void* operator new(size_t size) { return Allocate(size, 16); }
void* operator new(size_t size, const std::nothrow_t&) noexcept { return Allocate(size, 16); }
void* operator new(size_t size, std::align_val_t to) {
  return Allocate(size, static_cast<size_t>(to));
}
void* operator new(size_t size, std::align_val_t to, const std::nothrow_t&) noexcept {
  return Allocate(size, static_cast<size_t>(to));
}
void operator delete(void* data) noexcept { std::free(data); }
void operator delete(void* data, size_t) noexcept { std::free(data); }
void operator delete(void* data, std::align_val_t) noexcept { std::free(data); }
void operator delete(void* data, size_t, std::align_val_t) noexcept { std::free(data); }
// NOLINTEND(readability-identifier-naming)
#endif

namespace nbits::optimized {
namespace {

using enum ElementType;
using testing::Each;
using testing::HasSubstr;

int64_t BytesAllocatedBy(const auto& action) {
  const int64_t before = allocated_bytes;
  action();
  return allocated_bytes - before;
}

// No 16-bit type holds this.
constexpr float kFineScale = 1 + 0x1p-12f;

// A layer whose activations are 1 and whose codes are 0. In FLOAT its scales are kFineScale.
struct Layer {
  Layer(const MatMulFormat& f, int64_t M) : y(M * f.N * FloatBytes(f.type)) {
    const auto ones = [&](const Dims& dims, float one = 1) {
      const int64_t count = ElementCount(dims);
      return f.type == kFloat ? Floats(dims, std::vector<float>(count, one))
                              : Tensor::Of(f.type, dims, std::vector<uint16_t>(count, 0x3c00));
    };
    a = ones({M, f.K});
    b = Uint8s({f.N, f.blocks(), f.block_bytes()}, std::vector<uint8_t>(f.N * f.code_stride()));
    scales = ones({f.N, f.blocks()}, kFineScale);
    zero_points =
        Uint8s({f.N, f.zero_point_stride()}, std::vector<uint8_t>(f.N * f.zero_point_stride()));
    node = {.attributes = {{"K", f.K},
                           {"N", f.N},
                           {"bits", f.bits},
                           {"block_size", f.block_size},
                           {"accuracy_level", f.accuracy_level}},
            .inputs = {Operand::Of(a), Operand::Of(b), Operand::Of(scales)}};
    if (f.zero_points == ZeroPoints::kPacked) node.inputs.emplace_back(Operand::Of(zero_points));
    if (f.encoded)
      node.inputs = {Operand::Of(a),
                     Operand::Of(Encode({f, b.bytes, scales.bytes, zero_points.bytes}))};
  }

  Tensor a, b, scales, zero_points;
  Node node;
  std::vector<uint8_t> y;
};

const MatMulFormat kFormats[] = {
    {.K = 5, .N = 1, .bits = 8, .block_size = 1024, .type = kFloat},
    {.K = 1024, .N = 256, .bits = 4, .block_size = 32, .accuracy_level = 4, .type = kFloat},
    {.K = 1024,
     .N = 96,
     .bits = 2,
     .block_size = 16,
     .type = kFloat16,
     .zero_points = ZeroPoints::kPacked},
    {.K = 700,
     .N = 50,
     .bits = 3,
     .block_size = 32,
     .accuracy_level = 4,
     .type = kBfloat16,
     .encoded = true},
};

TEST(PeakMemory, IsExactlyWhatIsAllocated) {
  for (const Isa isa : Isa::Supported()) {
    for (const int threads : {1, 3}) {
      ThreadPool pool(threads);
      for (const MatMulFormat& format : kFormats) {
        for (const int64_t M : {0, 1, 7, 40, 300}) {
          SCOPED_TRACE(Format("{} threads={} bits={} M={}", isa.name(), threads, format.bits, M));
          Layer layer(format, M);
          const auto problem = Must(CheckMatMul(layer.node));
          const auto weights = Must(CheckMatMulWeights(layer.node));
          const auto call = Must(CheckMatMulCall(weights, Operand::Of(layer.a), nullptr));
          Context direct(&pool, isa);
          EXPECT_EQ(BytesAllocatedBy([&] { Must(optimized::Run(problem, layer.y, direct)); }),
                    Must(PeakMemory(format, M, false, threads, isa)).scratch_bytes);

          const Memory memory = Must(PeakMemory(format, M, true, threads, isa));
          Context context(&pool, isa);
          std::optional<PreparedMatMul> prepared;
          EXPECT_EQ(
              BytesAllocatedBy([&] { prepared = Must(PreparedMatMul::Create(weights, context)); }),
              memory.prepared_bytes);
          const auto run = [&] { Must(prepared->Run(call, layer.y, context)); };
          EXPECT_EQ(BytesAllocatedBy(run), memory.scratch_bytes);
          EXPECT_EQ(BytesAllocatedBy(run), 0);
          EXPECT_GE(Must(PeakMemory(format, std::nullopt, true, threads, isa)).scratch_bytes,
                    memory.scratch_bytes);
        }
      }
    }
  }
}

// What is allocated depends on the values of g_idx. Groups of very unequal sizes take the most.
TEST(PeakMemory, HasRoomForAnyGroupsAndForZeroPointsOfAnotherType) {
  const MatMulFormat plain = {.K = 1000, .N = 300, .block_size = 32, .type = kFloat16};
  const Tensor zero_points = Floats({300, 32}, std::vector<float>(300 * 32));
  ThreadPool pool(3);
  for (const int64_t M : {0, 1, 40, 256}) {
    for (const int64_t group_size : {1, 32}) {
      std::vector<int32_t> groups(plain.K);
      for (int64_t k = 0; k < plain.K; ++k) groups[k] = std::min<int64_t>(k / group_size, 31);
      std::swap(groups.front(), groups.back());
      const Tensor g_idx = Tensor::Of(kInt32, {plain.K}, groups);
      Layer layer(plain, M);
      layer.node.dialect = Dialect::kOnnxRuntime;
      layer.node.inputs.insert(layer.node.inputs.end(),
                               {Operand::Of(zero_points), Operand::Of(g_idx)});
      const auto problem = Must(CheckMatMul(layer.node));
      const auto weights = Must(CheckMatMulWeights(layer.node));
      const auto call = Must(CheckMatMulCall(weights, Operand::Of(layer.a), nullptr));
      const auto peak = [&](std::optional<int64_t> rows, bool prepared) {
        return Must(PeakMemory(*weights, rows, prepared, 3, Isa::Best()));
      };

      Context direct(&pool);
      const auto run_directly = [&] { Must(optimized::Run(problem, layer.y, direct)); };
      const int64_t scratch = BytesAllocatedBy(run_directly);
      EXPECT_LE(scratch, peak(M, false).scratch_bytes);
      EXPECT_GE(scratch, peak(M, false).scratch_bytes / 2);
      EXPECT_LE(scratch, peak(std::nullopt, false).scratch_bytes);
      EXPECT_EQ(BytesAllocatedBy(run_directly), 0);

      Context context(&pool);
      std::optional<PreparedMatMul> prepared;
      // Preparation needs as much scratch as a call without rows is said to.
      EXPECT_LE(
          BytesAllocatedBy([&] { prepared = Must(PreparedMatMul::Create(weights, context)); }),
          peak(M, true).prepared_bytes + peak(0, true).scratch_bytes);
      const auto run = [&] { Must(prepared->Run(call, layer.y, context)); };
      EXPECT_LE(BytesAllocatedBy(run), peak(M, true).scratch_bytes);
      EXPECT_EQ(BytesAllocatedBy(run), 0);
      // Padding doubles K at most, and so the blocks are at most four times as many.
      const int64_t columns = RoundUp(plain.N, Isa::Best().kernels().panel_width);
      EXPECT_LE(peak(M, true).prepared_bytes,
                columns * (2 * plain.code_stride() + 4 * plain.blocks() * 2 * 4));
    }
  }
}

TEST(PeakMemory, WithoutRowsIsTheMostOfAnyNumber) {
  for (const Isa isa : Isa::Supported()) {
    for (const MatMulFormat& format : kFormats) {
      for (const int threads : {1, 3, 64}) {
        int64_t most = 0;
        for (int64_t M = 1; M < 1 << 24; M += 1 + M / 256) {
          most = std::max(most, Must(PeakMemory(format, M, false, threads, isa)).scratch_bytes);
        }
        EXPECT_EQ(Must(PeakMemory(format, std::nullopt, false, threads, isa)).scratch_bytes, most);
      }
    }
  }
}

TEST(PeakMemory, PreparedWeightsAreTheOperandsAndTheGainsAndEncodedOnesAreNotCopied) {
  for (const MatMulFormat& f : std::span(kFormats).subspan(1)) {
    const int64_t operands = f.N * (f.code_stride() + f.scale_stride() + f.zero_point_stride());
    // At level 0 a panel has two more bytes for each block.
    const int64_t panels = f.N / Isa::Best().kernels().panel_width;
    const int64_t gains = f.accuracy_level == 0 ? panels * f.blocks() * 2 : 0;
    EXPECT_EQ(Must(PeakMemory(f, 1, true, 1, Isa::Best())).prepared_bytes,
              f.encoded ? 0 : operands + gains);
  }
}

TEST(PeakMemory, PreparedScalesTakeSixteenBitsIfThatLosesNothing) {
  const MatMulFormat& f = kFormats[1];
  Layer layer(f, 1);
  for (const auto& [scale, bytes] : {std::pair(0x1p100f, 2), {1 + 0x1p-10f, 2}, {kFineScale, 4}}) {
    const Tensor scales = Floats({f.N, f.blocks()}, std::vector<float>(f.N * f.blocks(), scale));
    layer.node.inputs[matmul::kScales] = Operand::Of(scales);
    const auto weights = Must(CheckMatMulWeights(layer.node));
    const Context context;
    EXPECT_EQ(BytesAllocatedBy([&] { Must(PreparedMatMul::Create(weights, context)); }),
              f.N * (f.code_stride() + f.blocks() * bytes));
  }
}

TEST(PeakMemory, GatherAllocatesNothing) {
  const Tensor data = Uint8s({2, 64}, std::vector<uint8_t>(128));
  const Tensor indices = Int64s({4000}, Dims(4000, 1));
  const Tensor scales = Floats({2, 1}, {1, 2});
  const auto problem =
      Must(CheckGather({.inputs = {Operand::Of(data), Operand::Of(indices), Operand::Of(scales)}}));
  std::vector<uint8_t> output(problem->output_bytes());
  ThreadPool pool(2);
  Context context(&pool);
  const Memory memory = Must(PeakMemory(*problem));
  EXPECT_EQ(BytesAllocatedBy([&] { Must(optimized::Run(problem, output, context)); }),
            memory.prepared_bytes + memory.scratch_bytes);
  EXPECT_THAT(Elements<float>(output), Each(-16));
}

TEST(PreparedMatMul, OutlivesItsOperandsAndServesConcurrentCallers) {
  ThreadPool pool(2);
  const Layer inputs(kFormats[1], 20);
  const PreparedMatMul prepared = [&] {
    const Layer weights(kFormats[1], 1);
    return Must(PreparedMatMul::Create(Must(CheckMatMulWeights(weights.node)), Context(&pool)));
  }();
  const auto call = [&] {
    Context context(&pool);
    for (int i = 0; i < 20; ++i) {
      std::vector<uint8_t> y = inputs.y;
      Must(prepared.Run(Must(prepared.Check(Operand::Of(inputs.a), nullptr)), y, context));
      EXPECT_THAT(Elements<float>(y), Each(testing::FloatEq(-8 * 1024 * kFineScale)));
    }
  };
  const std::jthread other(call);
  call();
}

TEST(PreparedMatMul, RunsOnTheCallersExecutor) {
  struct Backwards : Executor {
    int threads() const override { return 4; }
    void Run(int count, const Task& task) override {
      for (int i = count; i-- > 0; ++tasks) task(i);
    }
    int tasks = 0;
  } executor;
  Layer layer(kFormats[1], 30);
  Context context(&executor);
  Must(optimized::Run(Must(CheckMatMul(layer.node)), layer.y, context));
  EXPECT_GE(executor.tasks, 4);
  EXPECT_THAT(Elements<float>(layer.y), Each(testing::FloatEq(-8 * 1024 * kFineScale)));
}

TEST(Method, ItsHookIsAroundEveryTaskAndEveryKernel) {
  static int tasks;
  static bool inside;
  static Method::Multiply multiply;
  Kernels kernels = Isa::Best().kernels();
  std::vector<Method>& methods = kernels.methods[WidthIndex(4)].level4;
  methods.resize(1);
  multiply = methods[0].multiply[0];
  methods[0].multiply[0] = [](const Slab& slab, const StagedTile& tile, Lookahead lookahead,
                              float* sums, const Shortcuts& shortcuts) {
    EXPECT_TRUE(inside);
    multiply(slab, tile, lookahead, sums, shortcuts);
  };
  methods[0].around_task = [](void (*task)(void*), void* argument) {
    ++tasks;
    inside = true;
    task(argument);
    inside = false;
  };
  tasks = 0;
  Layer layer(kFormats[1], 1);
  Context context(nullptr, Isa("hooked", &kernels));
  Must(optimized::Run(Must(CheckMatMul(layer.node)), layer.y, context));
  const MatMulPlan plan(kernels, PanelLayout(kFormats[1], kernels.panel_width), /*rows=*/1,
                        /*threads=*/1, /*prepared=*/false);
  EXPECT_GT(tasks, 1);
  EXPECT_EQ(tasks, CeilDiv(plan.panels, plan.bundle_panels));
  EXPECT_THAT(Elements<float>(layer.y), Each(testing::FloatEq(-8 * 1024 * kFineScale)));
}

TEST(PreparedMatMul, RefusesAnotherLayersCallAndAnotherInstructionSet) {
  Layer layer(kFormats[0], 1);
  Layer other(kFormats[1], 1);
  Context context;
  const auto prepared = Must(PreparedMatMul::Create(Must(CheckMatMulWeights(layer.node)), context));
  const auto foreign =
      Must(CheckMatMulCall(Must(CheckMatMulWeights(other.node)), Operand::Of(other.a), nullptr));
  EXPECT_THAT(Complaint(prepared.Run(foreign, other.y, context)), HasSubstr("other weights"));
  EXPECT_THAT(Complaint(prepared.Check(Operand::Of(other.a), nullptr)), HasSubstr("[a-shape]"));

  const auto call = Must(prepared.Check(Operand::Of(layer.a), nullptr));
  for (const Isa isa : Isa::Supported()) {
    Context forced(nullptr, Must(Isa::Named(isa.name())));
    EXPECT_EQ(forced.isa(), isa) << "two are named " << isa.name();
    EXPECT_EQ(prepared.Run(call, layer.y, forced).has_value(), isa == Isa::Best());
  }
  EXPECT_THAT(Complaint(Isa::Named("MMX")),
              HasSubstr("isa is 'MMX', expected one that this CPU has"));
}

}  // namespace
}  // namespace nbits::optimized
