#include "conformance/diagnose/experiment.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "conformance/generate/entries.h"
#include "conformance/generate/sizes.h"
#include "conformance/operators/families.h"

namespace nbits::conformance {
namespace {

constexpr size_t kMostProbes = 160;
// A probe may cost so many times as much as the failing case, or else as much as any probe may.
constexpr double kMostGrowth = 4;
constexpr Cost kCostOfAnyProbe = {.memory = 5e8, .work = 5e8};
constexpr int64_t kLargestStep = 4096;
// A trait is confirmed once so many cases that lack it have passed, or all that were tried.
constexpr int kPassesToConfirm = 2;
constexpr int kMostProbesOfATrait = 4;

// Returns sizes that between them lack any trait that `size` has: its neighbours, the next
// multiples of each tile, and both sides of each power of two.
std::set<int64_t> SizesAround(int64_t size) {
  std::set<int64_t> sizes = {size - 1, size + 1, size + 2};
  for (int64_t tile = 4; tile <= 64; tile *= 2) {
    sizes.insert({RoundUp(size, tile), RoundUp(size, tile) + tile});
  }
  for (int64_t power = 1; power <= 64 * size; power *= 2) {
    sizes.insert({power - 1, Indivisible(power + 1)});
  }
  sizes.erase(0);
  return sizes;
}

// Counts the features in which two cases differ. A size counts by how far it has moved.
double Distance(const Features& a, const Features& b, const Family& family) {
  double distance = 0;
  for (const Domain& domain : family.features) {
    const FeatureValue* x = a.Find(domain.feature->name);
    const FeatureValue* y = b.Find(domain.feature->name);
    if (x && y ? *x == *y : x == y) continue;
    const Role role = domain.feature->role;
    if (!x || !y || (role != Role::kRows && role != Role::kSize)) {
      ++distance;
    } else if (std::holds_alternative<int64_t>(*x)) {
      const auto size = [](const FeatureValue* v) { return std::log1p(std::get<int64_t>(*v)); };
      distance += std::abs(size(x) - size(y)) / 4;
    }
  }
  return distance;
}

}  // namespace

Experiment::Experiment(Prober& prober, const Recipe& failing, SameFault same_fault)
    : prober_(prober),
      family_(*FindFamily(failing.Info().op())),
      base_(failing),
      same_fault_(std::move(same_fault)),
      limit_{.memory = std::max(kMostGrowth * failing.Estimate().memory, kCostOfAnyProbe.memory),
             .work = std::max(kMostGrowth * failing.Estimate().work, kCostOfAnyProbe.work)},
      time_for_others_(prober.TimeLeft() / 3) {}

bool Experiment::CanAfford(const Recipe& recipe) const {
  const Cost cost = recipe.Estimate();
  return cost.memory <= limit_.memory && cost.work <= limit_.work && IsAffordable(recipe);
}

Experiment::Answer Experiment::Ask(const std::optional<Recipe>& recipe) {
  if (!recipe) return Answer::kUnclear;
  const std::string id = recipe->Id();
  if (const auto known = answers_.find(id); known != answers_.end()) return known->second;
  if (probes() == kMostProbes || prober_.TimeLeft() <= time_for_others_ || !CanAfford(*recipe) ||
      !IsInside(*recipe, prober_.subset())) {
    return Answer::kUnclear;
  }
  const Trial* trial = prober_.Try(EntryOf(*recipe, "probes"));
  if (!trial) return Answer::kUnclear;
  if (trial->verdict == Verdict::kPass) return answers_[id] = Answer::kPasses;
  if (!same_fault_(*trial)) return answers_[id] = Answer::kUnclear;
  failures_.push_back(trial);
  if (!smallest_ || recipe->Estimate().bytes < smallest_->Estimate().bytes) smallest_ = recipe;
  return answers_[id] = Answer::kFails;
}

int64_t Experiment::WrongElements(const Recipe& recipe) {
  const int64_t count = prober_.Try(EntryOf(recipe, "probes"))->examination.wrong_elements;
  return count > 0 ? count : INT64_MAX;
}

std::optional<Recipe> Experiment::With(const Recipe& recipe, const Feature& feature,
                                       const FeatureValue& value) const {
  const std::string condition[] = {Format("{}={}", feature.name, TextOf(value))};
  const Result<Subset> only = Subset::Parse(condition, family_.features);
  if (!only) return std::nullopt;
  Random random(condition[0]);
  const Recipe moved = recipe.MovedInto(*only, random);
  const bool arrived = only->Admits(moved.Info().features) && IsInside(moved, prober_.subset());
  return arrived ? std::optional(moved) : std::nullopt;
}

int64_t Experiment::Step(const NumberFeature& size) const {
  const int64_t now = *base_.Info().features.Get(size);
  for (int64_t step = 1; step < kLargestStep; step *= 2) {
    if (With(base_, size, now + step) || (now > step && With(base_, size, now - step))) return step;
  }
  return kLargestStep;
}

int64_t Experiment::Stride(const NumberFeature& size) const {
  const int64_t block = base_.Info().features.Get(feature::kBlockSize).value_or(1);
  return std::max(Step(size), &size == family_.depth ? block : 1);
}

std::optional<Recipe> Experiment::Enlarged(const Recipe& recipe, const NumberFeature& size,
                                           int64_t least) const {
  const int64_t stride = Stride(size);
  return With(recipe, size, Indivisible(CeilDiv(least, stride)) * stride);
}

std::vector<const NumberFeature*> Experiment::Sizes() const {
  std::vector<const NumberFeature*> sizes(family_.weight_sizes.rbegin(),
                                          family_.weight_sizes.rend());
  sizes.insert(sizes.begin() + 1, &family_.rows);
  return sizes;
}

std::vector<Recipe> Experiment::Neighbours(const std::vector<Threshold>& thresholds) const {
  const Features here = base_.Info().features;
  const bool extended = base_.Info().dialect() != Dialect::kCore;
  std::vector<std::optional<Recipe>> all(std::from_range, base_.Simpler());
  for (const Domain& domain : family_.features) {
    // A runtime that was asked only of the core dialect is asked no more in a probe.
    for (const FeatureValue& value : extended ? domain.AllValues() : domain.values) {
      all.push_back(With(base_, *domain.feature, value));
    }
  }
  for (const NumberFeature* size : Sizes()) {
    for (const int64_t unit : std::set{Step(*size), Stride(*size)}) {
      for (const int64_t count :
           SizesAround(std::max<int64_t>(CeilDiv(*here.Get(*size), unit), 1))) {
        all.push_back(With(base_, *size, count * unit));
      }
    }
  }
  std::multimap<double, Recipe> by_distance;
  for (std::optional<Recipe>& recipe : all) {
    for (const Threshold& threshold : thresholds) {
      if (!recipe) break;
      const Features there = recipe->Info().features;
      const int64_t value = threshold.ValueIn(there).value_or(0);
      if (value >= threshold.fails) continue;
      // Another factor of a product can make up for the one that was lowered.
      const std::vector<const NumberFeature*> sizes = Sizes();
      const auto other = std::ranges::find_if(sizes, [&](const NumberFeature* size) {
        return std::ranges::contains(threshold.sizes, size->name) &&
               there.Get(*size) == here.Get(*size);
      });
      recipe =
          other == sizes.end() || value == 0
              ? std::nullopt
              : Enlarged(*recipe, **other, CeilDiv(threshold.fails, value / *there.Get(**other)));
    }
    if (recipe && CanAfford(*recipe) && IsInside(*recipe, prober_.subset())) {
      by_distance.emplace(Distance(here, recipe->Info().features, family_), *recipe);
    }
  }
  std::vector<Recipe> nearest;
  std::set<std::string> ids;
  for (const auto& [distance, recipe] : by_distance) {
    if (ids.insert(recipe.Id()).second) nearest.push_back(recipe);
  }
  return nearest;
}

bool Experiment::HasFailedWithout(const Trait& trait) const {
  return std::ranges::any_of(
      failures_, [&](const Trial* trial) { return !trait.IsOf(trial->entry.info.features); });
}

Support Experiment::Test(const Trait& trait, const std::vector<Threshold>& thresholds) {
  if (HasFailedWithout(trait)) return Support::kRefuted;
  if (!neighbours_) neighbours_ = Neighbours(thresholds);
  int passes = 0;
  int tried = 0;
  for (const Recipe& neighbour : *neighbours_) {
    if (trait.IsOf(neighbour.Info().features)) continue;
    const Answer answer = Ask(neighbour);
    if (answer == Answer::kFails) return Support::kRefuted;
    passes += answer == Answer::kPasses;
    if (passes == kPassesToConfirm || ++tried == kMostProbesOfATrait) break;
  }
  return passes > 0 ? Support::kConfirmed : Support::kUntested;
}

}  // namespace nbits::conformance
