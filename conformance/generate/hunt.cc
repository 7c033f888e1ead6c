#include "conformance/generate/hunt.h"

#include <map>
#include <set>
#include <string>
#include <utility>

#include "conformance/generate/corruption.h"
#include "conformance/generate/entries.h"
#include "conformance/operators/families.h"

namespace nbits::conformance {
namespace {

// A smaller case may miss a fault by the luck of its data, so it is tried with several sets.
constexpr uint32_t kVariants = 3;

std::optional<Entry> EntryFor(const Recipe& recipe, const std::optional<Corruption>& corruption) {
  return corruption ? Corrupt(recipe, *corruption) : EntryOf(recipe, "hunt");
}

// Each step toward a smaller case that hangs costs a whole timeout.
constexpr std::chrono::seconds kLongestShrink(60);

struct Failure {
  Recipe recipe;
  CaseResult result;
};

class Shrinker {
 public:
  Shrinker(Runtime& runtime, const HuntOptions& options)
      : runtime_(runtime), profile_(options.profile), subset_(options.subset) {}

  Result<CaseResult> Run(const Entry& entry) {
    CaseResult result = NBITS_TRY(RunEntry(entry, runtime_, profile_));
    // Some valid cases may be refused, but that shows nothing about the runtime.
    if (result.refused && entry.info.kind == CaseClass::kValid) {
      result.verdict = Verdict::kUnsupported;
    }
    return result;
  }

  // The minimal case has the same verdict and, with a corruption, breaks the same rule.
  Result<Failure> Shrink(Failure failure, const std::optional<Corruption>& corruption) {
    deadline_ = std::chrono::steady_clock::now() + kLongestShrink;
    while (std::optional<Failure> smaller = NBITS_TRY(Step(failure, corruption)))
      failure = *std::move(smaller);
    return failure;
  }

 private:
  Result<std::optional<Failure>> Step(const Failure& failure,
                                      const std::optional<Corruption>& corruption) {
    const CaseInfo& info = failure.result.entry.info;
    for (const Recipe& simpler : SimplerInside(failure.recipe)) {
      for (uint32_t variant = 0; variant < (corruption ? 1 : kVariants); ++variant) {
        if (std::chrono::steady_clock::now() > deadline_) return std::nullopt;
        const Recipe recipe = simpler.WithVariant(variant);
        const std::optional<Entry> entry = EntryFor(recipe, corruption);
        if (!entry || entry->info.rule != info.rule || entry->info.kind != info.kind) continue;
        // Shrinking converges, so the small cases come up again and again.
        const auto [known, is_new] = verdicts_.try_emplace(entry->info.id);
        if (!is_new && known->second != failure.result.verdict) continue;
        CaseResult result = NBITS_TRY(Run(*entry));
        known->second = result.verdict;
        if (result.verdict == failure.result.verdict) return Failure{recipe, std::move(result)};
      }
    }
    return std::nullopt;
  }

  // A simpler case that has left the subset is moved back in, and counts if it is still smaller.
  std::vector<Recipe> SimplerInside(const Recipe& recipe) const {
    std::vector<Recipe> inside;
    for (const Recipe& simpler : recipe.Simpler()) {
      Random random(simpler.Id());
      const Recipe moved = simpler.MovedInto(subset_, random);
      if (IsInside(simpler, subset_)) {
        inside.push_back(simpler);
      } else if (IsInside(moved, subset_) && moved.Estimate().work < recipe.Estimate().work) {
        inside.push_back(moved);
      }
    }
    return inside;
  }

  Runtime& runtime_;
  Profile profile_;
  const Subset& subset_;
  std::map<std::string, Verdict> verdicts_;
  std::chrono::steady_clock::time_point deadline_;
};

// Tells a new kind of failure from another case of an old one.
class Kinds {
 public:
  bool Add(const CaseResult& minimal) {
    Kind kind = {minimal.verdict, minimal.entry.info.features};
    const auto ignore = [&](Role role) {
      for (const Domain& domain : FindFamily(minimal.entry.info.op())->features) {
        if (domain.feature->role == role) kind.second.Erase(*domain.feature);
      }
    };
    ignore(Role::kRows);
    ignore(Role::kSize);
    if (!seen_.insert(kind).second) return false;
    // A fault of rounding shows by the luck of the data, so shrinking leaves these at random.
    ignore(Role::kData);
    kind.second.Erase(feature::kBlockSize);
    return ++alike_[kind] <= kMostAlike;
  }

 private:
  using Kind = std::pair<Verdict, Features>;
  static constexpr int kMostAlike = 3;

