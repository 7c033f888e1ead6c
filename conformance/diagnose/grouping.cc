// The strongest sign of a common cause comes first: a mutant's outputs, then an equality, and last
// mere traits.

#include "conformance/diagnose/grouping.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "conformance/diagnose/mutant_search.h"
#include "conformance/diagnose/place.h"
#include "conformance/diagnose/precision.h"
#include "conformance/operators/families.h"

namespace nbits::conformance {
namespace {

// So many of the cases that match no mutant are examined, and so many more of each group.
constexpr size_t kFirstSample = 1500;
constexpr size_t kGroupSample = 40;
// An equality founds a group if so many cases each show it beyond chance.
constexpr size_t kLeastFounders = 3;
// With fewer cases than this, it may be chance that all have one bit width or one level.
constexpr size_t kLeastCasesToNameAKernel = 8;
// Two groups are one fault if joining them lets in no more passing cases than this share of their
// size.
constexpr double kMostPassesLetIn = 1.0 / 3;

class Grouper {
 public:
  explicit Grouper(Casebook& book)
      : book_(book),
        left_(book.Where([](const CaseResult& r) { return r.verdict == Verdict::kWrong; })) {}

  std::vector<Group> Run() {
    groups_ = GroupByMutant(book_, left_);
    for (const Group& group : groups_) left_ = left_ - group.cases;
    book_.ExamineSome(left_, kFirstSample);
    for (Group& group : groups_) {
      book_.ExamineSome(group.cases, kGroupSample);
      Absorb(group);
    }
    GroupByEquality();
    if (!NameLostPrecision(book_, left_).empty()) {
      Add({left_});
    } else {
      for (const CaseSet& cluster : book_.traits().Clusters(left_, book_.passing())) Add({cluster});
    }
    std::ranges::stable_sort(groups_, std::greater(),
                             [](const Group& group) { return group.cases.size(); });
    return std::move(groups_);
  }

 private:
  // Returns the cases that may run on the same kernels as some of `core`. The type does not count,
  // since a fault in shared code often matches its mutant in only one type.
  CaseSet OnTheKernelsOf(const CaseSet& core) const {
    CaseSet cases = book_.Where([](const CaseResult&) { return true; });
    for (const Domain& domain : KnownFeatures()) {
      const Feature& feature = *domain.feature;
      if (feature.role != Role::kKernel || feature.name == feature::kType.name) continue;
      if (core.size() < kLeastCasesToNameAKernel && feature.name != feature::kOperator.name)
        continue;
      const auto value_in = [&](const Features& features) {
        const FeatureValue* value = features.Find(feature.name);
        return value ? *value : FeatureValue("");
      };
      std::set<FeatureValue> values;
      for (const size_t i : core.Members()) values.insert(value_in(book_.features(i)));
      cases = cases & book_.Where([&](const CaseResult& r) {
        return values.contains(value_in(r.entry.info.features));
      });
    }
    return cases;
  }

  // Returns the cases that have the plain traits of `core`, and run on its kernels.
  CaseSet Alike(const CaseSet& core) const {
    const CaseSet failing = core | left_;
    return book_.traits().Common(core, book_.passing(), {.failing = &failing}).fits &
           OnTheKernelsOf(core);
  }

  // A fault that reads stray memory gives outputs that nothing can match. So unmatched failures
  // with the group's traits join it, if they are fewer than the matches or if failures with those
  // traits outnumber passes two to one.
  void Absorb(Group& group) {
    const CaseSet alike = Alike(group.core);
    const CaseSet unmatched = left_ & alike;
    if (unmatched.size() <= group.core.size() ||
        unmatched.size() >= 2 * alike.CountShared(book_.passing())) {
      group.cases = group.cases | unmatched;
      left_ = left_ - unmatched;
    }
  }

  void GroupByEquality() {
    struct Holders {
      CaseSet all;
      CaseSet founders;  // Each of these shows the equality beyond chance.
    };
    std::map<std::string_view, Holders> holders;
    for (const size_t i : left_.Members()) {
      const Examination* examination = book_.Examined(i);
      if (!examination ||
          std::ranges::any_of(examination->equalities, IsVague, &Equality::phrase)) {
        continue;
      }
      for (const Equality& equality : examination->equalities) {
        Holders& of_phrase =
            holders.try_emplace(equality.phrase, book_.None(), book_.None()).first->second;
        of_phrase.all.Add(i);
        if (equality.evidence >= kLeastEvidence) of_phrase.founders.Add(i);
      }
    }
    std::vector<Group> founded;
    while (!holders.empty()) {
      const auto next = std::ranges::max_element(
          holders, {}, [&](const auto& entry) { return entry.second.founders.CountShared(left_); });
      const CaseSet founders = next->second.founders & left_;
      const CaseSet all = next->second.all;
      holders.erase(next);
      if (founders.size() < kLeastFounders) break;
      // If most similar failures lack the equality, it is a special case of some other fault.
      const CaseSet alike = Alike(founders) & left_;
      const CaseSet cases = all & alike;
      if (2 * cases.size() < book_.Telling(alike).size()) continue;
      founded.push_back({cases});
      left_ = left_ - cases;
    }
    for (Group& group : founded) {
      Absorb(group);
      Add(std::move(group));
    }
  }

  // Adds the group, as part of an earlier one if they are one fault.
  void Add(Group group) {
    book_.ExamineSome(group.cases, kGroupSample);
    const auto same = std::ranges::find_if(
        groups_, [&](const Group& earlier) { return AreOneFault(earlier, group); });
    if (same == groups_.end()) {
      groups_.push_back(std::move(group));
    } else {
      same->cases = same->cases | group.cases;
    }
  }

  bool AreOneFault(const Group& earlier, const Group& later) const {
    const std::vector<const Examination*> first = book_.Telling(earlier.cases);
    const std::vector<const Examination*> second = book_.Telling(later.cases);
    const auto phrase_of = [](const std::vector<const Examination*>& examinations) {
      return PrevailingEquality(examinations).value_or(CommonEquality()).phrase;
    };
    const auto is_exact = [](const std::string& phrase) {
      return !phrase.empty() && !IsVague(phrase);
    };
    const std::string a = phrase_of(first);
    const std::string b = phrase_of(second);
    if (is_exact(a) && a == b) return true;
    if (is_exact(b) && (earlier.mutant || !a.empty())) return false;
    if (a == b && AreConfinedAlike(first, second)) return true;
    const bool has_cause = earlier.mutant || is_exact(a);
    if (has_cause &&
        2 * later.cases.CountShared(OnTheKernelsOf(earlier.core)) < later.cases.size()) {
      return false;
    }
    // Part of a fault's cases may share a trait by chance. Two groups are one fault if together
    // they differ from what passes nearly as well as apart.
    const CaseSet both = earlier.cases | later.cases;
    return PassingAlike(both) <=
           PassingAlike(earlier.cases) + PassingAlike(later.cases) + kMostPassesLetIn * both.size();
  }

  size_t PassingAlike(const CaseSet& cases) const {
    return book_.traits().Common(cases, book_.passing()).fits.CountShared(book_.passing());
  }

  Casebook& book_;
  CaseSet left_;  // These wrong cases are in no group yet.
  std::vector<Group> groups_;
};

}  // namespace

std::vector<Group> GroupWrongCases(Casebook& book) { return Grouper(book).Run(); }

}  // namespace nbits::conformance
