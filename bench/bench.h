// Times our implementation beside other runtimes, which take turns on the same threads.

#ifndef NBITS_BENCH_BENCH_H_
#define NBITS_BENCH_BENCH_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bench/machine.h"
#include "bench/workload.h"
#include "conformance/run/runtime.h"
#include "optimized/isa.h"

namespace nbits::conformance::bench {

// Our kernels inside ONNX Runtime. It is timed like a peer, and is nobody's rival.
inline constexpr std::string_view kPlugIn = "onnxruntime-nbits";

// A runtime with one choice of settings.
struct Peer {
  std::string label;
  Accuracy accuracy;  // A coarse peer takes part at level 4 only.
  std::function<Result<std::unique_ptr<TimedRuntime>>(int threads)> start;
};

struct Timing {
  double seconds;  // The median, for one node.
  double error;    // See Workload::Check.
};

struct PointResult {
  Point point;
  size_t nodes;  // That one call runs.
  Timing ours;
  double preparing_seconds;                     // For one node.
  double limit_seconds;                         // What memory or arithmetic alone would take.
  std::map<std::string, Result<Timing>> peers;  // By label. An error says why it has no time.

  // The fastest peer whose output was right. Null if there is none.
  const std::pair<const std::string, Result<Timing>>* Rival() const;
  std::optional<double> ratio() const;
  // Whether the ratio goes into the means: a peer's short call is mostly the cost of Python.
  bool counts() const;
};

struct Results {
  std::string isa;
  std::map<int, Limits> limits;  // By threads.
  std::map<std::string, RuntimeInfo> peers;
  std::vector<PointResult> points;
};

// Fails if an output of ours is wrong. `report` is called after each point.
Result<Results> Measure(std::span<const Point> points, std::span<const Peer> peers,
                        optimized::Isa isa, const std::function<void(const PointResult&)>& report);

}  // namespace nbits::conformance::bench

#endif  // NBITS_BENCH_BENCH_H_
