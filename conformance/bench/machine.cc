#include "conformance/bench/machine.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "conformance/bench/machine.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

// Each probe works on its part of a buffer, and returns the bytes or operations that it did.

constexpr int kStreams = 4;  // One stream leaves some of a core's requests to memory unused.
constexpr int kChains = 12;  // Enough to hide the latency of every unit.
constexpr int kRounds = 1 << 20;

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

using Probes = std::array<double (*)(MutableBytes), 4>;

Probes ProbesFor([[maybe_unused]] Isa isa) {
#if HWY_TARGET == HWY_AVX2
  if (isa.name() == "AVX2_VNNI") return {Read, Write, MultiplyFloats, MultiplyIntegers<VexQuadDot>};
#endif
  return {Read, Write, MultiplyFloats, MultiplyIntegers<Dot<4>>};
}

}  // namespace
}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nbits::conformance::bench {

// sysconf would give the sum over a whole AMD socket, of which a core can fill one slice. Two
// threads may have a slice each, which a virtual machine does not tell.
int64_t CacheBytes() {
  int64_t kilobytes = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kilobytes;
  return std::max<int64_t>(kilobytes << 10, 64 << 20);
}

Result<Limits> MeasureLimits(const optimized::Context& context) {
  const optimized::Isa isa = context.isa();
  std::array<double (*)(MutableBytes), 4> probes = {};
#define NBITS_CHOOSE(TARGET, NAMESPACE) \
  if (isa.kernels().target == (TARGET)) probes = optimized::NAMESPACE::ProbesFor(isa);
  HWY_VISIT_TARGETS(NBITS_CHOOSE)
#undef NBITS_CHOOSE

  const int threads = context.threads();
  const int64_t part = RoundUp(8 * CacheBytes() / threads, 4096);
  const auto buffer = NBITS_TRY(optimized::Buffer::Allocate(part * threads, "measuring bandwidth"));
  std::memset(buffer.data(), 1, buffer.size());
  const auto best = [&](int probe) {
    double rate = 0;
    for (int attempt = 0; attempt < 12; ++attempt) {
      std::atomic<double> done = 0;
      const Stopwatch stopwatch;
      context.ForEach(threads, threads, [&](int64_t i, int) {
        done += probes[probe](MutableBytes(buffer.data() + i * part, part));
      });
      rate = std::max(rate, done / stopwatch.seconds());
    }
    return rate;
  };
  return Limits{best(0), best(1), best(2), best(3)};
}

}  // namespace nbits::conformance::bench
#endif
