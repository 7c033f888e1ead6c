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
#include "bench/peers.h"
#include "bench/point.h"
#include "conformance/run/runtime.h"
#include "optimized/isa.h"

namespace nbits::bench {

// A peer is another runtime in one setup.
struct Peer : Setup {
  std::function<Result<std::unique_ptr<conformance::TimedRuntime>>(int threads)> start;
};

struct Timing {
  double seconds;  // This is the median time of one node.
  double error;    // This is the relative error that Workload::Check returns.
};

struct PeerResult {
  std::string label;
  bool runs_our_kernels;
  Result<Timing> timing;  // An error says why the peer has no time.
  bool wrong = false;     // The reason is that its output was wrong.
  // Its whole call was so short that Python may have taken a large part of it.
  bool too_short = false;
};

struct PointResult {
  Point point;
  size_t nodes;  // One call runs this many nodes.
  Timing ours;
  double preparing_seconds;  // Preparing the weights of one node took this long.
  // This is the time that memory or arithmetic alone would take, divided by ours.
  double share_of_limit;
  std::vector<PeerResult> peers;  // These are sorted by label.

  // Returns the peer that we are compared with: the fastest one whose kernels are its own and whose
  // output was right. Returns null if there is none.
  const PeerResult* Rival() const;
  // Returns the rival's time divided by ours.
  std::optional<double> ratio() const;
  // Returns whether the ratio goes into the means. It does not if the rival's call was too short.
  bool in_means() const;
};

struct PeerInfo : conformance::RuntimeInfo {
  // A call that has next to nothing to compute takes this long, by the number of threads. It is
  // taken off each of the peer's calls.
  std::map<int, double> overhead_seconds;
};

struct Results {
  std::string isa;
  std::map<int, Limits> limits;  // The key is the number of threads.
  std::map<std::string, PeerInfo> peers;
  std::vector<PointResult> points;
};

// Times every point, and calls `report` after each. Fails if an output of ours is wrong.
Result<Results> Measure(std::span<const Point> points, std::span<const Peer> peers,
                        optimized::Isa isa, const std::function<void(const PointResult&)>& report);

}  // namespace nbits::bench

#endif  // NBITS_BENCH_BENCH_H_
