#include "conformance/run/runner.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <new>
#include <set>
#include <thread>

#include "base/interrupt.h"

namespace nbits::conformance {
namespace {

// With every case of the full suite wrong, this keeps some 200 MB.
constexpr int64_t kMostElementsKept = 1 << 18;

CaseResult JudgeRefusal(const CaseInfo& info, const Outcome& outcome, bool ours) {
  CaseResult result = {.entry = {}, .message = outcome.message};
  if (info.kind == CaseClass::kValid && (ours || info.twin.empty())) {
    result.verdict = Verdict::kUnsupported;
  } else if (ours && outcome.rule != info.rule) {
    result.verdict = Verdict::kWrong;
    result.message =
        Format("expected a refusal by the rule {}, got: {}", info.rule, outcome.message);
  } else {
    result.refused = true;
  }
  return result;
}

CaseResult JudgeOutcome(const CaseInfo& info, const DataSet& data, const Outcome& outcome,
                        bool ours) {
  using enum Outcome::Kind;
  if (outcome.kind == kCrashed) return {{}, Verdict::kCrashed, outcome.message};
  if (outcome.kind == kTimedOut) return {{}, Verdict::kTimeout, outcome.message};
  if (outcome.kind == kRefused) return JudgeRefusal(info, outcome, ours);
  if (info.kind == CaseClass::kOutside && !ours) return {};
  if (info.kind != CaseClass::kValid) {
    return {{}, Verdict::kAccepted, Format("ran it, expected a refusal: {}", info.purpose)};
  }
  if (outcome.kind == kUnreadable) return {{}, Verdict::kWrong, outcome.message};
  const std::optional<Mismatch> mismatch = Compare(outcome.outputs, data.expected);
  if (!mismatch) return {};
  return {{}, Verdict::kWrong, mismatch->message, mismatch};
}

// A runtime that refuses everything passes nothing.
void ApplyTwins(std::vector<CaseResult>& results) {
  std::map<std::string_view, Verdict> verdicts;
  for (const CaseResult& result : results) verdicts[result.entry.info.id] = result.verdict;
  for (CaseResult& result : results) {
    const auto twin = verdicts.find(result.entry.info.twin);
    if (!result.refused || (twin != verdicts.end() && twin->second == Verdict::kPass)) continue;
    result.verdict = Verdict::kUnsupported;
    if (result.entry.info.kind == CaseClass::kValid) continue;
    result.message = Format("the twin {} does not pass, so this refusal shows nothing: {}",
                            result.entry.info.twin, result.message);
  }
}

// A runtime answers every data set, or stops after the first that does not run.
Status CheckAnswered(const Case& c, const std::vector<Outcome>& outcomes, const Runtime& runtime) {
  const bool stopped = !outcomes.empty() && outcomes.back().kind != Outcome::Kind::kRan;
  if (c.data_sets.empty()) return Fail("{} has no data set, expected at least one", c.info.id);
  if (outcomes.size() == c.data_sets.size()) return {};
  if (stopped && outcomes.size() < c.data_sets.size()) return {};
  return Fail("{} gave {} for {}, expected one for each of its {}", runtime.info().name,
              Counted(outcomes.size(), "outcome"), c.info.id,
              Counted(c.data_sets.size(), "data set"));
}

// Of two runs of one case, keeps the one that counts. A list of known failures always allows a
// refusal, so a refusal must not take the place of another failure.
void KeepWorse(CaseResult& kept, CaseResult other) {
  const auto gravity = [](const CaseResult& result) {
    return std::pair(Gravity(result.verdict), result.verdict == Verdict::kPass && result.refused);
  };
  if (gravity(other) > gravity(kept)) kept = std::move(other);
}

Result<CaseResult> JudgeRepeatedly(const Case& c, Runtime& runtime, int repeats) {
  CaseResult result = NBITS_TRY(Judge(c, runtime));
  int failures = result.verdict != Verdict::kPass;
  for (int run = 1; run < repeats; ++run) {
    NBITS_TRY(CheckInterrupt());
    CaseResult again = NBITS_TRY(Judge(c, runtime));
    failures += again.verdict != Verdict::kPass;
    KeepWorse(result, std::move(again));
  }
  result.varies = failures > 0 && failures < repeats;
  if (result.varies) {
    result.message = Format("in {} of {} runs: {}", failures, repeats, result.message);
  }
  return result;
}

using Runtimes = std::vector<std::unique_ptr<Runtime>>;

// Makes the runtimes of one job: one for each value of a sweep, or else just one.
Result<Runtimes> MakeRuntimes(const RuntimeFactory& make_runtime, const RunOptions& options) {
  Runtimes runtimes;
  for (const std::string& value : options.sweep.values) {
    runtimes.push_back(NBITS_TRY(options.make_swept_runtime(value)));
  }
  if (runtimes.empty()) runtimes.push_back(NBITS_TRY(make_runtime()));
  return runtimes;
}

// A sweep over a setting that the runtime ignores would claim what it has not tried.
Status CheckHeeded(const Sweep& sweep, const Runtimes& runtimes) {
  std::set<std::string> reported;
  for (const std::unique_ptr<Runtime>& runtime : runtimes) {
    const RuntimeInfo info = runtime->info();
    const auto value = info.settings.find(sweep.setting);
    if (value == info.settings.end()) {
      return Fail("{} reports no setting '{}', expected one that can be swept", info.ToString(),
                  sweep.setting);
    }
    if (!reported.insert(value->second).second) {
      return Fail("{} reports {}={} under two values of the sweep, expected each to take effect",
                  OneLine(info.name), sweep.setting, value->second);
    }
  }
  return {};
}

Result<CaseResult> RunSwept(const Entry& entry, const Runtimes& runtimes,
                            const RunOptions& options) {
  const Case c = NBITS_TRY(MakeCase(entry, options.profile));
  CaseResult result;
  std::vector<std::string> failed_with;
  for (size_t i = 0; i < runtimes.size(); ++i) {
    CaseResult one = NBITS_TRY(JudgeRepeatedly(c, *runtimes[i], options.repeats));
    if (one.verdict != Verdict::kPass) failed_with.push_back(options.sweep.values[i]);
    if (i == 0) {
      result = std::move(one);
    } else {
      KeepWorse(result, std::move(one));
    }
  }
  NBITS_TRY(CheckHeeded(options.sweep, runtimes));
  result.failed_with = std::move(failed_with);
  result.entry = entry;
  return result;
}

}  // namespace

Result<CaseResult> Judge(const Case& c, Runtime& runtime) {
  std::vector<Outcome> outcomes = NBITS_TRY(runtime.Run(c));
  NBITS_TRY(CheckAnswered(c, outcomes, runtime));
  const bool ours = runtime.info().ours;
  CaseResult result;
  for (size_t i = 0; i < outcomes.size() && result.verdict == Verdict::kPass; ++i) {
    result = JudgeOutcome(c.info, c.data_sets[i], outcomes[i], ours);
    if (result.mismatch) result.mismatch->data_set = static_cast<int>(i);
    if (result.mismatch && c.data_sets.size() > 1) {
      result.message = Format("data set {}: {}", i, result.message);
    }
  }
  result.entry.info = c.info;
  result.elements = CountElements(c);
  if (!result.mismatch) return result;
  // Of a large case, the data sets up to the first wrong one may still be few enough to keep.
  if (result.elements.all > kMostElementsKept) outcomes.resize(result.mismatch->data_set + 1);
  int64_t elements = 0;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    for (const Expectation& expected : c.data_sets[i].expected)
      elements += expected.output.tensor.size();
  }
  if (elements <= kMostElementsKept) {
    for (Outcome& outcome : outcomes) result.outputs.push_back(std::move(outcome.outputs));
  }
  return result;
}

