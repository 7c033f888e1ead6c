#include "bench/machine.h"

#include <algorithm>

#include <cstring>
#include <fstream>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/machine.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/dots-inl.h"
#include "optimized/kernels/neon_dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

constexpr int kChains = 12;  // Enough to hide the latency of every unit.
constexpr int kRounds = 1 << 20;

template <int kStreams>
double Read(MutableBytes part) {
  const size_t length = part.size() / kStreams;
  Words sum = hn::Zero(kU32);
  for (size_t i = 0; i < length; i += kVectorBytes) {
    for (int s = 0; s < kStreams; ++s) sum = hn::Add(sum, LoadAs(kU32, &part[s * length + i]));
  }
  Pin(sum);
  return static_cast<double>(part.size());
}

double Write(MutableBytes part) {
  for (size_t i = 0; i < part.size(); i += kVectorBytes) hn::Stream(hn::Set(kU8, 1), kU8, &part[i]);
  hwy::FlushStream();
  return static_cast<double>(part.size());
}

template <class V, class Step>
HWY_INLINE double Chains(V start, int operations, const Step& step) {
  V sums[kChains];
  std::ranges::fill(sums, start);
  for (int round = 0; round < kRounds; ++round) {
    Unrolled<kChains>([&]<int i>() NBITS_LAMBDA {
      Pin(start);
      sums[i] = step(sums[i], start);
      Pin(sums[i]);
    });
  }
  return double{kRounds} * kChains * operations;
}

double MultiplyFloats(MutableBytes) {
  return Chains(hn::Zero(kF32), 2 * kLanes,
                [](Floats sum, Floats x) NBITS_LAMBDA { return hn::MulAdd(x, x, sum); });
}

template <class Product>
double MultiplyIntegers(MutableBytes) {
  return Chains(hn::Zero(kI32), 8 * kLanes, [](Ints sum, Ints x) NBITS_LAMBDA {
    return Product::Add(sum, hn::BitCast(kU32, x), hn::BitCast(kU32, x));
  });
}

template <auto kAdd, int kOperations>
double MultiplyOnArm(MutableBytes) {
  return Chains(hn::Zero(kI32), kOperations, [](Ints sum, Ints x) NBITS_LAMBDA {
    kAdd(sum, hn::BitCast(kU32, x), hn::BitCast(kU32, x));
    return sum;
  });
}

bench::Probes ProbesFor([[maybe_unused]] Isa isa) {
  bench::Probes probes = {Read<1>, Read<4>, Write, MultiplyFloats, MultiplyIntegers<FastestDot<4>>};
#if HWY_TARGET == HWY_AVX2
  if (isa.name() == "AVX2_VNNI") probes.integers = MultiplyIntegers<AvxVnniDot>;
#elif HWY_ARCH_ARM_A64
  if (isa.name() == "NEON_DOTPROD")
    probes.integers = MultiplyOnArm<LaneDot<true>::Add<0>, 8 * kLanes>;
  if (isa.name() == "NEON_I8MM") probes.integers = MultiplyOnArm<SquareDot<true>::Add, 16 * kLanes>;
#endif
  return probes;
}

}  // namespace
}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nbits::bench {

Result<std::vector<double>> TimeCalls(double seconds, const std::function<Status()>& call) {
  NBITS_TRY(call());
  std::vector<double> times;
  for (const Stopwatch whole; times.empty() || whole.seconds() < seconds;) {
    const Stopwatch one;
    NBITS_TRY(call());
    times.push_back(one.seconds());
  }
  return times;
}

// sysconf would give the sum over a whole AMD socket, of which a core can fill one slice. Two
// threads may have a slice each, which a virtual machine does not tell.
int64_t CacheBytes() {
  int64_t kilobytes = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kilobytes;
  return std::max<int64_t>(kilobytes << 10, 64 << 20);
}

Result<Machine> Machine::Create(const optimized::Context& context) {
  Machine machine;
  machine.context_ = &context;
  const optimized::Isa isa = context.isa();
#define NBITS_CHOOSE(TARGET, NAMESPACE) \
  if (isa.kernels().target == (TARGET)) machine.probes_ = optimized::NAMESPACE::ProbesFor(isa);
  HWY_VISIT_TARGETS(NBITS_CHOOSE)
#undef NBITS_CHOOSE

  const int64_t part = RoundUp(8 * CacheBytes() / context.threads(), 4096);
  machine.buffer_ =
      NBITS_TRY(optimized::Buffer::Allocate(part * context.threads(), "measuring bandwidth"));
  std::memset(machine.buffer_.data(), 1, machine.buffer_.size());
  return machine;
}

double Machine::Rate(Probe probe, int attempts) const {
  const int threads = context_->threads();
  const int64_t part = buffer_.size() / threads;
  double rate = 0;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    std::atomic<double> done = 0;
    const Stopwatch stopwatch;
    context_->ForEach(threads, threads, [&](int64_t i, int) {
      done += probe(MutableBytes(buffer_.data() + i * part, part));
    });
    rate = std::max(rate, done / stopwatch.seconds());
  }
  return rate;
}

double Machine::ReadBytes(int attempts) const {
  return std::max(Rate(probes_.read_one_stream, attempts),
                  Rate(probes_.read_four_streams, attempts));
}

Limits Machine::Peaks() const {
  constexpr int kAttempts = 12;
  return {ReadBytes(kAttempts), WriteBytes(kAttempts), FloatOperations(kAttempts),
          IntegerOperations(kAttempts)};
}

}  // namespace nbits::bench
#endif
