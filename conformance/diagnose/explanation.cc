#include "conformance/diagnose/explanation.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "conformance/diagnose/experiment.h"
#include "conformance/diagnose/place.h"
#include "conformance/diagnose/precision.h"
#include "conformance/diagnose/resemblance.h"
#include "conformance/diagnose/thresholds.h"
#include "conformance/generate/entries.h"
#include "conformance/operators/families.h"

namespace nbits::conformance {
namespace {

// So many of a group's cases are run on a new runtime, until one fails there too.
constexpr size_t kMostSeeds = 3;
// Cases that take fewer nanoseconds than this are all cheap enough to start from.
constexpr double kNegligibleWork = 1e7;
constexpr int kMostProbesOfAnAxis = 5;
// A mutant is named if it matches this share of the group's light cases.
constexpr double kLeastMatchingShare = 1.0 / 3;

// The features of other cases do not describe every call that they make.
bool HasOneShape(const Features& features) {
  return features.Get(feature::kUse) != Use::kResized && !features.Get(feature::kGraph);
}

class Explainer {
 public:
  Explainer(Casebook& book, const Group& group, std::span<const Group> all)
      : book_(book), group_(group), all_(all), cases_(book.Telling(group.cases)) {
    finding_.cases = group.cases.Members();
    std::ranges::stable_sort(finding_.cases, {}, [&](size_t i) {
      // A short id means few unusual features. Among ids of about one length, small cases come
      // first.
      return std::pair(book.result(i).entry.info.id.size() / 8, book.result(i).elements.all);
    });
    finding_.verdict = book.result(finding_.cases[0]).verdict;
  }

  Finding Run() {
    const CaseInfo& first = book_.result(finding_.cases[0]).entry.info;
    if (first.kind != CaseClass::kValid) return std::move(finding_);
    family_ = FindFamily(first.op());
    equality_ = PrevailingEquality(cases_);
    if (finding_.verdict == Verdict::kWrong || finding_.verdict == Verdict::kCrashed) Reproduce();
    if (experiment_) {
      ProbeThresholds();
      ProbeAxis(&Examination::rows, family_->rows);
      ProbeAxis(&Examination::columns, *family_->weight_sizes.back());
      ProbeDepth();
    }
    FindTraits();
    if (experiment_) {
      DropRefuted(finding_.thresholds, *experiment_);
      finding_.probes = experiment_->probes();
      finding_.smallest = experiment_->Smallest();
    }
    if (finding_.verdict == Verdict::kWrong) StateCause();
    StateConditions();
    finding_.cause = Join(statements_, "; ");
    return std::move(finding_);
  }

 private:
  // Returns the cases to start from: those that are clearly wrong, cheap and plain.
  std::vector<size_t> Seeds() const {
    std::multimap<std::tuple<bool, bool, int>, size_t> ranked;
    for (const size_t i : finding_.cases) {
      const Examination* examined = book_.Examined(i);
      if (book_.result(i).varies || (!examined && !cases_.empty())) continue;
      const double work = book_.Work(i);
      const bool clear = examined && examined->wrong_elements >= kClearlyWrong &&
                         (!equality_ || examined->Find(equality_->phrase)) &&
                         (!group_.mutant || group_.core.Has(i));
      if (work > kMostWorkToRerun) continue;
      const int cost = std::ilogb(std::max(work, kNegligibleWork));
      ranked.emplace(std::tuple(!HasOneShape(book_.features(i)), !clear, cost), i);
    }
    std::vector<size_t> seeds;
    for (const auto& [rank, i] : ranked) {
      if (seeds.size() < kMostSeeds) seeds.push_back(i);
    }
    return seeds;
  }

  // Starts the experiment from a case that fails on a new runtime too. If each passes there, it
  // looks for what the first one needs to have run before it.
  void Reproduce() {
    Prober& prober = book_.prober();
    if (prober.TimeLeft() == 0) return;
    const std::vector<size_t> seeds = Seeds();
    size_t passes = 0;
    for (const size_t seed : seeds) {
      const CaseResult& result = book_.result(seed);
      const Trial* trial = prober.Restart(result) ? prober.Try(result.entry) : nullptr;
      if (!trial) continue;
      passes += trial->verdict == Verdict::kPass;
      if (trial->verdict != finding_.verdict) continue;
      if (const Result<Recipe> recipe = ParseId(result.entry.info.id)) {
        family_ = FindFamily(recipe->Info().op());
        experiment_.emplace(prober, *recipe, [this](const Trial& t) { return ShowsThisFault(t); });
      }
      return;
    }
    if (passes == 0 || passes < seeds.size()) return;
    passes_alone_ = true;
    finding_.after = FindEarlierCause(prober, book_.report(), seeds[0]).value_or("");
    const auto seed = std::ranges::find(finding_.cases, seeds[0]);
    std::rotate(finding_.cases.begin(), seed, seed + 1);
  }