  std::set<Kind> seen_;
  std::map<Kind, int> alike_;
};

class Hunter {
 public:
  Hunter(Runtime& runtime, const HuntOptions& options, const HuntReport& found)
      : subset_(options.subset), shrinker_(runtime, options), found_(found) {}

  Status TryValid(const Recipe& recipe) {
    CaseResult result = NBITS_TRY(shrinker_.Run(EntryOf(recipe, "hunt")));
    counts.earned +=
        result.Earned() && (!result.refused || result.entry.info.kind != CaseClass::kValid);
    if (!Count(result.verdict)) return {};
    const Failure minimal = NBITS_TRY(shrinker_.Shrink({recipe, std::move(result)}, std::nullopt));
    return kinds_.Add(minimal.result) ? Save(minimal) : Status();
  }

  Status TryCorrupted(const Recipe& intact, const Corruption& corruption) {
    const std::optional<Entry> entry = Corrupt(intact, corruption);
    if (!entry || !subset_.Admits(entry->info.kind)) return {};
    // Only if the intact case passes is the corruption to blame, or a refusal to the runtime's
    // credit.
    if (NBITS_TRY(shrinker_.Run(EntryOf(intact, "hunt"))).verdict != Verdict::kPass) {
      Count(Verdict::kUnsupported);
      return {};
    }
    CaseResult result = NBITS_TRY(shrinker_.Run(*entry));
    counts.earned +=
        result.Earned() && (!result.refused || result.entry.info.kind != CaseClass::kValid);
    if (!Count(result.verdict)) return {};
    const BrokenRule broken = {std::string(entry->info.op()), entry->info.rule, result.verdict};
    if (++counts.by_rule[broken] > 1) return {};
    return Save(NBITS_TRY(shrinker_.Shrink({intact, std::move(result)}, corruption)));
  }

  HuntCounts counts;

 private:
  // Returns true for a failure.
  bool Count(Verdict verdict) {
    const bool failed = verdict != Verdict::kPass && verdict != Verdict::kUnsupported;
    ++counts.tried;
    counts.unsupported += verdict == Verdict::kUnsupported;
    counts.failed += failed;
    return failed;
  }

  Status Save(const Failure& minimal) {
    ++counts.distinct;
    Suite cases;
    if (minimal.result.entry.info.kind != CaseClass::kValid) cases.push_back(minimal.result.entry);
    cases.push_back(EntryOf(minimal.recipe, "hunt"));
    if (const auto twin = minimal.recipe.Twin()) cases.push_back(EntryOf(*twin, "hunt"));
    return found_(minimal.result, cases);
  }

  const Subset& subset_;
  Shrinker shrinker_;
  Kinds kinds_;
  const HuntReport& found_;
};

Result<Recipe> DrawInside(const HuntOptions& options, const Runtime& runtime, Random& random) {
  constexpr int kMostDraws = 100'000;
  for (int i = 0; i < kMostDraws; ++i) {
    const bool extended = options.dialect != Dialect::kCore && random.OneIn(2);
    const Recipe drawn = extended ? DrawExtendedRecipe(random) : DrawRecipe(random);
    Recipe recipe = drawn.MovedInto(options.subset, random);
    if (options.malformed) recipe = recipe.Intact();
    if (IsAffordable(recipe) && IsInside(recipe, options.subset) && runtime.Takes(recipe.Info())) {
      return recipe.WithVariant(random.Between(1, 1 << 30));
    }
  }
  return Fail("none of {} random cases is inside --only and for this runtime, expected some",
              kMostDraws);
}

}  // namespace

Result<HuntCounts> Hunt(Runtime& runtime, const HuntOptions& options, const HuntReport& found,
                        const std::function<void(const HuntCounts&)>& progress) {
  const Subset& subset = options.subset;
  if (options.malformed ? !subset.Admits(CaseClass::kMalformed)
                        : !subset.Admits(CaseClass::kValid)) {
    return Fail("--only excludes the class {}, expected conditions that admit what is hunted",
                options.malformed ? "malformed" : "valid");
  }
  const auto start = std::chrono::steady_clock::now();
  Hunter hunter(runtime, options, found);
  Random random(options.seed);
  while (hunter.counts.tried < options.most_cases &&
         (hunter.counts.tried == 0 || std::chrono::steady_clock::now() - start < options.budget)) {
    const Recipe recipe = NBITS_TRY(DrawInside(options, runtime, random));
    NBITS_TRY(options.malformed ? hunter.TryCorrupted(recipe, Corruption::Draw(random))
                                : hunter.TryValid(recipe));
    if (progress) progress(hunter.counts);
  }
  return hunter.counts;
}

}  // namespace nbits::conformance