Result<Case> MakeCase(const Entry& entry, Profile profile) {
  NBITS_TRY(CheckInterrupt());
  Case c = NBITS_TRY(entry.make());
  if (profile == Profile::kRelaxed) NBITS_TRY(Within(c.info.id, Loosen(c, Liberties::Relaxed)));
  return c;
}

Result<CaseResult> RunEntry(const Entry& entry, Runtime& runtime, Profile profile, int repeats) {
  const Case c = NBITS_TRY(MakeCase(entry, profile));
  CaseResult result = NBITS_TRY(JudgeRepeatedly(c, runtime, repeats));
  result.entry = entry;
  return result;
}

Result<Chosen> Choose(const Suite& suite, const std::vector<std::string>& patterns,
                      const std::vector<std::string>& groups, const RuntimeFactory& make_runtime) {
  Suite cases = NBITS_TRY(Select(suite, patterns, /*with_twins=*/false));
  if (!groups.empty()) {
    std::set<std::string> known;
    for (const Entry& entry : cases) known.insert(entry.info.group);
    for (const std::string& group : groups) {
      if (known.contains(group)) continue;
      return Fail("found the group '{}', expected one of {}", group, Join(known, ", "));
    }
    std::erase_if(cases,
                  [&](const Entry& e) { return !std::ranges::contains(groups, e.info.group); });
  }
  const std::unique_ptr<Runtime> runtime = NBITS_TRY(make_runtime());
  const size_t left_out =
      std::erase_if(cases, [&](const Entry& entry) { return !runtime->Takes(entry.info); });
  if (left_out == 0 || !cases.empty()) return Chosen{std::move(cases), left_out};
  return Fail(
      "{} takes none of the {} chosen, expected a valid one of its own operator without an "
      "encoded B",
      runtime->info().name, Counted(left_out, "case"));
}

