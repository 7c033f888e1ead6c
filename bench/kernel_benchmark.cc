// The optimized implementation alone, with its weights in the cache, for work on the kernels.
//
//   tools/bazel run //bench:kernel_benchmark -- --benchmark_filter=AVX2/.*-m1-

#include <benchmark/benchmark.h>

#include "bench/own_run.h"
#include "optimized/thread_pool.h"

namespace nbits::bench {
namespace {

Status Time(benchmark::State& state, const Point& point, optimized::Isa isa) {
  optimized::ThreadPool pool(point.threads);
  optimized::Context context(&pool, isa);
  const Workload workload = NBITS_TRY(Workload::Create(point, 1));
  OwnRun run = NBITS_TRY(OwnRun::Create(workload, context));
  for ([[maybe_unused]] auto iteration : state) NBITS_TRY(run());
  NBITS_TRY(workload.Check(run.outputs(), Accuracy::kStrict));
  const auto operations =
      static_cast<double>(point.M * point.format.K * (point.gather ? 1 : 2 * point.format.N));
  state.counters["operations"] = {operations, benchmark::Counter::kIsIterationInvariantRate};
  return {};
}

void Register(const Point& point) {
  for (const optimized::Isa isa : optimized::Isa::Supported()) {
    const auto body = [=](benchmark::State& state) {
      if (const Status status = Time(state, point, isa); !status)
        state.SkipWithError(status.error().message);
    };
    benchmark::RegisterBenchmark(Format("{}/{}", isa.name(), point.Id()), body)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
}

void RegisterAll() {
  for (const int threads : {1, 2}) {
    for (const auto& [bits, block_size] : {std::pair(4, 32), {4, 16}, {4, 128}, {2, 32}, {8, 32}}) {
      Point point = {.format = {.K = 4096,
                                .N = 4096,
                                .bits = bits,
                                .block_size = block_size,
                                .type = ElementType::kFloat},
                     .threads = threads};
      for (const int level : {0, 4}) {
        point.format.accuracy_level = level;
        for (const int64_t M : {1, 2, 4, 8, 12, 16, 32, 128, 512}) {
          point.M = M;
          Register(point);
        }
      }
      point.gather = true;
      Register(point);
    }
  }
}

}  // namespace
}  // namespace nbits::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  nbits::bench::RegisterAll();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
