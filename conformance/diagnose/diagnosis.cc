#include "conformance/diagnose/diagnosis.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "base/interrupt.h"
#include "conformance/diagnose/traits.h"
#include "conformance/mutants/mutant.h"
#include "reference/floating.h"

namespace nbits::conformance {
namespace {

// How many failures of a cluster every mutant is tried on.
constexpr size_t kSeeds = 8;
// Further causes of one verdict are lumped together.
constexpr size_t kMostClusters = 8;
// How many cases of a group are tested for lower precision.
constexpr size_t kSample = 100;
constexpr size_t kHeavySample = 2;
constexpr double kMostProducts = 4e6;

// Up to `count` members, evenly spread.
std::vector<size_t> Sample(const std::vector<size_t>& members, size_t count) {
  std::vector<size_t> sample(std::min(count, members.size()));
  for (size_t i = 0; i < sample.size(); ++i)
    sample[i] = members[i * members.size() / sample.size()];
  return sample;
}

bool Agrees(const std::vector<std::vector<Tensor>>& outputs, const Case& c) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (Compare(outputs[i], c.data_sets[i].expected)) return false;
  }
  return !outputs.empty();
}

// Beyond a narrow type's range, its tolerances exceed the values, and anything would agree with
// them.
bool Telling(const Case& c) {
  for (const DataSet& data : c.data_sets) {
    for (const auto& [output, tolerance] : data.expected) {
      for (int64_t i = 0; tolerance && i < tolerance->size(); ++i) {
        const double value = reference::LoadFloat(output.tensor.type, output.tensor.bytes, i);
        if (2 * LoadElement<double>(tolerance->bytes, i) < std::abs(value)) return true;
      }
    }
  }
  return false;
}

// Makes `output` the expected value. Its tolerance grows by two roundings of the new value.
void Retarget(Expectation& expectation, const Tensor& output) {
  if (expectation.tolerance && output.dims == expectation.tolerance->dims) {
    std::vector<double> tolerance =
        reference::LoadFloats(ElementType::kDouble, expectation.tolerance->bytes);
    const double ulp = 4 * reference::FloatFormat::Of(output.type).unit_roundoff();
    for (size_t i = 0; i < tolerance.size(); ++i) {
      const double value = reference::LoadFloat(output.type, output.bytes, i);
      if (std::isfinite(value)) tolerance[i] += ulp * std::abs(value);
    }
    expectation.tolerance = Tensor::Of(ElementType::kDouble, output.dims, std::move(tolerance));
  } else {
    expectation.tolerance.reset();
  }
  expectation.output.tensor = output;
}

// Whether the runtime's outputs would have been right, had the mutant been the reference.
bool BehavesLike(model::Mutant& mutant, const CaseResult& result, Case c) {
  // Stray memory gives NaN as readily as any mutant does.
  const bool is_nan = result.mismatch->element && std::isnan(result.mismatch->element->got);
  if (is_nan && !mutant.mistake.contains("NaN")) return false;
  if (!mutant.needs_large.empty() || c.model.graph.nodes.empty() ||
      c.model.graph.nodes[0].op_type != mutant.op) {
    return false;
  }
  const auto outcomes = mutant.kernel.Run(c);
  if (!outcomes || outcomes->size() != c.data_sets.size() ||
      outcomes->back().kind != Outcome::Kind::kRan) {
    return false;
  }
  bool mutant_is_wrong = false;
  for (size_t i = 0; i < outcomes->size(); ++i) {
    const std::vector<Tensor>& outputs = (*outcomes)[i].outputs;
    std::vector<Expectation>& expected = c.data_sets[i].expected;
    if (outputs.size() != expected.size()) return false;
    mutant_is_wrong = mutant_is_wrong || Compare(outputs, expected);
    for (size_t j = 0; j < outputs.size(); ++j) Retarget(expected[j], outputs[j]);
  }
  return mutant_is_wrong && Agrees(result.outputs, c);
}

