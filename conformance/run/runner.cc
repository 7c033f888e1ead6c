#include "conformance/run/runner.h"

#include <algorithm>
#include <atomic>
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

}  // namespace

Result<CaseResult> Judge(const Case& c, Runtime& runtime) {
  std::vector<Outcome> outcomes = NBITS_TRY(runtime.Run(c));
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
  if (result.mismatch && result.elements.all <= kMostElementsKept) {
    for (Outcome& outcome : outcomes) result.outputs.push_back(std::move(outcome.outputs));
  }
  return result;
}

Result<CaseResult> RunEntry(const Entry& entry, Runtime& runtime, Profile profile, int repeats) {
  NBITS_TRY(CheckInterrupt());
  Case c = NBITS_TRY(entry.make());
  if (profile == Profile::kRelaxed) NBITS_TRY(Within(c.info.id, Loosen(c, Liberties::Relaxed)));
  CaseResult result = NBITS_TRY(Judge(c, runtime));
  int failures = result.verdict != Verdict::kPass;
  for (int run = 1; run < repeats; ++run) {
    NBITS_TRY(CheckInterrupt());
    CaseResult again = NBITS_TRY(Judge(c, runtime));
    failures += again.verdict != Verdict::kPass;
    if (result.verdict == Verdict::kPass) result = std::move(again);
  }
  result.varies = failures > 0 && failures < repeats;
  if (result.varies)
    result.message = Format("in {} of {} runs: {}", failures, repeats, result.message);
  result.entry = entry;
  return result;
}

Result<size_t> KeepTaken(Suite& suite, const RuntimeFactory& make_runtime) {
  const std::unique_ptr<Runtime> runtime = NBITS_TRY(make_runtime());
  const size_t removed =
      std::erase_if(suite, [&](const Entry& entry) { return !runtime->Takes(entry.info); });
  if (removed == 0 || !suite.empty()) return removed;
  return Fail(
      "{} takes none of the {} chosen, expected a valid one of its own operator without an encoded "
      "B",
      runtime->info().name, Counted(removed, "case"));
}

size_t Report::Count(Verdict verdict) const {
  return std::ranges::count(results, verdict, &CaseResult::verdict);
}

Result<Report> RunSuite(const Suite& suite, const std::vector<std::string>& patterns,
                        const RuntimeFactory& make_runtime, const RunOptions& options) {
  std::set<std::string> asked_for;
  std::set<std::string> twins;
  Suite selected = NBITS_TRY(Select(suite, patterns, /*with_twins=*/false));
  const size_t left_out = NBITS_TRY(KeepTaken(selected, make_runtime));
  for (size_t i = options.shard; i < selected.size(); i += options.shards) {
    asked_for.insert(selected[i].info.id);
    twins.insert(selected[i].info.twin);
  }
  Suite entries = suite;
  std::erase_if(entries, [&](const Entry& e) {
    return !asked_for.contains(e.info.id) && !twins.contains(e.info.id);
  });
  Report report = {{}, options.profile, std::vector<CaseResult>(entries.size())};
  report.left_out = left_out;
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  size_t done = 0;
  size_t failed = 0;

  const auto job = [&]() -> Status {
    const std::unique_ptr<Runtime> runtime = NBITS_TRY(make_runtime());
    for (size_t i = next++; i < entries.size(); i = next++) {
      report.results[i] =
          NBITS_TRY(RunEntry(entries[i], *runtime, options.profile, options.repeats));
      const std::scoped_lock lock(mutex);
      failed += report.results[i].verdict != Verdict::kPass;
      if (report.runtime.version.empty()) report.runtime = runtime->info();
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

  ApplyTwins(report.results);

  std::erase_if(report.results, [&](const CaseResult& result) {
    return !asked_for.contains(result.entry.info.id);
  });
  return report;
}

}  // namespace nbits::conformance
