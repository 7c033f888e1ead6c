// A plan lists the cases of a generated suite, group by group, before any is made.
//
// A released case keeps its id, its bytes and its group. Two rules see to that:
//
// - A group crosses some settings in full, and draws the others from a generator that is seeded by
//   the group's name and the values of the crossed settings. So no group depends on another.
// - A case that two groups have belongs to the group that was released first.
//
// New cases therefore go into new groups. The digests in testdata/ notice any other change.

#ifndef NBITS_CONFORMANCE_GENERATE_PLAN_H_
#define NBITS_CONFORMANCE_GENERATE_PLAN_H_

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/generate/changes.h"
#include "conformance/generate/recipe.h"

namespace nbits::conformance {

// These are the suites that are generated. `golden` is a stored selection from `full`, and
// `golden-extended` one from `extended`, which alone has the onnxruntime dialect.
enum class SuiteName { kFull, kLayers, kGraphs, kLarge, kExtended };
inline constexpr std::string_view kSuiteNames[] = {"full", "layers", "graphs", "large", "extended"};

// These are the releases 0.1.0 and 0.2.0, and the one that is being worked on.
enum class Release { k010, k020, kNext };

// A refusal is a malformed or outside case. It is a valid case, its twin, with one thing changed.
struct Refusal {
  std::string id;
  CaseClass kind;
  Rule rule;
  std::string_view purpose;
  changes::Change change;
};

struct PlannedCase {
  Release release;
  std::string group;
  Recipe recipe;
  std::optional<Refusal> refusal;  // If this is set, the recipe is that of the twin.
};

struct Plan {
  // The groups that are added from now on first appeared in this release.
  Release release = Release::kNext;
  std::vector<PlannedCase> cases;

  void Add(const std::string& group, const Recipe& recipe) {
    cases.push_back({release, group, recipe});
  }
};

// This is a cross product of an operator's recipes, which grows by one setting at a time:
//
//   Cross<R>().By(&R::bias, {false, true}).By(&Format::bits, {2, 4}).Into(plan, "group");
template <class R>
struct Cross {
  std::vector<R> recipes = {R{}};

  template <class T, class Apply>
  Cross By(const std::vector<T>& values, const Apply& apply) const {
    Cross product = {{}};
    for (const R& recipe : recipes) {
      for (const T& value : values) apply(product.recipes.emplace_back(recipe), value);
    }
    return product;
  }
  template <class T>
  Cross By(T R::* member, const std::vector<std::type_identity_t<T>>& values) const {
    return By(values, [=](R& r, const T& value) { r.*member = value; });
  }
  template <class T>
  Cross By(T decltype(R::format)::* member,
           const std::vector<std::type_identity_t<T>>& values) const {
    return By(values, [=](R& r, const T& value) { r.format.*member = value; });
  }

  // `complete` draws the settings that were not crossed.
  void Into(Plan& plan, const std::string& group,
            const std::function<void(R&, Random&)>& complete = {}) const {
    for (R recipe : recipes) {
      Random random(group + recipe.Id());
      if (complete) complete(recipe, random);
      plan.Add(group, recipe);
    }
  }
};

// Returns the integers or enumerators from `first` to `last`.
template <class T>
std::vector<T> Range(T first, T last) {
  std::vector<T> values;
  for (auto i = static_cast<int>(first); i <= static_cast<int>(last); ++i) {
    values.push_back(static_cast<T>(i));
  }
  return values;
}

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_PLAN_H_