// The end of a message, where runtimes put the cause, without the paths and numbers that vary.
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
  // Of wrong cases.
  struct Group {
    CaseSet cases;
    model::Mutant* mutant = nullptr;
    size_t matches = 0;  // How many of them have that mutant's outputs.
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

  // Whether a case is too large to run on every mutant, as a real model's node is.
  bool Heavy(size_t i) const {
    const Parameters& parameters = results_[i].entry.info.parameters;
    const double K =
        parameters.contains("K") ? std::strtod(parameters.at("K").c_str(), nullptr) : 1;
    return K * static_cast<double>(results_[i].elements.all) > kMostProducts;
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

  // Of the mutants that explain one failure, the one that explains the most of the others.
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

  // Between 0 and 1: how seldom the mutant fails cases that the runtime passed on the same path.
  double Plausibility(model::Mutant& mutant, size_t seed) const {
    const Parameters& failed = results_[seed].entry.info.parameters;
    const CaseSet alike =
        passing_ & Where([&](const CaseResult& r) {
          return std::ranges::all_of(std::array{"op", "type", "bits", "level"},
                                     [&](const char* name) {
                                       const Parameters& p = r.entry.info.parameters;
                                       return !failed.contains(name) ||
                                              (p.contains(name) && p.at(name) == failed.at(name));
                                     }) &&
                 r.elements.all <= 1024;
        });
    double contradictions = 0;
    for (const size_t i : Sample(alike.Members(), 20)) {
      const auto judged =
          results_[i].entry.make().and_then([&](const Case& c) { return Judge(c, mutant.kernel); });
      contradictions += judged && judged->verdict != Verdict::kPass;
    }
    return 1 / (2 + contradictions);
  }

  // Names the loss of precision that would excuse the most of the group, and nine in ten at least.
  std::string Precision(const CaseSet& group) const {
    using enum ElementType;
    const std::pair<const char*, std::function<Liberties(ElementType)>> excuses[] = {
        {"would pass under --profile relaxed", Liberties::Relaxed},
        {"are consistent with computing in FLOAT16",
         [](ElementType) { return Liberties{.narrow = kFloat16}; }},
        {"are consistent with computing in BFLOAT16",
         [](ElementType) { return Liberties{.narrow = kBfloat16}; }},
        {"are consistent with quantizing the activations to INT8",
         [](ElementType) { return Liberties{.quantizes_always = true, .quantizes_rows = true}; }},
    };
    std::vector<std::pair<size_t, Case>> sample;
    size_t heavy = 0;
    for (const size_t i : Sample(group.Members(), kSample)) {
      if (Heavy(i) && ++heavy > kHeavySample) continue;
      if (std::optional<Case> c = Remake(i)) sample.emplace_back(i, *std::move(c));
    }
    std::string best;
    size_t most = 0;
    for (const auto& [words, liberties] : excuses) {
      size_t excused = 0;
      bool telling = false;
      for (auto& [i, c] : sample) {
        if (!Loosen(c, liberties) || !Agrees(results_[i].outputs, c)) continue;
        ++excused;
        telling = telling || Telling(c);
      }
      if (!telling || excused <= most || excused * 10 < sample.size() * 9) continue;
      most = excused;
      best = Format("lower precision: {} of {} tried {}", excused, sample.size(), words);
    }
    return best;
  }

  // The mutant that explains the most of `left`, judging by a few seeds from each cluster. A seed
  // that finds nothing goes into `vain`.
  std::pair<model::Mutant*, CaseSet> NextMutant(const CaseSet& left, CaseSet& vain) {
    for (const CaseSet& cluster : Clusters(left)) {
      if (cluster.CountShared(vain) >= kSeeds) continue;
      for (const size_t seed : Sample((cluster - vain).Members(), kSeeds)) {
        model::Mutant* mutant = BestMutant(seed, cluster);
        // A few of many failures will match some mutant by chance.
        if (mutant && Matching(*mutant, Sample(cluster.Members(), kSample)).size() * 12 >=
                          std::min(cluster.size(), kSample)) {
          const CaseSet group = Matching(*mutant, left.Members());
          if (group.size() >= std::min<size_t>(3, left.size())) return {mutant, group};
        }
        vain.Add(seed);
      }
    }
    return {nullptr, left};
  }

  void ExplainWrong() {
    CaseSet left = Where([](const CaseResult& r) { return r.verdict == Verdict::kWrong; });
    CaseSet vain(results_.size());
    std::vector<Group> groups;
    for (auto next = NextMutant(left, vain); next.first; next = NextMutant(left, vain)) {
      groups.push_back({next.second, next.first, next.second.size()});
      left = left - next.second;
    }
    for (Group& group : groups) {
      // Others with the same traits are the same fault, where it reads memory that we cannot know.
      const CaseSet failing = group.cases | left;
      const CaseSet alike = traits_.Common(group.cases, passing_, &failing).fits;
      const CaseSet strays = left & alike;
      if (strays.size() <= group.matches || strays.size() >= 2 * alike.CountShared(passing_)) {
        group.cases = group.cases | strays;
        left = left - strays;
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
      if (PassingAlike(both) > PassingAlike(group.cases) + PassingAlike(cluster) + both.size() / 3)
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
  CaseSet passing_;  // The cases whose output is right, and not empty.
  std::vector<model::Mutant> mutants_ = model::Mutants();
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
