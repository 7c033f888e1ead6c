#include "bench/bench.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/interrupt.h"
#include "base/temporary_directory.h"
#include "bench/own_run.h"
#include "conformance/case/case_files.h"
#include "optimized/thread_pool.h"

namespace nbits::bench {
namespace {

// A shared machine's speed drifts, so everyone gets several short turns. A turn is one call that
// is not timed, and then calls for this long.
constexpr int kTurns = 3;
constexpr double kTurnSeconds = 0.06;

// A peer that is this many times slower than another in the first turn gets no more.
constexpr double kHopeless = 2;

constexpr double kShortestCountedCall = 200e-6;

using Turn = conformance::TimedRuntime::Timed;

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Someone who is timed at a point: we, a peer, or we again on the nearest point.
struct Contender {
  std::string label;
  const Workload* workload;
  Accuracy accuracy;
  std::function<Result<Turn>()> take_turn;
  bool runs_our_kernels = false;  // See Peer.
  std::vector<double> seconds;
  Result<double> error = 0;  // This is the error of its output, or the reason why it dropped out.

  Result<Timing> timing() const {
    return error.transform(
        [&](double rms) { return Timing{Median(seconds) / workload->nodes(), rms}; });
  }
};

Result<Turn> OwnTurn(OwnRun& run) {
  NBITS_TRY(run());
  Turn turn;
  for (const Stopwatch whole; whole.seconds() < kTurnSeconds;) {
    const Stopwatch call;
    NBITS_TRY(run());
    turn.seconds.push_back(call.seconds());
  }
  turn.outcome.outputs = run.outputs();
  return turn;
}

Status TakeTurns(std::vector<Contender>& contenders, const std::function<void()>& before_round) {
  for (int round = 0; round < kTurns; ++round) {
    before_round();
    double best_peer = INFINITY;
    for (const Contender& c : std::span(contenders).subspan(1)) {
      if (round > 0 && c.error && !c.runs_our_kernels)
        best_peer = std::min(best_peer, c.timing()->seconds);
    }
    for (Contender& c : contenders) {
      NBITS_TRY(CheckInterrupt());
      if (!c.error ||
          (round > 0 && &c != contenders.data() && c.timing()->seconds > kHopeless * best_peer))
        continue;
      const Turn turn = NBITS_TRY(c.take_turn());
      c.seconds.append_range(turn.seconds);
      if (turn.outcome.kind != conformance::Outcome::Kind::kRan) {
        c.error = Fail("{}", turn.outcome.message);
      } else if (turn.seconds.empty()) {
        c.error = Fail("its reply has no seconds");
      } else {
        c.error = c.workload->Check(turn.outcome.outputs, c.accuracy);
      }
    }
  }
  return {};
}

double LimitSeconds(const Point& point, const Limits& limits) {
  const MatMulFormat& f = point.format;
  if (point.gather)
    return static_cast<double>(point.M * f.K * FloatBytes(f.type)) / limits.write_bytes;
  const double operations = 2.0 * static_cast<double>(point.M * f.K * f.N);
  return std::max(
      operations / (f.accuracy_level == 4 ? limits.integer_operations : limits.float_operations),
      point.from_memory() ? static_cast<double>(point.weight_bytes()) / limits.read_bytes : 0);
}

// Our thread pool, the peers and the machine's limits, all for one number of threads.
class Arena {
 public:
  Arena(int threads, optimized::Isa isa) : pool_(threads), context_(&pool_, isa) {}

  Status Open(std::span<const Peer> peers) {
    for (const Peer& peer : peers)
      adapters_.emplace_back(&peer, NBITS_TRY(peer.start(pool_.threads())));
    machine_ = NBITS_TRY(Machine::Create(context_));
    limits_ = machine_->Peaks();
    return {};
  }

