#include "conformance/generate/entries.h"

#include <algorithm>

#include "conformance/generate/oracle.h"
#include "conformance/operators/families.h"

namespace nbits::conformance {
namespace {

constexpr Cost kMostCost = {.memory = 8e9, .work = 1e12};

const Family& DrawFamily(Random& random) {
  std::vector<const Family*> lots;
  for (const Family* family : Families()) lots.insert(lots.end(), family->draw_weight, family);
  return *random.Pick(lots);
}

}  // namespace

Result<Case> Finish(const CaseInfo& info, const Draft& draft) {
  Case c = Assemble(info, draft);
  if (info.kind == CaseClass::kValid) NBITS_TRY(AddExpectations(c));
  return c;
}

Entry EntryOf(const Recipe& recipe, const std::string& group) {
  // The function describes the case again when it is called, so that a suite does not hold the
  // features of every case twice.
  const auto describe = [recipe, group] {
    CaseInfo info = recipe.Info();
    info.group = group;
    return info;
  };
  return {describe(), [recipe, describe] { return Finish(describe(), recipe.Build()); }};
}

Entry EntryOf(const PlannedCase& planned) {
  if (!planned.refusal) return EntryOf(planned.recipe, planned.group);
  const Refusal& refusal = *planned.refusal;
  const CaseInfo twin = planned.recipe.Info();
  CaseInfo info = {.id = refusal.id,
                   .kind = refusal.kind,
                   .group = planned.group,
                   .purpose = std::string(refusal.purpose),
                   .twin = twin.id,
                   .rule = std::string(Name(refusal.rule))};
  info.features = KindOf(twin);
  return {info, [info, recipe = planned.recipe, change = refusal.change] {
            Draft draft = recipe.Build();
            change(draft);
            return Finish(info, draft);
          }};
}

Recipe DrawRecipe(Random& random) { return DrawFamily(random).draw(random); }

Recipe DrawExtendedRecipe(Random& random) { return DrawFamily(random).draw_extended(random); }

Result<Recipe> ParseId(std::string_view id) {
  IdReader words(id);
  std::optional<Recipe> recipe;
  for (const Family* family : Families()) {
    if (!recipe && words.Take(family->id_prefix)) recipe = family->parse(words);
  }
  if (!recipe) {
    std::vector<std::string> examples;
    for (const Family* family : Families()) {
      Random random(1);
      examples.push_back(family->draw(random).Intact().Id());
    }
    return Fail("found '{}', expected the id of a valid case, such as {}", OneLine(id),
                Join(examples, " or "));
  }
  if (recipe->Id() != id) {
    return Fail(
        "found '{}', expected the id of a valid case, with its words in the order of "
        "docs/cases.md; as far as it can be read, it spells {}",
        OneLine(id), recipe->Id());
  }
  if (!IsAffordable(*recipe)) {
    const Cost cost = recipe->Estimate();
    return Fail(
        "{} would take about {:.2g} bytes of memory and {:.2g} steps, expected at most {:g} and "
        "{:g}",
        id, cost.memory, cost.work, kMostCost.memory, kMostCost.work);
  }
  return *recipe;
}

bool IsAffordable(const Recipe& recipe) {
  const Cost cost = recipe.Estimate();
  return cost.memory <= kMostCost.memory && cost.work <= kMostCost.work;
}

bool IsInside(const Recipe& recipe, const Subset& subset) {
  return subset.is_everything() ||
         (subset.Admits(recipe.Info().features) &&
          std::ranges::all_of(recipe.OtherCalls(),
                              [&](const Features& call) { return subset.Admits(call); }));
}

}  // namespace nbits::conformance
