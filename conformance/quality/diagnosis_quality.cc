#include "conformance/quality/diagnosis_quality.h"

#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#include "conformance/diagnose/diagnosis.h"
#include "conformance/generate/entries.h"
#include "conformance/generate/fault_truth.h"
#include "conformance/operators/families.h"
#include "reference/floating.h"

namespace nbits::conformance {
namespace {

using model::FaultTruth;

constexpr size_t kMostFailures = 5;
constexpr size_t kMostRuns = 12;
constexpr double kProbingSeconds = 60;

// Answers with a case's expected outputs, after the mutant has damaged them.
class DamagingRuntime : public Runtime {
 public:
  explicit DamagingRuntime(const model::ThresholdMutant& mutant) : mutant_(mutant) {}
  RuntimeInfo info() const override { return {"mutant"}; }

  Result<std::vector<Outcome>> Run(const Case& c) override {
    std::vector<Outcome> outcomes;
    for (const DataSet& data : c.data_sets) {
      Outcome& outcome = outcomes.emplace_back();
      const std::vector<CaseNode> nodes = NBITS_TRY(NodesOf(c.model, data));
      for (size_t i = 0; i < nodes.size(); ++i) {
        const Tensor& right = data.expected[i].output.tensor;
        std::vector<uint8_t> bytes(std::from_range, right.bytes);
        mutant_.damage(nodes[i].node, right, INT64_MAX, [&](int64_t index, double value) {
          reference::StoreFloat(right.type, value, bytes, index);
          return true;
        });
        outcome.outputs.push_back(Tensor::Of(right.type, right.dims, std::move(bytes)));
      }
    }
    return outcomes;
  }

 private:
  const model::ThresholdMutant& mutant_;
};

// Returns whether the errors of an axis lie inside the part.
bool Covers(const std::optional<Part>& part, FaultTruth::Range errors, int64_t size) {
  if (!part) return true;
  const auto [first, end] = part->Range(size, errors.first);
  // A fault that copies the row or the column before leaves the first one right.
  if (part->kind == Part::Kind::kAll) return errors.first <= 1 && errors.end == size;
  return first <= errors.first && errors.end <= end;
}

// The equality is checked on the finding's cases. The place and the thresholds are checked on all
// the `affected` cases of the suite, most of which the diagnosis has not seen.
bool IsTrue(const Finding& finding, const Report& report, const model::ThresholdMutant& mutant,
            const std::multimap<double, const Entry*>& affected) {
  const auto has_equality = [&](size_t i) {
    const FaultTruth::Effect effect = *mutant.truth->effect(report.results[i].entry.info.features);
    return (!finding.lower_precision || effect.lower_precision) &&
           (finding.equality.empty() || std::ranges::contains(effect.phrases, finding.equality));
  };
  if (2 * std::ranges::count_if(finding.cases, has_equality) <= std::ssize(finding.cases))
    return false;
  if (!finding.mutant.empty() && finding.equality.empty()) return false;
  const Family& family = *FindFamily(mutant.op);
  return std::ranges::all_of(affected, [&](const auto& entry) {
    const Features& features = entry.second->info.features;
    const FaultTruth::Effect effect = *mutant.truth->effect(features);
    return Covers(finding.place.rows, effect.rows, *features.Get(family.rows)) &&
           Covers(finding.place.columns, effect.columns,
                  *features.Get(*family.weight_sizes.back())) &&
           std::ranges::all_of(finding.thresholds,
                               [&](const Threshold& t) { return t.IsReachedBy(features); });
  });
}

}  // namespace

Result<DiagnosisGrade> GradeDiagnosis(const model::ThresholdMutant& mutant, const Suite& suite,
                                      const Subset& subset) {
  using enum DiagnosisGrade::Kind;
  Report report;
  std::multimap<double, const Entry*> affected;
  for (const Entry& entry : suite) {
    const CaseInfo& info = entry.info;
    // The features of a case that changes its size do not tell what the mutant does to it.
    if (info.op() != mutant.op || info.kind != CaseClass::kValid ||
        info.features.Get(feature::kUse) == Use::kResized) {
      continue;
    }
    if (mutant.truth->effect(info.features)) {
      affected.emplace(NBITS_TRY(ParseId(info.id)).Estimate().work, &entry);
    } else {
      report.results.push_back({.entry = entry, .elements = {1}});
    }
  }
  DamagingRuntime runtime(mutant);
  for (size_t runs = 0, failures = 0; const auto& [work, entry] : affected) {
    if (runs++ == kMostRuns || failures == kMostFailures) break;
    report.results.push_back(NBITS_TRY(RunEntry(*entry, runtime, Profile::kStrict)));
    failures += report.results.back().verdict != Verdict::kPass;
  }

  const Probing probing = {
      .make_runtime = [&](const CaseResult&) { return std::make_unique<DamagingRuntime>(mutant); },
      .subset = subset,
      .seconds = kProbingSeconds,
      .is_sure_to_pass = [&](const Features& features) { return !mutant.truth->effect(features); }};
  const std::vector<Finding> findings = Diagnose(report, probing);
  DiagnosisGrade grade = {findings.empty() ? kUncaught : kAbsent};
  for (const Finding& finding : findings) {
    grade.said += Format("[{}]", finding.cause);
    if (!IsTrue(finding, report, mutant, affected)) grade.kind = kWrong;
    if (grade.kind == kAbsent && (!finding.equality.empty() || finding.place.confined()))
      grade.kind = kRight;
  }
  return grade;
}

}  // namespace nbits::conformance
