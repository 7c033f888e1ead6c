#include "bench/bench.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "base/interrupt.h"
#include "base/temporary_directory.h"
#include "bench/own_run.h"
#include "bench/workload.h"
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

// A peer's overhead is known only roughly, so it must be no more than this share of a call.
constexpr double kMostOverhead = 0.25;

// A peer's overhead is its time for this point.
const Point kTinyPoint = {
    .format = {.K = 32, .N = 8, .block_size = 32, .accuracy_level = 4, .type = ElementType::kFloat},
    .bfloat16_scales = true};

using Turn = conformance::TimedRuntime::Timed;

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

size_t Digest(std::span<const Tensor> tensors) {
  size_t digest = 0;
  for (const Tensor& tensor : tensors) {
    const std::string_view bytes(reinterpret_cast<const char*>(tensor.bytes.data()),
                                 tensor.bytes.size());
    digest = 31 * digest + std::hash<std::string_view>()(bytes);
  }
  return digest;
}

// Someone who is timed at a point: we, a peer, or we again on the nearest point.
struct Contender {
  std::string label;
  const Workload* workload;
  Accuracy accuracy;
  std::function<Result<Turn>()> take_turn;
  bool runs_our_kernels = false;  // See Setup.
  double overhead = 0;            // Each call has this many seconds that are not the kernels'.

  std::vector<double> seconds;
  Result<double> error = 0;  // This is the error of its output, or the reason why it dropped out.
  bool wrong = false;
  std::optional<size_t> checked;  // This is the digest of the last outputs that were checked.

  Status TakeTurn() {
    const Turn turn = NBITS_TRY(take_turn());
    seconds.append_range(turn.seconds);
    if (turn.outcome.kind != conformance::Outcome::Kind::kRan) {
      error = Fail("{}", turn.outcome.message);
    } else if (turn.seconds.empty()) {
      error = Fail("its reply has no seconds");
    } else if (const size_t digest = Digest(turn.outcome.outputs); digest != checked) {
      error = workload->Check(turn.outcome.outputs, accuracy);
      wrong = !error;
      checked = digest;
    }
    return {};
  }

  bool too_short() const { return error && overhead > kMostOverhead * Median(seconds); }

  Result<Timing> timing() const {
    return error.transform([&](double rms) {
      const double call = Median(seconds);
      return Timing{(call - std::min(overhead, kMostOverhead * call)) / workload->nodes(), rms};
    });
  }
};

Result<Turn> OwnTurn(OwnRun& run) {
  Turn turn;
  turn.seconds = NBITS_TRY(TimeCalls(kTurnSeconds, [&] { return run(); }));
  turn.outcome.outputs = run.outputs();
  return turn;
}

// Gives a turn to each peer that still has a chance.
Status TakeTurns(std::span<Contender> peers) {
  const auto competes = [](const Contender& c) {
    return c.error && !c.seconds.empty() && !c.runs_our_kernels;
  };
  double best = INFINITY;
  for (const Contender& c : peers) {
    if (competes(c)) best = std::min(best, c.timing()->seconds);
  }
  for (Contender& c : peers) {
    NBITS_TRY(CheckInterrupt());
    if (c.error && !(competes(c) && c.timing()->seconds > kHopeless * best))
      NBITS_TRY(c.TakeTurn());
  }
  return {};
}

// Returns the time that memory or arithmetic alone would take for one node, at this moment.
double LimitSeconds(const Point& point, const Machine& machine) {
  constexpr int kAttempts = 3;
  const MatMulFormat& f = point.format;
  if (point.gather)
    return static_cast<double>(point.M * f.K * FloatBytes(f.type)) / machine.WriteBytes();
  const double arithmetic = 2.0 * static_cast<double>(point.M * f.K * f.N) /
                            (f.accuracy_level == 4 ? machine.IntegerOperations(kAttempts)
                                                   : machine.FloatOperations(kAttempts));
  if (!point.from_memory()) return arithmetic;
  return std::max(arithmetic,
                  static_cast<double>(point.least_weight_bytes()) / machine.ReadBytes());
}

// Our thread pool, the peers and the machine's limits, all for one number of threads.
class Arena {
 public:
  Arena(int threads, optimized::Isa isa) : pool_(threads), context_(&pool_, isa) {}

