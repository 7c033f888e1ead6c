// Measures what the hardware can do at best, so that a kernel's time can be given as a share of
// that.

#ifndef NBITS_BENCH_MACHINE_H_
#define NBITS_BENCH_MACHINE_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <vector>

#include "optimized/context.h"
#include "schema/tensor.h"

namespace nbits::bench {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// Makes one call that is not timed, and then calls again and again for about `seconds`. Returns
// the time of each.
Result<std::vector<double>> TimeCalls(double seconds, const std::function<Status()>& call);

// Returns the size of the last-level cache, or 64 MB if that is more.
int64_t CacheBytes();

// All of these are per second, on the context's threads and instruction set. A multiply-add counts
// as two operations.
struct Limits {
  double read_bytes;
  double write_bytes;
  double float_operations;
  double integer_operations;  // These are on 8-bit integers.
};

// A probe is a loop that does nothing but one kind of work. Each thread runs it on its own part of
// a buffer, and it returns the number of bytes or operations that it got through.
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

  // Returns the best of many attempts at each limit.
  Limits Peaks() const;

  // These measure one limit as it is at this moment, with the best of some attempts.
  double ReadBytes(int attempts = 1) const;
  double WriteBytes(int attempts = 1) const { return Rate(probes_.write, attempts); }
  double FloatOperations(int attempts) const { return Rate(probes_.floats, attempts); }
  double IntegerOperations(int attempts) const { return Rate(probes_.integers, attempts); }

 private:
  double Rate(Probe probe, int attempts) const;

  const optimized::Context* context_ = nullptr;
  Probes probes_ = {};
  optimized::Buffer buffer_;  // This is far larger than the caches.
};

}  // namespace nbits::bench

#endif  // NBITS_BENCH_MACHINE_H_