  bool ShowsThisFault(const Trial& trial) {
    if (trial.verdict != finding_.verdict) return false;
    if (group_.mutant && !trial.outputs.empty()) {
      const std::optional<Case> c = Remake(trial.entry, book_.report().profile);
      if (c && BehavesLike(*group_.mutant, trial.outputs, *c)) return true;
      if (group_.core == group_.cases) return false;
    }
    if (equality_ && trial.examination.telling) {
      if (trial.examination.Find(equality_->phrase)) return true;
      if (equality_->cases == cases_.size()) return false;
    }
    // The outputs do not say, so it is this fault unless it has the traits of another.
    if (others_.empty()) {
      for (const Group& other : all_) {
        if (&other == &group_) continue;
        others_.push_back(book_.traits().Common(other.cases, book_.passing()));
      }
    }
    return std::ranges::none_of(others_, [&](const Description& other) {
      return other.fits.CountShared(group_.cases) < group_.cases.size() &&
             other.IsOf(trial.entry.info.features);
    });
  }

  void ProbeThresholds() {
    std::vector<const Features*> features;
    for (const size_t i : finding_.cases) {
      if (HasOneShape(book_.features(i))) features.push_back(&book_.features(i));
    }
    if (features.empty()) {
      for (const size_t i : finding_.cases) features.push_back(&book_.features(i));
    }
    finding_.thresholds = FindThresholds(*experiment_, features);
  }

  // Returns the examinations of the group's cases, and then those of the probes that failed.
  std::vector<const Examination*> Evidence() const {
    std::vector<const Examination*> evidence = cases_;
    if (!experiment_) return evidence;
    for (const Trial* probe : experiment_->failures()) {
      if (probe->examination.telling) evidence.push_back(&probe->examination);
    }
    return evidence;
  }

  // Tries sizes of one axis of the output until they tell which part of it is wrong.
  void ProbeAxis(Axis axis, const NumberFeature& size) {
    int64_t near = *experiment_->base().Info().features.Get(size);
    const int64_t step = experiment_->Step(size);
    for (int probes = 0; probes < kMostProbesOfAnAxis; ++probes) {
      const std::vector<Extent> extents = ExtentsOn(axis, Evidence());
      if (PartShown(extents, /*complete=*/false)) return;
      const std::optional<int64_t> next = TellingSize(extents, near, step);
      if (!next) return;
      const Experiment::Answer answer =
          experiment_->Ask(experiment_->With(experiment_->base(), size, *next));
      if (answer != Experiment::Answer::kFails) near = *next + step;
    }
  }

  // A longer sum shows whether the numbers in an equality hold at one depth only.
  void ProbeDepth() {
    if (!family_->depth || !equality_ || equality_->details.size() < 2) return;
    const Recipe& base = experiment_->base();
    const int64_t depth = *base.Info().features.Get(*family_->depth);
    experiment_->Ask(experiment_->Enlarged(base, *family_->depth, 2 * depth + 1));
  }

  void FindTraits() {
    const bool alone = finding_.cases.size() == 1;
    if (alone && !experiment_) return;
    Traits::Options options;
    for (const Threshold& threshold : finding_.thresholds) {
      const Trait trait = TraitOf(threshold);
      const auto has_it = [&](size_t i) { return trait.IsOf(book_.features(i)); };
      if (std::ranges::all_of(finding_.cases, has_it)) options.given.push_back(trait);
    }
    if (experiment_) {
      options.accepts = [&](const Trait& trait) {
        const Support support = experiment_->Test(trait, finding_.thresholds);
        return support == Support::kConfirmed || (support == Support::kUntested && !alone);
      };
    }
    // The probe of one trait may refute an earlier one, so the search repeats until none fails.
    const auto failures = [&] { return experiment_ ? experiment_->failures().size() : 0; };
    for (size_t before = SIZE_MAX; before != failures();) {
      before = failures();
      std::erase_if(options.given,
                    [&](const Trait& trait) { return experiment_->HasFailedWithout(trait); });
      const Description common = book_.traits().Common(group_.cases, book_.passing(), options);
      finding_.traits = common.Texts();
      finding_.passing_alike = common.fits.CountShared(book_.passing());
    }
  }

