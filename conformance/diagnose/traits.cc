#include "conformance/diagnose/traits.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "conformance/operators/families.h"

namespace nbits::conformance {
namespace {

constexpr size_t kMostTraits = 5;
// Further clusters are lumped together.
constexpr size_t kMostClusters = 8;
// A product of sizes is compared with the powers of two from this one on.
constexpr int64_t kLeastProduct = 1 << 18;

// A feature with more values than this is described by ranges, not value by value.
constexpr size_t kMostValues = 24;

// With no more values than this, a number is described like a word, by "=" and "not".
constexpr size_t kFewValues = 4;
// Traits about divisibility are tried for the powers of two in this range: the usual tile sizes.
constexpr int64_t kLeastTile = 4;
constexpr int64_t kLargestTile = 64;

// A trait that rules out a smaller share of the passing cases is more likely chance than cause.
constexpr double kLeastShareRuledOut = 1.0 / 8;
// A plainer trait is preferred if it rules out this share of what the best one does.
constexpr double kNearlyAsGood = 0.9;
// If so many cases with some traits fail for each that passes, the traits trigger the fault.
constexpr size_t kFailuresPerPass = 3;
// In the search for a cluster, each trait costs this share of the score.
constexpr double kPriceOfATrait = 0.02;

// Returns whether it is unlikely, by Fisher's exact test, that a trait which `others` cases have as
// often as `group` ones would rule out so many of the former and none of the latter.
bool IsSignificant(size_t group, size_t others, size_t ruled_out) {
  constexpr double kLevel = 1e-3;  // Hundreds of traits are tried.
  double chance = 1;
  for (size_t i = 0; i < ruled_out && chance > kLevel; ++i) {
    chance *= static_cast<double>(others - i) / static_cast<double>(group + others - i);
  }
  return chance <= kLevel;
}

}  // namespace

size_t CaseSet::size() const { return CountShared(*this); }

size_t CaseSet::CountShared(const CaseSet& other) const {
  size_t count = 0;
  for (size_t i = 0; i < words_.size(); ++i) count += std::popcount(words_[i] & other.words_[i]);
  return count;
}

std::vector<size_t> CaseSet::Members() const {
  std::vector<size_t> members;
  for (size_t i = 0; i < words_.size() * 64; ++i) {
    if (Has(i)) members.push_back(i);
  }
  return members;
}

CaseSet CaseSet::Combine(const CaseSet& other, uint64_t (*operation)(uint64_t, uint64_t)) const {
  CaseSet result = *this;
  std::ranges::transform(words_, other.words_, result.words_.begin(), operation);
  return result;
}

CaseSet CaseSet::operator&(const CaseSet& other) const {
  return Combine(other, [](uint64_t a, uint64_t b) { return a & b; });
}

CaseSet CaseSet::operator|(const CaseSet& other) const {
  return Combine(other, [](uint64_t a, uint64_t b) { return a | b; });
}

CaseSet CaseSet::operator-(const CaseSet& other) const {
  return Combine(other, [](uint64_t a, uint64_t b) { return a & ~b; });
}

Trait TraitOf(const Threshold& threshold) {
  return {threshold.AsTrait(), [threshold](const Features& f) { return threshold.IsReachedBy(f); }};
}

bool Description::IsOf(const Features& features) const {
  return std::ranges::all_of(traits, [&](const Trait& trait) { return trait.IsOf(features); });
}

std::vector<std::string> Description::Texts() const {
  std::vector<std::string> texts(traits.size());
  std::ranges::transform(traits, texts.begin(), &Trait::text);
  return texts;
}

Traits::Traits(std::vector<const CaseInfo*> cases)
    : cases_(std::move(cases)), everything_(cases_.size()) {
  // Among traits that say the same, the earlier is chosen.
  std::vector<std::string> names;
  const auto note = [&](std::string_view name) {
    if (!std::ranges::contains(names, name)) names.emplace_back(name);
  };
  for (const Domain& domain : KnownFeatures()) note(domain.feature->name);
  for (size_t i = 0; i < cases_.size(); ++i) {
    everything_.Add(i);
    for (const auto& [name, value] : cases_[i]->features.all()) note(name);
  }
  for (const std::string& name : names) AddTraits(name);
  for (const Family* family : Families()) {
    if (!family->depth) continue;
    std::vector<std::string> sizes;
    sizes.reserve(family->weight_sizes.size() + 1);
    for (const NumberFeature* size : family->weight_sizes) sizes.emplace_back(size->name);
    AddProducts(sizes);
    sizes.emplace(sizes.begin(), family->rows.name);
    AddProducts(sizes);
  }
}

CaseSet Traits::Having(const Trait& trait) const {
  CaseSet fits(cases_.size());
  for (size_t i = 0; i < cases_.size(); ++i) {
    if (trait.IsOf(cases_[i]->features)) fits.Add(i);
  }
  return fits;
}

// Runtimes choose a kernel by the number of weights, or of multiplications.
void Traits::AddProducts(const std::vector<std::string>& sizes) {
  for (int64_t power = kLeastProduct; power <= INT64_MAX / 2; power *= 2) {
    Trait trait = TraitOf({.sizes = sizes, .passes = power - 1, .fails = power});
    CaseSet fits = Having(trait);
    if (fits.size() == 0) return;
    candidates_.push_back({std::move(trait), std::move(fits), false});
  }
}

void Traits::AddTraits(const std::string& name) {
  std::map<FeatureValue, std::vector<size_t>> by_value;
  for (size_t i = 0; i < cases_.size(); ++i) {
    if (const FeatureValue* value = cases_[i]->features.Find(name)) by_value[*value].push_back(i);
  }
  enum Kind : bool { kPlain, kContrived };
  const auto add = [&](Kind kind, std::string text, const auto& holds) {
    CaseSet fits(cases_.size());
    for (const auto& [value, members] : by_value) {
      if (!holds(value)) continue;
      for (const size_t i : members) fits.Add(i);
    }
    if (fits.size() == 0) return;
    const auto is_of = [name, holds](const Features& features) {
      const FeatureValue* value = features.Find(name);
      return value && holds(*value);
    };
    candidates_.push_back({{std::move(text), is_of}, std::move(fits), kind == kContrived});
  };
  const auto add_numeric = [&](Kind kind, std::string text, const auto& holds) {
    add(kind, std::move(text), [holds](const FeatureValue& value) {
      const int64_t* number = std::get_if<int64_t>(&value);
      return number && holds(*number);
    });
  };
  const bool numeric = std::ranges::all_of(
      by_value, [](const auto& entry) { return std::holds_alternative<int64_t>(entry.first); });
  // Each block size may have a kernel of its own, however many there are.
  const bool only_ranges =
      numeric && by_value.size() > kMostValues && name != feature::kBlockSize.name;
  for (const auto& [value, members] : by_value) {
    if (only_ranges && std::get<int64_t>(value) > 1) continue;
    add(kPlain, Format("{}={}", name, TextOf(value)),
        [value](const FeatureValue& other) { return other == value; });
  }
  if (!numeric || by_value.size() <= kFewValues) {
    for (const auto& [value, members] : by_value) {
      add(kContrived, Format("{} not {}", name, TextOf(value)),
          [value](const FeatureValue& other) { return other != value; });
    }
    return;
  }
  add_numeric(kPlain, Format("{} odd", name), [](int64_t x) { return x % 2 != 0; });
  add_numeric(kPlain, Format("{} even", name), [](int64_t x) { return x % 2 == 0; });
  // The powers fall, so that ">=512" comes before ">256".
  for (int64_t power = int64_t{1} << 32; power >= 1; power /= 2) {
    add_numeric(kPlain, Format("{}>={}", name, power), [=](int64_t x) { return x >= power; });
    add_numeric(kPlain, Format("{}>{}", name, power), [=](int64_t x) { return x > power; });
    add_numeric(kPlain, Format("{}<={}", name, power), [=](int64_t x) { return x <= power; });
    if (power < kLeastTile || power > kLargestTile) continue;
    add_numeric(kContrived, Format("{} a multiple of {}", name, power),
                [=](int64_t x) { return x % power == 0; });
    add_numeric(kContrived, Format("{} no multiple of {}", name, power),
                [=](int64_t x) { return x % power != 0; });
  }
}

Description Traits::Common(const CaseSet& group, const CaseSet& others,
                           const Options& options) const {
  std::vector<const Candidate*> shared;
  for (const Candidate& candidate : candidates_) {
    if (candidate.contrived && options.failing) continue;
    if (candidate.fits.CountShared(group) == group.size()) shared.push_back(&candidate);
  }
  CaseSet given = everything_;
  for (const Trait& trait : options.given) given = given & Having(trait);
  std::vector<const Candidate*> chosen;
  const auto fits_without = [&](const Candidate* left_out) {
    CaseSet fits = given;
    for (const Candidate* trait : chosen) fits = trait == left_out ? fits : fits & trait->fits;
    return fits;
  };
  while (chosen.size() < kMostTraits && !shared.empty()) {
    const CaseSet left = fits_without(nullptr) & others;
    if (options.failing &&
        fits_without(nullptr).CountShared(*options.failing) >= kFailuresPerPass * left.size()) {
      break;
    }
    const auto rules_out = [&](const Candidate* trait) -> size_t {
      const size_t count = left.size() - trait->fits.CountShared(left);
      if (count < kLeastShareRuledOut * left.size()) return 0;
      return !trait->contrived || IsSignificant(group.size(), left.size(), count) ? count : 0;
    };
    const size_t most = rules_out(std::ranges::max(shared, {}, rules_out));
    if (most == 0) break;
    const auto best = std::ranges::find_if(
        shared, [&](const Candidate* t) { return rules_out(t) >= kNearlyAsGood * most; });
    if (options.accepts && !options.accepts((*best)->trait)) {
      shared.erase(best);
      continue;
    }
    chosen.push_back(*best);
    for (size_t i = chosen.size() - 1; i-- > 0;) {
      if ((fits_without(chosen[i]) & others) == (fits_without(nullptr) & others)) {
        chosen.erase(chosen.begin() + i);
      }
    }
  }
  std::ranges::sort(chosen);
  Description description = {options.given, fits_without(nullptr)};
  for (const Candidate* candidate : chosen) description.traits.push_back(candidate->trait);
  return description;
}

// This is a beam search for the traits with the most failures net of passes, at a price for each
// trait.
CaseSet Traits::Cluster(const CaseSet& failing, const CaseSet& passing) const {
  constexpr size_t kBeam = 6;
  const auto score = [](double failures, double passes, size_t traits) {
    const double purity = failures / std::max(1.0, failures + passes);
    return failures * purity * purity * (1 - kPriceOfATrait * static_cast<double>(traits));
  };
  CaseSet best = everything_;
  double best_score = score(failing.size(), passing.size(), 0);
  std::vector<CaseSet> beam = {best};
  for (size_t length = 1; length <= kMostTraits; ++length) {
    std::multimap<double, std::pair<const CaseSet*, const Candidate*>, std::greater<>> ranked;
    for (const CaseSet& base : beam) {
      const CaseSet failures = base & failing;
      const CaseSet passes = base & passing;
      for (const Candidate& trait : candidates_) {
        const size_t kept = trait.fits.CountShared(failures);
        const size_t kept_passes = trait.fits.CountShared(passes);
        if (trait.contrived && !IsSignificant(kept, passes.size(), passes.size() - kept_passes))
          continue;
        const double value = score(kept, kept_passes, length);
        if (!ranked.contains(value)) ranked.emplace(value, std::pair(&base, &trait));
      }
    }
    std::vector<CaseSet> next;
    for (const auto& [value, step] : ranked) {
      if (next.size() == kBeam) break;
      next.push_back(*step.first & step.second->fits);
      if (value > best_score) {
        best = next.back();
        best_score = value;
      }
    }
    beam = std::move(next);
  }
  return best;
}

std::vector<CaseSet> Traits::Clusters(CaseSet failing, const CaseSet& passing) const {
  std::vector<CaseSet> clusters;
  while (failing.size() > 0) {
    CaseSet cluster = Cluster(failing, passing) & failing;
    if (cluster.size() == 0 || clusters.size() + 1 == kMostClusters) cluster = failing;
    failing = failing - cluster;
    clusters.push_back(std::move(cluster));
  }
  return clusters;
}

}  // namespace nbits::conformance
