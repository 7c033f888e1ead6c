#include "optimized/gather_block_quantized.h"

#include <algorithm>

#include "optimized/kernels/kernels.h"

namespace nbits::optimized {
namespace {

// Of output: a few microseconds' work, against the one that it costs to hand it to a thread.
constexpr int64_t kTaskBytes = 128 << 10;

// Of output for each of the first few workers: half of a usual L3 cache, which it shares with the
// table. Beyond that, ordinary stores first read what they overwrite from memory.
constexpr int64_t kCachedBytes = 16 << 20;

}  // namespace

Status Run(const Checked<GatherProblem>& problem, MutableBytes output, Context& context) {
  const GatherProblem& p = *problem;
  NBITS_TRY(CheckOutput(p, output));
  if (output.empty()) return {};
  const int64_t rows = p.index_count * p.rows_per_slice;
  const int64_t task_rows = CeilDiv(kTaskBytes, p.row_length * FloatBytes(p.type));
  const int workers = WorkersFor(output.size(), kTaskBytes, context.threads());
  const bool uncached = std::ssize(output) > kCachedBytes * std::min(workers, 4);
  context.ForEach(CeilDiv(rows, task_rows), workers, [&](int64_t task, int) {
    const int64_t begin = task * task_rows;
    context.isa().kernels().gather(p, begin, std::min(rows, begin + task_rows), uncached,
                                   output.data());
  });
  return {};
}

}  // namespace nbits::optimized
