#include "conformance/functions/function_runtime.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_split.h"
#include "conformance/functions/host_backend.h"
#include "conformance/generate/entries.h"
#include "conformance/generate/oracle.h"
#include "graph/session.h"

namespace nbits::conformance {
namespace {

using enum Outcome::Kind;

// No reply but a call's is longer than this.
constexpr size_t kLongestPayload = 1 << 20;

// A short timeout is meant for the functions, and must leave a launcher the time to start.
constexpr HostConnection::Seconds kLeastTimeToOpen(60);

// A case whose constants, inputs and outputs have more elements than this runs in one placement,
// since the kernel's time then matters.
constexpr int64_t kMostElementsToPlaceEveryWay = 1 << 18;

int64_t ElementsOf(const Case& c) {
  int64_t elements = 0;
  for (const graph::Value& constant : c.model.graph.initializers) {
    elements += ElementCount(constant.declared.type.shape.and_then(KnownDims).value_or(Dims()));
  }
  for (const DataSet& data : c.data_sets) {
    for (const graph::NamedTensor& input : data.inputs) elements += input.tensor.size();
    for (const Expectation& expected : data.expected) elements += expected.output.tensor.size();
  }
  return elements;
}

bool AreRight(const std::vector<Outcome>& outcomes, const Case& c) {
  for (size_t i = 0; i < outcomes.size(); ++i) {
    if (Compare(outcomes[i].outputs, c.data_sets[i].expected)) return false;
  }
  return true;
}

}  // namespace

Result<std::unique_ptr<FunctionRuntime>> FunctionRuntime::Create(FunctionSource source) {
  auto runtime = std::make_unique<FunctionRuntime>();
  runtime->source_ = std::move(source);
  NBITS_TRY(runtime->Connect());
  return runtime;
}

Status FunctionRuntime::Connect() {
  if (connection_ && connection_->usable()) return {};
  connection_.reset();
  connection_ = NBITS_TRY(source_.socket ? HostConnection::Borrow(*source_.socket)
                                         : HostConnection::Start(source_.host));
  HostRequest request(HOST_OPEN);
  request.AddText(source_.library);
  const HostReply reply = NBITS_TRY(
      Within(source_.library, connection_->Exchange(request, kLongestPayload,
                                                    std::max(source_.timeout, kLeastTimeToOpen))));
  if (reply.kind != kRan) {
    return Fail("the kernel host did not load {}: {}", source_.library, reply.message);
  }
  const std::pair<std::string, std::string> lines =
      absl::StrSplit(std::string(std::from_range, reply.payload), '\n');
  operators_ = absl::StrSplit(lines.first, ' ', absl::SkipEmpty());
  version_ = lines.second;
  return {};
}

RuntimeInfo FunctionRuntime::info() const {
  RuntimeInfo info = {source_.library, version_};
  if (!source_.socket) info.settings["threads"] = std::to_string(source_.threads);
  return info;
}

bool FunctionRuntime::Takes(const CaseInfo& info) const {
  const auto has_function = [&](const Features& call) {
    const std::optional<std::string_view> op = call.Get(feature::kOperator);
    return !op || std::ranges::contains(operators_, *op);
  };
  // In a graph, a neighbour may be of another operator.
  if (info.features.Get(feature::kGraph)) {
    const Result<Recipe> recipe = ParseId(info.id);
    if (recipe && !std::ranges::all_of(recipe->OtherCalls(), has_function)) return false;
  }
  // An encoded value holds the scales too.
  return info.kind == CaseClass::kValid &&
         info.features.Get(feature::kScalesSource) != Source::kEncoded &&
         has_function(info.features);
}

Result<std::vector<Outcome>> FunctionRuntime::RunPlaced(const Case& c, host_placement placement) {
  NBITS_TRY(Connect());
  HostBackend backend(*connection_, {operators_, placement, source_.threads, source_.timeout});
  graph::Session session(c.model, backend);
  std::vector<Outcome> outcomes;
  for (const DataSet& data : c.data_sets) {
    const auto outputs = session.Run(data.inputs);
    Outcome& outcome = outcomes.emplace_back();
    if (backend.failure()) {
      const HostReply reply = NBITS_TRY(*backend.failure());
      outcome = {reply.kind, {}, reply.message};
    } else if (!outputs) {
      outcome = {kRefused, {}, "no function can be given this: " + outputs.error().ToString()};
    } else if (backend.nodes() == 0) {
      outcome = {kRefused, {}, Format("the case has no {}", Join(operators_, " or "))};
    }
    if (outcome.kind != kRan) break;
    for (const graph::NamedTensor& output : *outputs) outcome.outputs.push_back(output.tensor);
  }
  if (outcomes.empty()) return Fail("{} has no data set, expected at least one", c.info.id);
  return outcomes;
}

Status FunctionRuntime::Forget(Outcome& last) {
  if (!connection_->usable()) return {};
  const HostReply reply =
      NBITS_TRY(connection_->Exchange(HostRequest(HOST_FORGET), 0, source_.timeout));
  if (reply.kind != kRan) last = {reply.kind, {}, "after its last call it " + reply.message};
  return {};
}

Result<std::vector<Outcome>> FunctionRuntime::Run(const Case& c) {
  // Python's arrays have no guards, so their placement means nothing.
  std::vector<host_placement> placements = {HOST_AT_START, HOST_AT_END, HOST_LEAST_ALIGNED};
  if (source_.socket || ElementsOf(c) > kMostElementsToPlaceEveryWay) placements = {HOST_AT_END};

  // A memory fault in any placement says more than the wrong values that it gave in another.
  // Without one, the runner gets the first wrong outputs, if there are any.
  std::vector<Outcome> chosen;
  for (const host_placement placement : placements) {
    std::vector<Outcome> outcomes = NBITS_TRY(RunPlaced(c, placement));
    Outcome& last = outcomes.back();
    NBITS_TRY(Forget(last));
    if (last.kind == kCrashed && !chosen.empty() && connection_->silent()) {
      last.message.insert(0,
                          "ran on page-aligned arrays, so it may need a larger "
                          "nbits_kernel_alignment, but on others it ");
    }
    if (last.kind != kRan) return outcomes;
    if (chosen.empty() || AreRight(chosen, c)) chosen = std::move(outcomes);
  }
  return chosen;
}

Result<TimedRuntime::Timed> FunctionRuntime::Time(const Case& c, const Path&, double seconds) {
  connection_->Resume();
  Timed timed = {NBITS_TRY(RunPlaced(c, HOST_AT_START)).back()};
  if (timed.outcome.kind == kRan) {
    HostRequest request(HOST_TIME);
    request.AddNumber(static_cast<int64_t>(seconds * 1e6));
    const HostReply reply =
        NBITS_TRY(connection_->Exchange(request, kLongestPayload, source_.timeout));
    if (reply.kind != kRan) timed.outcome = {reply.kind, {}, reply.message};
    for (size_t i = 0; i < reply.payload.size() / sizeof(int64_t); ++i) {
      timed.seconds.push_back(1e-9 * static_cast<double>(LoadElement<int64_t>(reply.payload, i)));
    }
  }
  NBITS_TRY(Forget(timed.outcome));
  connection_->Suspend();
  return timed;
}

}  // namespace nbits::conformance
