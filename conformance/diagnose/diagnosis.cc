#include "conformance/diagnose/diagnosis.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "base/interrupt.h"
#include "conformance/diagnose/resemblance.h"
#include "conformance/diagnose/traits.h"
#include "conformance/generate/model_runtime.h"
#include "conformance/operators/families.h"

namespace nbits::conformance {
namespace {

// A cluster is a set of failures that a few traits tell from the passes. A seed is one of its
// failures, on which every mutant is tried. A cluster gets at most so many seeds.
constexpr size_t kSeeds = 8;
// Further clusters of one verdict are lumped together.
constexpr size_t kMostClusters = 8;
// A mutant or a loss of precision is tried on at most so many cases of a group.
constexpr size_t kSample = 100;
// A case of more multiplications than this is heavy: no mutant is tried on it, and only one case of
// a group is tested for lower precision.
constexpr double kMostProducts = 4e6;

// A few of many failures match some mutant by chance. So a mutant is named only if it matches this
// share of a cluster's sample, and so many failures in all.
constexpr double kLeastMatchingShare = 1.0 / 12;
constexpr size_t kLeastMatches = 3;
// A loss of precision is named only if it excuses this share of a group's sample.
constexpr double kLeastExcusedShare = 0.9;
// Where mutants tie, each is run on so many small cases that the runtime passed.
constexpr size_t kPassingSample = 20;
constexpr int64_t kSmallOutput = 1024;
// Two groups are one fault if joining them lets in no more passing cases than this share of their
// size.
constexpr double kMostPassesLetIn = 1.0 / 3;

// Returns up to `count` members, evenly spread.
std::vector<size_t> Sample(const std::vector<size_t>& members, size_t count) {
  std::vector<size_t> sample(std::min(count, members.size()));
  for (size_t i = 0; i < sample.size(); ++i)
    sample[i] = members[i * members.size() / sample.size()];
  return sample;
}

// Returns the end of a message, where runtimes put the cause, without the paths and numbers that
// vary.
std::string Gist(const std::string& text) {
  std::string gist;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of(" \n", start), text.size());
    const std::string_view word = std::string_view(text).substr(start, end - start);
    const bool varies =
        std::ranges::any_of(word, [](unsigned char c) { return std::isdigit(c) || c == '/'; });
    if (!varies) gist += word;
  }
  constexpr size_t kLength = 48;
  return gist.substr(gist.size() - std::min(gist.size(), kLength));
}

class Diagnostician {
 public:
  explicit Diagnostician(const Report& report)
      : results_(report.results), traits_(Infos(report)), passing_(Where([](const CaseResult& r) {
          return r.verdict == Verdict::kPass && !r.refused && r.elements.all > 0;
        })) {}

  std::vector<Finding> Run() {
    ExplainWrong();
    for (const Verdict verdict :
         {Verdict::kAccepted, Verdict::kCrashed, Verdict::kTimeout, Verdict::kUnsupported}) {
      const size_t first = findings_.size();
      ExplainByMessage(verdict);
      std::ranges::stable_sort(std::span(findings_).subspan(first), std::greater(),
                               [](const Finding& f) { return f.cases.size(); });
    }
    return std::move(findings_);
  }

 private:
  // A group holds the wrong cases that seem to have one cause.
  struct Group {
    CaseSet cases;
    model::Mutant* mutant = nullptr;
    size_t matches = 0;  // So many of them have that mutant's outputs.
  };

  static std::vector<const CaseInfo*> Infos(const Report& report) {
    std::vector<const CaseInfo*> infos;
    infos.reserve(report.results.size());
    for (const CaseResult& result : report.results) infos.push_back(&result.entry.info);
    return infos;
  }

  CaseSet Where(const std::function<bool(const CaseResult&)>& holds) const {
    CaseSet set(results_.size());
    for (size_t i = 0; i < results_.size(); ++i) {
      if (holds(results_[i])) set.Add(i);
    }
    return set;
  }

  Finding& Add(const CaseSet& group, std::string cause) {
    std::vector<size_t> cases = group.Members();
    std::ranges::stable_sort(cases, {}, [&](size_t i) {
      // A short id means few unusual features. Among ids of about one length, small cases come
      // first.
      const size_t id_length = results_[i].entry.info.id.size();
      return std::pair(id_length / 8, results_[i].elements.all);
    });
    Finding finding = {results_[cases[0]].verdict, cases, std::move(cause)};
    if (results_[cases[0]].entry.info.kind == CaseClass::kValid && cases.size() > 1) {
      const Description common = traits_.Common(group, passing_);
      finding.traits = common.traits;
      finding.passing_alike = common.fits.CountShared(passing_);
    }
    return findings_.emplace_back(std::move(finding));
  }

