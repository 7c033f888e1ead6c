// A recipe is the few settings from which a valid case is made. The suites, the property tests and
// `nbits hunt` all make their cases from recipes.
//
// Each operator has a plain struct for its recipes. The class Recipe holds any of them, so that
// shared code names none. The struct needs a member `variant`, and const methods with the names and
// meanings of those below, plus:
//
//   Normalized()  returns the nearest recipe that is valid and has no setting without effect.
//                 The other methods are only called on such a one.

#ifndef NBITS_CONFORMANCE_GENERATE_RECIPE_H_
#define NBITS_CONFORMANCE_GENERATE_RECIPE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/random.h"
#include "conformance/case/subset.h"
#include "conformance/generate/draft.h"

namespace nbits::conformance {

// This estimates what a case takes, before it is made.
struct Cost {
  double bytes = 0;   // The case takes about so many on disk.
  double memory = 0;  // Making and running it takes about so many bytes.
  double work = 0;    // Making and running it takes about so many nanoseconds. Types do not count.
};

class Recipe {
 public:
  template <class R>
    requires requires(const R& r) { r.Normalized(); }
  Recipe(const R& recipe)  // NOLINT(google-explicit-constructor): any operator's struct is one.
      : self_(std::make_shared<Holder<R>>(recipe.Normalized())) {}

  // The id spells out the whole recipe, and seeds its data.
  std::string Id() const { return self_->Id(); }
  CaseInfo Info() const { return self_->Info(); }
  Draft Build() const { return self_->Build(); }
  Cost Estimate() const { return self_->Estimate(); }

  // A case's features describe the first run of its first node. This returns the features of the
  // other calls that a kernel gets, where they differ, for those must be in a subset too.
  std::vector<Features> OtherCalls() const { return self_->OtherCalls(); }

  // Returns a similar recipe inside the subset. Some features cannot be moved, so the result may
  // still be outside, which IsInside of entries.h tells.
  Recipe MovedInto(const Subset& subset, Random& random) const {
    return self_->MovedInto(subset, random);
  }

  // Returns the twin, if a runtime may refuse this case.
  std::optional<Recipe> Twin() const { return self_->Twin(); }

  // Returns the recipe with one node, one data set and plain data, which can then be corrupted.
  Recipe Intact() const { return self_->Intact(); }

  // Returns the recipe with bell-shaped random data, as most test suites have it.
  Recipe WithOrdinaryData() const { return self_->WithOrdinaryData(); }

  // Returns different recipes that are smaller or plainer in one respect. Following them always
  // comes to an end.
  std::vector<Recipe> Simpler() const;

  // Returns the same recipe with other data.
  Recipe WithVariant(uint32_t variant) const { return self_->WithVariant(variant); }

  // Returns the operator's own struct, or null if the recipe is another operator's.
  template <class R>
  const R* As() const {
    const auto* holder = dynamic_cast<const Holder<R>*>(self_.get());
    return holder ? &holder->recipe : nullptr;
  }

 private:
  struct Interface {
    virtual ~Interface() = default;
    virtual std::string Id() const = 0;
    virtual CaseInfo Info() const = 0;
    virtual Draft Build() const = 0;
    virtual Cost Estimate() const = 0;
    virtual std::vector<Features> OtherCalls() const = 0;
    virtual Recipe MovedInto(const Subset& subset, Random& random) const = 0;
    virtual std::optional<Recipe> Twin() const = 0;
    virtual Recipe Intact() const = 0;
    virtual Recipe WithOrdinaryData() const = 0;
    virtual std::vector<Recipe> Simpler() const = 0;
    virtual Recipe WithVariant(uint32_t variant) const = 0;
  };

  template <class R>
  struct Holder final : Interface {
    explicit Holder(R held) : recipe(std::move(held)) {}

    std::string Id() const override { return recipe.Id(); }
    CaseInfo Info() const override { return recipe.Info(); }
    Draft Build() const override { return recipe.Build(); }
    Cost Estimate() const override { return recipe.Estimate(); }
    std::vector<Features> OtherCalls() const override { return recipe.OtherCalls(); }
    Recipe MovedInto(const Subset& subset, Random& random) const override {
      return recipe.MovedInto(subset, random);
    }
    std::optional<Recipe> Twin() const override { return recipe.Twin(); }
    Recipe Intact() const override { return recipe.Intact(); }
    Recipe WithOrdinaryData() const override { return recipe.WithOrdinaryData(); }
    std::vector<Recipe> Simpler() const override {
      const std::vector<R> simpler = recipe.Simpler();
      return {simpler.begin(), simpler.end()};
    }
    Recipe WithVariant(uint32_t variant) const override {
      R other = recipe;
      other.variant = variant;
      return other;
    }

    R recipe;
  };

  std::shared_ptr<const Interface> self_;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_RECIPE_H_
