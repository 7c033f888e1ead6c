#include "conformance/diagnose/mutant_search.h"

#include <algorithm>
#include <utility>

#include "conformance/diagnose/resemblance.h"
#include "conformance/diagnose/sample.h"
#include "conformance/generate/model_runtime.h"
#include "conformance/operators/families.h"

namespace nbits::conformance {
namespace {

// A seed is one failure of a cluster, on which every mutant is tried. A cluster gets at most so
// many seeds.
constexpr size_t kSeeds = 8;
// A mutant that matches a seed is then tried on so many cases of the cluster.
constexpr size_t kSample = 100;

// A few of many failures match some mutant by chance. So a mutant founds a group only if it matches
// this share of a cluster's sample, and so many failures in all.
constexpr double kLeastMatchingShare = 1.0 / 12;
constexpr size_t kLeastMatches = 3;
// Where mutants tie, each is run on so many small cases that the runtime passed.
constexpr size_t kPassingSample = 20;
constexpr int64_t kSmallOutput = 1024;

class MutantSearch {
 public:
  explicit MutantSearch(const Casebook& book) : book_(book), fruitless_seeds_(book.None()) {}

  // Returns the mutant that explains the most of `left`, judging by a few seeds from each cluster.
  std::optional<Group> Next(const CaseSet& left) {
    for (const CaseSet& cluster : book_.traits().Clusters(left, book_.passing())) {
      if (cluster.CountShared(fruitless_seeds_) >= kSeeds) continue;
      const std::vector<size_t> sample = Sample(cluster.Members(), kSample);
      for (const size_t seed : Sample((cluster - fruitless_seeds_).Members(), kSeeds)) {
        const auto [mutant, matches] = BestMutant(seed, sample);
        if (mutant && matches >= kLeastMatchingShare * sample.size()) {
          const CaseSet cases = Matching(*mutant, left.Members());
          if (cases.size() >= std::min(kLeastMatches, left.size())) {
            return Group{.cases = cases, .mutant = *mutant};
          }
        }
        fruitless_seeds_.Add(seed);
      }
    }
    return std::nullopt;
  }

 private:
  std::optional<Case> Make(size_t i) const { return Remake(book_.result(i).entry, profile_); }

  CaseSet Matching(const model::Mutant& mutant, const std::vector<size_t>& candidates) const {
    CaseSet matching = book_.None();
    for (const size_t i : candidates) {
      const std::optional<Case> c = Make(i);
      if (c && BehavesLike(mutant, book_.result(i).outputs, *c)) matching.Add(i);
    }
    return matching;
  }

  // Of the mutants that explain the seed, returns the one that explains the most of the sample, and
  // how many that is.
  std::pair<const model::Mutant*, size_t> BestMutant(size_t seed,
                                                     const std::vector<size_t>& sample) const {
    const std::optional<Case> c = Make(seed);
    std::pair<const model::Mutant*, size_t> best = {nullptr, 0};
    double best_score = -1;
    for (const model::Mutant& mutant : mutants_) {
      if (!c || !BehavesLike(mutant, book_.result(seed).outputs, *c)) continue;
      const size_t matches = Matching(mutant, sample).size();
      const double score = static_cast<double>(matches) + Plausibility(mutant, seed);
      if (score <= best_score) continue;
      best = {&mutant, matches};
      best_score = score;
    }
    return best;
  }

  // Returns a number between 0 and 1, which is higher the fewer cases the mutant fails that the
  // runtime passed with the same kernel as the seed's.
  double Plausibility(const model::Mutant& mutant, size_t seed) const {
    CaseSet alike = book_.passing() &
                    book_.Where([](const CaseResult& r) { return r.elements.all <= kSmallOutput; });
    for (const Domain& domain : FindFamily(mutant.op)->features) {
      const FeatureValue* value = book_.features(seed).Find(domain.feature->name);
      if (!value || domain.feature->role != Role::kKernel) continue;
      alike = alike & book_.Where([&](const CaseResult& r) {
        const FeatureValue* other = r.entry.info.features.Find(domain.feature->name);
        return other && *other == *value;
      });
    }
    model::ModelRuntime runtime(mutant);
    double contradictions = 0;
    for (const size_t i : Sample(alike.Members(), kPassingSample)) {
      const Result<CaseResult> judged = RunEntry(book_.result(i).entry, runtime, profile_);
      contradictions += judged && judged->verdict != Verdict::kPass;
    }
    return 1 / (2 + contradictions);
  }

  const Casebook& book_;
  const Profile profile_ = book_.report().profile;
  const std::vector<model::Mutant> mutants_ = model::Mutants();
  CaseSet fruitless_seeds_;
};

}  // namespace

std::vector<Group> GroupByMutant(const Casebook& book, const CaseSet& wrong) {
  CaseSet left = book.None();
  for (const size_t i : wrong.Members()) {
    if (book.IsLight(i)) left.Add(i);
  }
  MutantSearch search(book);
  std::vector<Group> groups;
  while (std::optional<Group> group = search.Next(left)) {
    left = left - group->cases;
    groups.push_back(*std::move(group));
  }
  return groups;
}

}  // namespace nbits::conformance
