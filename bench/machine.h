// What the hardware can do at best, measured.

#ifndef NBITS_BENCH_MACHINE_H_
#define NBITS_BENCH_MACHINE_H_

#include <chrono>
#include <cstdint>

#include "optimized/context.h"
#include "schema/tensor.h"

namespace nbits::conformance::bench {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// Of the last level.
int64_t CacheBytes();

// All per second, on the context's threads and instruction set. A multiply-add counts as two.
struct Limits {
  double read_bytes;
  double write_bytes;
  double float_operations;
  double integer_operations;  // 8-bit.
};

// Works on its part of a buffer, and returns the bytes or operations that it did.
using Probe = double (*)(MutableBytes part);
struct Probes {
  Probe read_one_stream;  // Some CPUs are faster with one, and others with several.
  Probe read_four_streams;
  Probe write;
  Probe floats;
  Probe integers;
};

class Machine {
 public:
  // The context is borrowed.
  static Result<Machine> Create(const optimized::Context& context);

  // The best of many attempts.
  Limits Peaks() const;

  // Per second, as they are now.
  double ReadBytes(int attempts = 1) const;
  double WriteBytes(int attempts = 1) const { return Rate(probes_.write, attempts); }

 private:
  double Rate(Probe probe, int attempts) const;

  const optimized::Context* context_ = nullptr;
  Probes probes_ = {};
  optimized::Buffer buffer_;  // Far larger than the caches.
};

}  // namespace nbits::conformance::bench

#endif  // NBITS_BENCH_MACHINE_H_