  Status Open(std::span<const Peer> peers) {
    const Workload tiny = NBITS_TRY(Workload::Create(kTinyPoint, 1));
    const TemporaryDirectory directory = NBITS_TRY(Write(tiny));
    for (const Peer& peer : peers) {
      Started& started = peers_.emplace_back(&peer, NBITS_TRY(peer.start(pool_.threads())));
      // What our own interfaces add is the very thing to be shown.
      if (peer.runs_our_kernels) continue;
      const Turn turn =
          NBITS_TRY(started.runtime->Time(tiny.as_case(), directory.path(), kTurnSeconds));
      if (!turn.seconds.empty()) started.overhead = Median(turn.seconds);
    }
    machine_ = NBITS_TRY(Machine::Create(context_));
    limits_ = machine_->Peaks();
    return {};
  }

  Result<PointResult> Time(const Point& point) {
    const int64_t nodes = point.Nodes(CacheBytes());
    const Workload workload = NBITS_TRY(Workload::Create(point, nodes));
    OwnRun run = NBITS_TRY(OwnRun::Create(workload, context_));
    Contender ours = {"nbits", &workload, Accuracy::kStrict, [&] { return OwnTurn(run); }};

    std::vector<Contender> others;
    std::optional<Workload> nearest;
    std::optional<OwnRun> nearest_run;
    if (point.Nearest()) {
      nearest = NBITS_TRY(Workload::Create(*point.Nearest(), nodes));
      nearest_run = NBITS_TRY(OwnRun::Create(*nearest, context_));
      others.push_back(
          {"nearest", &*nearest, Accuracy::kStrict, [&] { return OwnTurn(*nearest_run); }});
    }
    std::optional<TemporaryDirectory> directory;
    for (const auto& [peer, runtime, overhead] : peers_) {
      if (!peer->TakesPart(point)) continue;
      if (!directory) directory.emplace(NBITS_TRY(Write(workload)));
      others.push_back(
          {peer->label, &workload, peer->AccuracyAt(point),
           [&] { return runtime->Time(workload.as_case(), directory->path(), kTurnSeconds); },
           peer->runs_our_kernels, overhead});
    }

    // The limits double and halve as a host moves virtual cores about. So each of our turns is
    // compared with the better of the limits just before it and just after it.
    std::vector<double> shares;
    for (int round = 0; round < kTurns; ++round) {
      NBITS_TRY(CheckInterrupt());
      const size_t earlier_calls = ours.seconds.size();
      const double before = LimitSeconds(point, *machine_);
      NBITS_TRY(ours.TakeTurn());
      NBITS_TRY(Within(point.Id(), ours.error));
      const double call = Median({ours.seconds.begin() + earlier_calls, ours.seconds.end()});
      shares.push_back(std::min(before, LimitSeconds(point, *machine_)) * nodes / call);
      NBITS_TRY(TakeTurns(others));
    }

    PointResult result = {point, workload.nodes(), *ours.timing(), run.preparing_seconds() / nodes,
                          Median(shares)};
    for (const Contender& c : others)
      result.peers.push_back({c.label, c.runs_our_kernels, c.timing(), c.wrong, c.too_short()});
    std::ranges::stable_sort(result.peers, {}, &PeerResult::label);
    return result;
  }

  void Record(Results& results) const {
    results.limits[pool_.threads()] = limits_;
    for (const auto& [peer, runtime, overhead] : peers_) {
      PeerInfo& info = results.peers[peer->label];
      static_cast<conformance::RuntimeInfo&>(info) = runtime->info();
      info.overhead_seconds[pool_.threads()] = overhead;
    }
  }

 private:
  struct Started {
    const Peer* peer;
    std::unique_ptr<conformance::TimedRuntime> runtime;
    double overhead = 0;
  };

  static Result<TemporaryDirectory> Write(const Workload& workload) {
    TemporaryDirectory directory = NBITS_TRY(TemporaryDirectory::Create());
    NBITS_TRY(conformance::WriteCase(workload.as_case(), directory.path(),
                                     conformance::Contents::kQuestions));
    return directory;
  }

  optimized::ThreadPool pool_;
  optimized::Context context_;
  std::vector<Started> peers_;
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

bool PointResult::in_means() const { return Rival() && !Rival()->too_short; }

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
