#include "optimized/gather_block_quantized.h"

#include <algorithm>

#include "optimized/kernels/kernels.h"
#include "optimized/supported.h"

namespace nbits::optimized {
namespace {

// A task writes this much output. That takes a few microseconds, and handing it to a thread one.
constexpr int64_t kTaskBytes = 128 << 10;

// This much output for each worker is taken to stay in the cache. It is half of a usual L3 cache,
// which the table needs too. Beyond that, ordinary stores first read what they overwrite from
// memory.
constexpr int64_t kCachedBytes = 16 << 20;

// Further workers are taken to share the caches of the first ones.
constexpr int kMostCaches = 4;

}  // namespace

Status Run(const Checked<GatherProblem>& problem, MutableBytes output, Context& context) {
  const GatherProblem& p = *problem;
  NBITS_TRY(CheckSupported(p));
  NBITS_TRY(CheckOutput(p, output));
  if (output.empty()) return {};
  const int64_t rows = p.index_count * p.rows_per_slice;
  const int64_t task_rows = CeilDiv(kTaskBytes, p.row_length * FloatBytes(p.type));
  const int workers = WorkersFor(output.size(), kTaskBytes, context.threads());
  const bool uncached = std::ssize(output) > kCachedBytes * std::min(workers, kMostCaches);
  context.ForEach(CeilDiv(rows, task_rows), workers, [&](int64_t task, int) {
    const int64_t begin = task * task_rows;
    context.isa().kernels().gather(p, begin, std::min(rows, begin + task_rows), uncached,
                                   output.data());
  });
  return {};
}

Result<Memory> PeakMemory(const GatherFormat& format) {
  if (format.type != ElementType::kUnknown) NBITS_TRY(CheckSupported(format));
  return Memory{};
}

}  // namespace nbits::optimized