  // A mutant may match just the cases in which another fault happens to give the same outputs.
  bool MutantExplains() const {
    if (!group_.mutant) return false;
    const double light =
        std::ranges::count_if(finding_.cases, [&](size_t i) { return book_.IsLight(i); });
    const double share = static_cast<double>(group_.core.size()) / light;
    const bool outdone = equality_ && 2 * share * cases_.size() < equality_->cases;
    return share >= kLeastMatchingShare && !outdone;
  }

  void StateCause() {
    const std::vector<const Examination*> evidence = Evidence();
    finding_.examined = cases_.size();
    // Probes count only if they are like the cases, so they cannot outvote those.
    const std::optional<CommonEquality> equality = PrevailingEquality(evidence);
    const size_t holders = !equality ? 0 : std::ranges::count_if(cases_, [&](const Examination* e) {
      return e->Find(equality->phrase) != nullptr;
    });
    if (2 * holders > cases_.size()) {
      finding_.equality = equality->most_exact();
      finding_.lower_precision = equality->lower_precision;
    }
    if (MutantExplains()) {
      finding_.mutant = group_.mutant->name;
      statements_.push_back(
          Format("the outputs{} match a kernel that {}",
                 group_.core == group_.cases ? "" : Format(" of {}", group_.core.size()),
                 group_.mutant->mistake));
    }
    if (!finding_.equality.empty() && (finding_.mutant.empty() || finding_.lower_precision)) {
      statements_.push_back(Format(
          "{}the wrong elements {}",
          holders == cases_.size() ? ""
                                   : Format("in {} of {} cases examined, ", holders, cases_.size()),
          finding_.equality));
    }
    if (finding_.equality.empty() || finding_.lower_precision) {
      const std::string loss = NameLostPrecision(
          book_, group_.cases,
          finding_.lower_precision ? Losses::kOnlyTheRelaxedProfile : Losses::kAny);
      if (!loss.empty()) statements_.push_back("lower precision: " + loss);
      finding_.lower_precision = finding_.lower_precision || !loss.empty();
    }
    if (family_) StatePlace(evidence);
  }

  void StatePlace(const std::vector<const Examination*>& evidence) {
    const bool complete = cases_.size() == finding_.cases.size() &&
                          std::ranges::all_of(cases_, &Examination::complete);
    finding_.place = {PartShown(ExtentsOn(&Examination::rows, evidence), complete),
                      PartShown(ExtentsOn(&Examination::columns, evidence), complete)};
    const std::string place = finding_.place.Describe();
    // Where a mutant or a loss of precision explains the errors, "everywhere" adds nothing.
    const bool explained = !finding_.mutant.empty() || finding_.lower_precision;
    if (!place.empty() && (finding_.place.confined() || !explained)) statements_.push_back(place);
  }

  void StateConditions() {
    std::vector<std::string> thresholds;
    thresholds.reserve(finding_.thresholds.size());
    for (const Threshold& threshold : finding_.thresholds)
      thresholds.push_back(threshold.Describe());
    if (!thresholds.empty()) statements_.push_back("it appears " + Join(thresholds, " and "));
    if (!passes_alone_) return;
    const std::string& id = book_.result(finding_.cases[0]).entry.info.id;
    statements_.push_back(
        finding_.after.empty()
            ? Format("{} passed when it was run again alone", id)
            : Format("{} passes alone, and fails after {} has run", id, finding_.after));
  }

  Casebook& book_;
  const Group& group_;
  const std::span<const Group> all_;
  const std::vector<const Examination*> cases_;  // These are the group's telling examinations.
  const Family* family_ = nullptr;
  std::optional<CommonEquality> equality_;  // This prevails among the cases, without the probes.
  std::vector<Description> others_;         // These describe the other groups.
  std::optional<Experiment> experiment_;
  bool passes_alone_ = false;
  Finding finding_ = {};
  std::vector<std::string> statements_;
};

}  // namespace

Finding Explain(Casebook& book, const Group& group, std::span<const Group> all) {
  return Explainer(book, group, all).Run();
}

}  // namespace nbits::conformance