bool CaseResult::Earned() const {
  return verdict == Verdict::kPass && (refused || elements.not_judged < elements.all);
}

size_t Report::Count(Verdict verdict) const {
  return std::ranges::count(results, verdict, &CaseResult::verdict);
}

bool Report::HasEvidence() const {
  if (results.empty()) return chosen > 0;
  // A runtime passes an outside case by merely surviving it, and an empty one by giving its shape.
  // Such passes cannot excuse its failures, so they count only if the run has nothing else.
  const auto computed_nothing = [](const CaseResult& r) {
    return r.verdict == Verdict::kPass && r.elements.all == 0;
  };
  return std::ranges::any_of(results, &CaseResult::Earned) ||
         std::ranges::all_of(results, computed_nothing);
}

std::vector<std::string> Sweep::PassedWith(const std::vector<std::string>& failed_with) const {
  std::vector<std::string> passed = values;
  std::erase_if(passed,
                [&](const std::string& v) { return std::ranges::contains(failed_with, v); });
  return passed;
}

std::string Sweep::Describe(const std::vector<std::string>& failed_with) const {
  const std::vector<std::string> passed = PassedWith(failed_with);
  if (passed.empty()) return Format("fails with each of {}={}", setting, Join(values, ","));
  return Format("fails with {0}={1} and passes with {0}={2}", setting, Join(failed_with, ","),
                Join(passed, ","));
}

std::string Shard::ToString() const {
  return count > 1 ? Format("shard {} of {}", index + 1, count) : "";
}

Result<Report> RunSuite(const Suite& suite, const std::vector<std::string>& patterns,
                        const RuntimeFactory& make_runtime, const RunOptions& options) {
  std::set<std::string> asked_for;
  std::set<std::string> twins;
  const auto [selected, left_out] =
      NBITS_TRY(Choose(suite, patterns, options.groups, make_runtime));
  for (size_t i = options.shard.index; i < selected.size(); i += options.shard.count) {
    asked_for.insert(selected[i].info.id);
    twins.insert(selected[i].info.twin);
  }
  Suite entries = suite;
  std::erase_if(entries, [&](const Entry& e) {
    return !asked_for.contains(e.info.id) && !twins.contains(e.info.id);
  });
  Report report = {{}, options.profile, std::vector<CaseResult>(entries.size())};
  report.left_out = left_out;
  report.chosen = selected.size();
  report.shard = options.shard;
  report.sweep = options.sweep;
  const bool sweeping = !options.sweep.values.empty();
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  size_t done = 0;
  size_t failed = 0;

  const auto job = [&]() -> Status {
    const Runtimes runtimes = NBITS_TRY(MakeRuntimes(make_runtime, options));
    for (size_t i = next++; i < entries.size(); i = next++) {
      const auto start = std::chrono::steady_clock::now();
      report.results[i] = NBITS_TRY(
          sweeping ? RunSwept(entries[i], runtimes, options)
                   : RunEntry(entries[i], *runtimes[0], options.profile, options.repeats));
      report.results[i].seconds =
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      const std::scoped_lock lock(mutex);
      failed += report.results[i].verdict != Verdict::kPass;
      if (report.runtime.version.empty()) report.runtime = runtimes[0]->info();
      if (options.progress) options.progress(++done, entries.size(), failed);
    }
    return {};
  };
  std::vector<Status> statuses(std::clamp<size_t>(entries.size(), 1, options.jobs));
  {
    std::vector<std::jthread> jobs;
    jobs.reserve(statuses.size());
    for (Status& status : statuses) {
      jobs.emplace_back([&] {
        try {
          status = job();
        } catch (const std::bad_alloc&) {
          status = Fail("out of memory");
        }
        if (!status) next = entries.size();
      });
    }
  }
  for (const Status& status : statuses) NBITS_TRY(status);
  if (sweeping) report.runtime.settings[options.sweep.setting] = Join(options.sweep.values, ",");

  ApplyTwins(report.results);

  std::erase_if(report.results, [&](const CaseResult& result) {
    return !asked_for.contains(result.entry.info.id);
  });
  return report;
}

}  // namespace nbits::conformance