  bool Heavy(size_t i) const {
    const CaseInfo& info = results_[i].entry.info;
    const Family* family = FindFamily(info.op());
    const int64_t depth =
        family && family->depth ? info.features.Get(*family->depth).value_or(1) : 1;
    return static_cast<double>(depth) * static_cast<double>(results_[i].elements.all) >
           kMostProducts;
  }

  std::optional<Case> Remake(size_t i) const {
    if (results_[i].outputs.empty() || !CheckInterrupt()) return std::nullopt;
    Result<Case> c = results_[i].entry.make();
    return c ? std::optional(*std::move(c)) : std::nullopt;
  }

  CaseSet Matching(model::Mutant& mutant, const std::vector<size_t>& candidates) const {
    CaseSet matching(results_.size());
    for (const size_t i : candidates) {
      const std::optional<Case> c = Heavy(i) ? std::nullopt : Remake(i);
      if (c && BehavesLike(mutant, results_[i], *c)) matching.Add(i);
    }
    return matching;
  }

  // Of the mutants that explain one failure, returns the one that explains the most of the others.
  model::Mutant* BestMutant(size_t seed, const CaseSet& left) {
    const std::optional<Case> c = Heavy(seed) ? std::nullopt : Remake(seed);
    model::Mutant* best = nullptr;
    double best_score = -1;
    for (model::Mutant& mutant : mutants_) {
      if (!c || !BehavesLike(mutant, results_[seed], *c)) continue;
      const CaseSet matching = Matching(mutant, Sample(left.Members(), kSample));
      const double score = static_cast<double>(matching.size()) + Plausibility(mutant, seed);
      if (score > best_score) std::tie(best, best_score) = std::pair(&mutant, score);
    }
    return best;
  }

  // Returns a number between 0 and 1, which is higher the fewer cases the mutant fails that the
  // runtime passed with the same kernel as the seed's.
  double Plausibility(const model::Mutant& mutant, size_t seed) const {
    const Features& failed = results_[seed].entry.info.features;
    CaseSet alike =
        passing_ & Where([](const CaseResult& r) { return r.elements.all <= kSmallOutput; });
    for (const Domain& domain : FindFamily(mutant.op)->features) {
      const FeatureValue* value = failed.Find(domain.feature->name);
      if (!value || domain.feature->role != Role::kKernel) continue;
      alike = alike & Where([&](const CaseResult& r) {
                const FeatureValue* other = r.entry.info.features.Find(domain.feature->name);
                return other && *other == *value;
              });
    }
    model::ModelRuntime runtime(mutant);
    double contradictions = 0;
    for (const size_t i : Sample(alike.Members(), kPassingSample)) {
      const auto judged =
          results_[i].entry.make().and_then([&](const Case& c) { return Judge(c, runtime); });
      contradictions += judged && judged->verdict != Verdict::kPass;
    }
    return 1 / (2 + contradictions);
  }

  // Names the loss of precision that excuses the most of the group, if any excuses nearly all.
  std::string Precision(const CaseSet& group) {
    std::vector<size_t> members = group.Members();
    std::erase_if(members, [&](size_t i) { return results_[i].outputs.empty(); });
    std::vector<PrecisionVerdict> sample;
    bool has_heavy = false;
    for (const size_t i : Sample(members, kSample)) {
      if (Heavy(i) && std::exchange(has_heavy, true)) continue;
      if (!precision_.contains(i)) {
        std::optional<Case> c = Remake(i);
        if (!c) continue;
        precision_[i] = JudgePrecision(results_[i], *std::move(c));
      }
      sample.push_back(precision_[i]);
    }
    std::string best;
    size_t most = 0;
    for (size_t loss = 0; loss < std::size(kPrecisionLosses); ++loss) {
      size_t excused = 0;
      bool evidence = false;
      for (const PrecisionVerdict& verdict : sample) {
        excused += verdict.excuses[loss];
        evidence = evidence || verdict.evidence[loss];
      }
      if (!evidence || excused <= most || excused < kLeastExcusedShare * sample.size()) continue;
      most = excused;
      best = Format("lower precision: {} of {} tried {}", excused, sample.size(),
                    kPrecisionLosses[loss]);
    }
    return best;
  }

  // Returns the mutant that explains the most of `left`, judging by a few seeds from each cluster.
  // A seed that finds nothing goes into `fruitless_seeds`.
  std::pair<model::Mutant*, CaseSet> NextMutant(const CaseSet& left, CaseSet& fruitless_seeds) {
    for (const CaseSet& cluster : Clusters(left)) {
      if (cluster.CountShared(fruitless_seeds) >= kSeeds) continue;
      for (const size_t seed : Sample((cluster - fruitless_seeds).Members(), kSeeds)) {
        model::Mutant* mutant = BestMutant(seed, cluster);
        if (mutant && Matching(*mutant, Sample(cluster.Members(), kSample)).size() >=
                          kLeastMatchingShare * std::min(cluster.size(), kSample)) {
          const CaseSet group = Matching(*mutant, left.Members());
          if (group.size() >= std::min(kLeastMatches, left.size())) return {mutant, group};
        }
        fruitless_seeds.Add(seed);
      }
    }
    return {nullptr, left};
  }

