#include "conformance/generate/suites.h"

#include <algorithm>
#include <set>
#include <utility>

#include "conformance/generate/entries.h"
#include "conformance/operators/families.h"

namespace nbits::conformance {
namespace {

// Moving a case can make it far larger, as under K>=4096. Moved cases may together take so much
// more work (see Cost) than they did before. The first case of each format may draw on the larger
// sum.
constexpr double kSpareWork = 1e10;
constexpr double kSpareWorkForNewFormats = 1e11;

// Returns the case's features that have one of the roles.
Features WithRoles(const CaseInfo& info, std::initializer_list<Role> roles) {
  Features chosen;
  for (const Domain& domain : FindFamily(info.op())->features) {
    const FeatureValue* value = info.features.Find(domain.feature->name);
    if (value && std::ranges::contains(roles, domain.feature->role)) {
      chosen.Set(domain.feature->name, *value);
    }
  }
  return chosen;
}

struct MovedCase {
  size_t position;  // This is the case's index in the plan.
  Recipe recipe;
  double more_work;
};

// Keeps the moved cases that the spare work pays for, and as many formats as it can.
void Afford(std::vector<MovedCase>& moved) {
  std::vector<std::pair<uint64_t, size_t>> shuffled;
  shuffled.reserve(moved.size());
  for (const MovedCase& c : moved)
    shuffled.emplace_back(Random(c.position).Bits(), shuffled.size());
  std::ranges::sort(shuffled);

  std::vector<MovedCase> kept;
  std::set<Features> formats;
  double spent = 0;
  for (const auto& [order, i] : shuffled) {
    const CaseInfo info = moved[i].recipe.Info();
    Features format = WithRoles(info, {Role::kKernel, Role::kFormat});
    const NumberFeature& rows = FindFamily(info.op())->rows;
    format.Set(rows, std::min<int64_t>(*info.features.Get(rows), 2));
    const double spare = formats.contains(format) ? kSpareWork : kSpareWorkForNewFormats;
    if (moved[i].more_work > 0 && spent + moved[i].more_work > spare) continue;
    spent += moved[i].more_work;
    formats.insert(format);
    kept.push_back(moved[i]);
  }
  moved = std::move(kept);
}

Plan Fitted(Plan plan, const Subset& subset) {
  if (subset.is_everything()) return plan;
  std::vector<bool> keep(plan.cases.size());
  std::vector<MovedCase> moved;
  for (size_t i = 0; i < plan.cases.size(); ++i) {
    const PlannedCase& planned = plan.cases[i];
    const CaseInfo info = planned.recipe.Info();
    if (!subset.Admits(planned.refusal ? planned.refusal->kind : CaseClass::kValid) ||
        !subset.Admits(WithRoles(info, {Role::kKernel}))) {
      continue;
    }
    keep[i] = IsInside(planned.recipe, subset);
    // A refusal is written for its twin's very sizes, so it cannot move.
    if (keep[i] || planned.refusal) continue;
    Random random(info.id);
    const Recipe recipe = planned.recipe.MovedInto(subset, random);
    if (IsAffordable(recipe) && IsInside(recipe, subset)) {
      moved.push_back({i, recipe, recipe.Estimate().work - planned.recipe.Estimate().work});
    }
  }
  Afford(moved);
  for (const MovedCase& c : moved) {
    plan.cases[c.position].recipe = c.recipe;
    keep[c.position] = true;
  }
  Plan fitted;
  for (size_t i = 0; i < plan.cases.size(); ++i) {
    if (!keep[i]) continue;
    // A runtime may refuse a case that has a twin, and that shows nothing if the twin is outside.
    const std::optional<Recipe> twin = plan.cases[i].recipe.Twin();
    if (!twin || IsInside(*twin, subset)) fitted.cases.push_back(std::move(plan.cases[i]));
  }
  return fitted;
}

}  // namespace

Plan PlanOf(SuiteName suite) {
  Plan plan;
  for (const Family* family : Families()) {
    plan.release = Release::kNext;
    family->plan(suite, plan);
  }
  if (suite == SuiteName::kFull) {
    // The operators' groups keep to one unusual feature in a case. These bring them together.
    plan.release = Release::k010;
    Random random("mixed");
    for (int i = 0; i < 4000; ++i) plan.Add("mixed", DrawReleasedRecipe(random));
  }
  return plan;
}

Suite SuiteOf(Plan plan) {
  std::ranges::stable_sort(plan.cases, {}, &PlannedCase::release);
  Suite suite;
  std::set<std::string> ids;
  const auto add = [&](const PlannedCase& planned) {
    const std::string id = planned.refusal ? planned.refusal->id : planned.recipe.Id();
    if (ids.insert(id).second) suite.push_back(EntryOf(planned));
  };
  for (const PlannedCase& planned : plan.cases) {
    add(planned);
    const std::optional<Recipe> twin = planned.refusal ? planned.recipe : planned.recipe.Twin();
    if (twin) add({planned.release, planned.group, *twin});
  }
  return suite;
}

Suite GeneratedSuite(std::span<const SuiteName> names, const Subset& subset) {
  Plan all;
  for (const SuiteName name : names) all.cases.append_range(Fitted(PlanOf(name), subset).cases);
  return SuiteOf(std::move(all));
}

Suite Restricted(Suite stored, const Subset& subset) {
  if (subset.is_everything()) return stored;
  std::set<std::string> inside;
  for (const Entry& entry : stored) {
    // A manifest describes only a case's first call. Its id tells of the others, if we made it.
    const Result<Recipe> recipe = ParseId(entry.info.id);
    if (subset.Admits(entry.info.features) && (!recipe || IsInside(*recipe, subset))) {
      inside.insert(entry.info.id);
    }
  }
  std::set<std::string> kept;
  for (const Entry& entry : stored) {
    const CaseInfo& info = entry.info;
    if (subset.Admits(info.kind) && inside.contains(info.id) &&
        (info.twin.empty() || inside.contains(info.twin))) {
      kept.insert({info.id, info.twin});
    }
  }
  std::erase_if(stored, [&](const Entry& entry) { return !kept.contains(entry.info.id); });
  return stored;
}

}  // namespace nbits::conformance
