#include "conformance/diagnose/prober.h"

#include <algorithm>
#include <utility>

#include "base/interrupt.h"
#include "conformance/diagnose/casebook.h"

namespace nbits::conformance {
namespace {

// Jobs take cases in turn, so the one that a job ran last is among so many before in the report.
constexpr size_t kMostCasesBack = 24;

Outputs TakeOutputs(std::vector<Outcome> outcomes) {
  Outputs outputs;
  outputs.reserve(outcomes.size());
  for (Outcome& outcome : outcomes) outputs.push_back(std::move(outcome.outputs));
  return outputs;
}

}  // namespace

std::optional<Case> Remake(const Entry& entry, Profile profile) {
  if (!entry.make || !CheckInterrupt()) return std::nullopt;
  Result<Case> c = entry.make();
  if (!c || (profile == Profile::kRelaxed && !Loosen(*c, Liberties::Relaxed))) return std::nullopt;
  return *std::move(c);
}

Prober::Prober(const Probing& probing, Profile profile) : probing_(probing), profile_(profile) {}

double Prober::TimeLeft() const {
  if (gave_up_ || !probing_.make_runtime || probing_.seconds <= 0 || !CheckInterrupt()) return 0;
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
  return std::max(0.0, 1 - spent.count() / probing_.seconds);
}

bool Prober::Restart(const CaseResult& failure) {
  runtime_.reset();
  tried_.clear();
  if (TimeLeft() == 0) return false;
  failed_with_ = failure.failed_with;
  runtime_ = probing_.make_runtime(failure).value_or(nullptr);
  return runtime_ != nullptr;
}

bool Prober::Start(const CaseResult& failure) {
  return (runtime_ && failed_with_ == failure.failed_with && TimeLeft() > 0) || Restart(failure);
}

std::optional<std::vector<Outcome>> Prober::Ask(const Case& c) {
  if (!runtime_ || TimeLeft() == 0 || !runtime_->Takes(c.info)) return std::nullopt;
  Result<std::vector<Outcome>> outcomes = runtime_->Run(c);
  // Each further timeout would take as long again.
  gave_up_ = !outcomes || outcomes->empty() || outcomes->size() > c.data_sets.size() ||
             outcomes->back().kind == Outcome::Kind::kTimedOut;
  return gave_up_ ? std::nullopt : std::optional(*std::move(outcomes));
}

std::optional<Trial> Prober::Run(const Entry& entry) {
  if (probing_.is_sure_to_pass && probing_.is_sure_to_pass(entry.info.features)) {
    return Trial{entry, Verdict::kPass};
  }
  const std::optional<Case> c = TimeLeft() > 0 ? Remake(entry, profile_) : std::nullopt;
  std::optional<std::vector<Outcome>> outcomes = c ? Ask(*c) : std::nullopt;
  if (!outcomes) return std::nullopt;
  const Outcome::Kind kind = outcomes->back().kind;
  if (kind == Outcome::Kind::kRefused) return Trial{entry, Verdict::kUnsupported};
  if (kind == Outcome::Kind::kCrashed) return Trial{entry, Verdict::kCrashed};
  if (kind == Outcome::Kind::kUnreadable) return Trial{entry, Verdict::kWrong};
  if (c->info.kind != CaseClass::kValid) return Trial{entry, Verdict::kAccepted};
  Outputs outputs = TakeOutputs(*std::move(outcomes));
  Trial trial = {entry, Verdict::kPass, Examine(*c, outputs)};
  if (!trial.examination.wrong) return trial;
  trial.verdict = Verdict::kWrong;
  int64_t elements = 0;
  for (const DataSet& data : c->data_sets) {
    for (const Expectation& expected : data.expected) elements += expected.output.tensor.size();
  }
  if (IsQuickToCompute(c->info, elements)) trial.outputs = std::move(outputs);
  return trial;
}

const Trial* Prober::Try(const Entry& entry) {
  const auto [known, is_new] = tried_.try_emplace(entry.info.id);
  if (is_new) known->second = Run(entry);
  return known->second ? &*known->second : nullptr;
}

std::optional<std::string> FindEarlierCause(Prober& prober, const Report& report, size_t failure) {
  const CaseResult& result = report.results[failure];
  const auto gives = [&](Verdict verdict) {
    const std::optional<Trial> trial = prober.Run(result.entry);
    return trial && trial->verdict == verdict;
  };
  // A new runtime takes a while to start, so one serves until the case fails on it.
  for (size_t back = 1; back <= std::min(failure, kMostCasesBack); ++back) {
    const Entry& earlier = report.results[failure - back].entry;
    const auto fails_after_it = [&] { return prober.Run(earlier) && gives(result.verdict); };
    if (!fails_after_it()) continue;
    // It must hold twice more, and the case must pass alone between, or else this was chance.
    if (prober.Restart(result) && fails_after_it() && prober.Restart(result) &&
        gives(Verdict::kPass) && prober.Restart(result) && fails_after_it()) {
      return earlier.info.id;
    }
    prober.Restart(result);
  }
  return std::nullopt;
}

}  // namespace nbits::conformance