  void ExplainWrong() {
    CaseSet left = Where([](const CaseResult& r) { return r.verdict == Verdict::kWrong; });
    CaseSet fruitless_seeds(results_.size());
    std::vector<Group> groups;
    for (auto next = NextMutant(left, fruitless_seeds); next.first;
         next = NextMutant(left, fruitless_seeds)) {
      groups.push_back({next.second, next.first, next.second.size()});
      left = left - next.second;
    }
    for (Group& group : groups) {
      // A fault that reads stray memory gives outputs that no mutant can match. So unmatched
      // failures with the group's traits join it, if they are fewer than the matches or if failures
      // with those traits outnumber passes two to one.
      const CaseSet failing = group.cases | left;
      const CaseSet alike = traits_.Common(group.cases, passing_, &failing).fits;
      const CaseSet unmatched = left & alike;
      if (unmatched.size() <= group.matches ||
          unmatched.size() >= 2 * alike.CountShared(passing_)) {
        group.cases = group.cases | unmatched;
        left = left - unmatched;
      }
    }
    if (!Precision(left).empty()) {
      groups.push_back({left});
    } else {
      for (const CaseSet& cluster : Clusters(left)) Place(cluster, groups);
    }
    for (const auto& [cases, mutant, matches] : groups) {
      std::vector<std::string> causes;
      if (mutant) {
        causes.push_back(Format("the outputs{} match a kernel that {}",
                                matches == cases.size() ? "" : Format(" of {}", matches),
                                mutant->mistake));
      }
      if (std::string precision = Precision(cases); !precision.empty())
        causes.push_back(std::move(precision));
      Add(cases, Join(causes, "; ")).mutant = mutant ? mutant->name : "";
    }
    std::ranges::stable_sort(findings_, std::greater(),
                             [](const Finding& f) { return f.cases.size(); });
  }

  std::vector<CaseSet> Clusters(CaseSet left) const {
    std::vector<CaseSet> groups;
    while (left.size() > 0) {
      CaseSet group = traits_.Cluster(left, passing_).fits & left;
      if (group.size() == 0 || groups.size() + 1 == kMostClusters) group = left;
      left = left - group;
      groups.push_back(std::move(group));
    }
    return groups;
  }

  size_t PassingAlike(const CaseSet& group) const {
    return traits_.Common(group, passing_).fits.CountShared(passing_);
  }

  // Part of a fault's cases may share a trait by chance. Two groups are one fault if together they
  // differ from what passes nearly as well as apart.
  void Place(const CaseSet& cluster, std::vector<Group>& groups) const {
    for (Group& group : groups) {
      const CaseSet both = group.cases | cluster;
      if (PassingAlike(both) >
          PassingAlike(group.cases) + PassingAlike(cluster) + kMostPassesLetIn * both.size())
        continue;
      group.cases = both;
      return;
    }
    groups.push_back({cluster});
  }

  void ExplainByMessage(Verdict verdict) {
    const bool by_rule = verdict == Verdict::kAccepted;
    std::map<std::pair<bool, std::string>, CaseSet> groups;
    for (size_t i = 0; i < results_.size(); ++i) {
      if (results_[i].verdict != verdict) continue;
      const CaseInfo& info = results_[i].entry.info;
      const std::pair key(info.kind == CaseClass::kValid,
                          by_rule ? info.rule
                          : results_[i].refused && info.kind != CaseClass::kValid
                              ? ""
                              : Gist(results_[i].message));
      groups.try_emplace(key, results_.size()).first->second.Add(i);
    }
    for (const auto& [key, group] : groups) {
      Add(group, by_rule ? "it does not enforce the rule " + key.second : "");
    }
  }

  const std::vector<CaseResult>& results_;
  Traits traits_;
  CaseSet passing_;  // These are the cases whose output is right, and not empty.
  std::vector<model::Mutant> mutants_ = model::Mutants();
  std::map<size_t, PrecisionVerdict> precision_;  // This remembers the cases that were tested.
  std::vector<Finding> findings_;
};

}  // namespace

std::string Finding::Commonality() const {
  if (traits.empty()) return "";
  return Format("all {} have {}; {}", cases.size(), Join(traits, ", "),
                passing_alike == 0   ? "no passing case does"
                : passing_alike == 1 ? "so does 1 passing case"
                                     : Format("so do {} passing cases", passing_alike));
}

std::vector<Finding> Diagnose(const Report& report) {
  if (report.Count(Verdict::kPass) == report.results.size()) return {};
  return Diagnostician(report).Run();
}

}  // namespace nbits::conformance
