// What a call runs with: an instruction set, threads and scratch memory.

#ifndef NBITS_OPTIMIZED_CONTEXT_H_
#define NBITS_OPTIMIZED_CONTEXT_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "base/result.h"
#include "optimized/buffer.h"
#include "optimized/executor.h"
#include "optimized/isa.h"

namespace nbits::optimized {

// The memory that an operator allocates, apart from its inputs and output.
struct Memory {
  int64_t prepared_bytes = 0;  // The prepared weights hold this for as long as they live.
  int64_t scratch_bytes = 0;   // The context holds this, and reuses it for the next call.
};

// A context serves one call at a time. Concurrent callers each need their own, and may share the
// executor and any prepared weights.
class Context {
 public:
  // Without an executor, calls run on the caller's thread. The executor is borrowed.
  explicit Context(Executor* executor = nullptr, Isa isa = Isa::Best())
      : executor_(executor), isa_(isa) {}

  // Returns the instruction set that calls with this context run on.
  Isa isa() const { return isa_; }
  int threads() const { return executor_ ? executor_->threads() : 1; }

  // Returns scratch of at least this size. It only grows, so a repeated call allocates nothing.
  Result<uint8_t*> Reserve(int64_t bytes) { return Grow(scratch_, bytes); }

  // Returns a second scratch of the same kind, for operands that are rewritten before the kernels
  // read them (see matmul_lowering.h).
  Result<uint8_t*> ReserveForOperands(int64_t bytes) { return Grow(operands_, bytes); }

  // Calls body(item, worker) once for each item below `items`, on up to `workers` threads.
  //
  // Each worker has its own copy of `body`. It starts on a range of items of its own, so it reads
  // memory in order and meets the same data in the next call. Then it helps with what is left of
  // the other workers' ranges.
  template <class Body>
  void ForEach(int64_t items, int workers, Body body) const {
    workers = std::min<int64_t>({workers, threads(), items});
    if (workers <= 1) {
      for (int64_t item = 0; item < items; ++item) body(item, 0);
      return;
    }
    struct alignas(kCacheLine) Cursor {
      std::atomic<int64_t> taken;
    };
    std::array<Cursor, kMostRanges> cursors;
    const int ranges = std::min(workers, kMostRanges);
    const auto work = [&](int worker) {
      Body own = body;
      for (int turn = 0; turn < ranges; ++turn) {
        const int range = (worker + turn) % ranges;
        const int64_t end = items * (range + 1) / ranges;
        for (int64_t item; (item = items * range / ranges + cursors[range].taken++) < end;)
          own(item, worker);
      }
    };
    executor_->Run(workers, Task(work));
  }

 private:
  static constexpr int kMostRanges = 32;  // If there are more workers, they share ranges.

  static Result<uint8_t*> Grow(Buffer& buffer, int64_t bytes) {
    if (bytes > buffer.size()) {
      buffer = {};  // Never hold the old and the new at once.
      buffer = NBITS_TRY(Buffer::Allocate(bytes, "scratch"));
    }
    return buffer.data();
  }

  Executor* executor_;
  Isa isa_;
  Buffer scratch_;
  Buffer operands_;
};

// Returns how many of `threads` to use for `work`, if each needs `least_work` to repay its start.
inline int WorkersFor(double work, double least_work, int threads) {
  return static_cast<int>(
      std::clamp<double>(work / least_work, 1, std::clamp(threads, 1, kMostThreads)));
}

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_CONTEXT_H_