  Result<PointResult> Time(const Point& point) {
    const Workload workload = NBITS_TRY(Workload::Create(point, CacheBytes()));
    OwnRun run = NBITS_TRY(OwnRun::Create(workload, context_));
    std::vector<Contender> contenders = {
        {"nbits", &workload, Accuracy::kStrict, [&] { return OwnTurn(run); }}};

    std::optional<Workload> nearest;
    std::optional<OwnRun> nearest_run;
    const TemporaryDirectory directory = NBITS_TRY(TemporaryDirectory::Create());
    if (point.nearest) {
      nearest = NBITS_TRY(Workload::Create(*point.nearest, CacheBytes()));
      nearest_run = NBITS_TRY(OwnRun::Create(*nearest, context_));
      contenders.push_back(
          {"nearest", &*nearest, Accuracy::kStrict, [&] { return OwnTurn(*nearest_run); }});
    } else if (!adapters_.empty()) {
      NBITS_TRY(conformance::WriteCase(workload.as_case(), directory.path(),
                                       conformance::Contents::kQuestions));
      for (const auto& [peer, adapter] : adapters_) {
        if (peer->accuracy == Accuracy::kCoarse && point.format.accuracy_level != 4) continue;
        contenders.push_back(
            {peer->label, &workload, peer->accuracy,
             [&] { return adapter->Time(workload.as_case(), directory.path(), kTurnSeconds); },
             peer->runs_our_kernels});
      }
    }
    // Bandwidth doubles and halves as a host moves virtual cores about, so it takes turns too.
    std::vector<double> bandwidths;
    NBITS_TRY(TakeTurns(contenders, [&] {
      if (point.gather) bandwidths.push_back(machine_->WriteBytes());
      if (point.from_memory()) bandwidths.push_back(machine_->ReadBytes());
    }));
    Limits limits = limits_;
    if (!bandwidths.empty())
      (point.gather ? limits.write_bytes : limits.read_bytes) = Median(bandwidths);

    PointResult result = {point, workload.nodes(),
                          NBITS_TRY(Within(point.Id(), contenders[0].timing())),
                          run.preparing_seconds() / workload.nodes(), LimitSeconds(point, limits)};
    for (const Contender& c : std::span(contenders).subspan(1))
      result.peers.push_back({c.label, c.runs_our_kernels, c.timing()});
    std::ranges::stable_sort(result.peers, {}, &PeerResult::label);
    return result;
  }

  void Record(Results& results) const {
    results.limits[pool_.threads()] = limits_;
    for (const auto& [peer, adapter] : adapters_) results.peers[peer->label] = adapter->info();
  }

 private:
  optimized::ThreadPool pool_;
  optimized::Context context_;
  std::vector<std::pair<const Peer*, std::unique_ptr<conformance::TimedRuntime>>> adapters_;
  std::optional<Machine> machine_;
  Limits limits_ = {};
};

}  // namespace

const PeerResult* PointResult::Rival() const {
  const auto seconds = [](const PeerResult& peer) {
    return peer.timing && !peer.runs_our_kernels ? peer.timing->seconds : INFINITY;
  };
  const auto fastest = std::ranges::min_element(peers, {}, seconds);
  return fastest != peers.end() && std::isfinite(seconds(*fastest)) ? &*fastest : nullptr;
}

std::optional<double> PointResult::ratio() const {
  return Rival() ? std::optional(Rival()->timing->seconds / ours.seconds) : std::nullopt;
}

bool PointResult::in_means() const {
  return Rival() && !point.nearest && Rival()->timing->seconds * nodes >= kShortestCountedCall;
}

Result<Results> Measure(std::span<const Point> points, std::span<const Peer> peers,
                        optimized::Isa isa, const std::function<void(const PointResult&)>& report) {
  Results results = {std::string(isa.name())};
  std::optional<Arena> arena;
  for (size_t i = 0; i < points.size(); ++i) {
    if (i == 0 || points[i].threads != points[i - 1].threads) {
      NBITS_TRY(arena.emplace(points[i].threads, isa).Open(peers));
    }
    report(results.points.emplace_back(NBITS_TRY(arena->Time(points[i]))));
    arena->Record(results);
  }
  return results;
}

}  // namespace nbits::bench
