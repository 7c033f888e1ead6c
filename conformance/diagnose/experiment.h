// The probes of one fault. They start from a failing case, and find the sizes from which the fault
// appears and the traits that it does not need.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_EXPERIMENT_H_
#define NBITS_CONFORMANCE_DIAGNOSE_EXPERIMENT_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "conformance/diagnose/claims.h"
#include "conformance/diagnose/prober.h"
#include "conformance/diagnose/traits.h"
#include "conformance/generate/family.h"

namespace nbits::conformance {

// This is what probes say of a trait.
enum class Support { kConfirmed, kUntested, kRefuted };

class Experiment {
 public:
  enum class Answer { kFails, kPasses, kUnclear };
  // Says whether a probe that did not pass shows this fault, and not another or a refusal.
  using SameFault = std::function<bool(const Trial&)>;

  Experiment(Prober& prober, const Recipe& failing, SameFault same_fault);

  const Family& family() const { return family_; }
  // The base is the failing recipe that probes are made from. It shrinks as smaller ones fail.
  const Recipe& base() const { return base_; }
  void Rebase(const Recipe& failing) { base_ = failing; }
  // These are the probes that have shown the fault.
  const std::vector<const Trial*>& failures() const { return failures_; }
  size_t probes() const { return answers_.size(); }
  // Returns the id of the smallest probe that failed, or nothing.
  std::string Smallest() const { return smallest_ ? smallest_->Id() : ""; }

  Answer Ask(const std::optional<Recipe>& recipe);
  // Returns how many elements of a failing probe were wrong. A crash counts as very many.
  int64_t WrongElements(const Recipe& recipe);

  // Returns the recipe with another value of one feature, or nothing if it cannot have that value.
  std::optional<Recipe> With(const Recipe& recipe, const Feature& feature,
                             const FeatureValue& value) const;
  // Returns the least step by which a size can change inside the subset.
  int64_t Step(const NumberFeature& size) const;
  // Returns the step in which a kernel works through that size: for the depth a block, else Step().
  int64_t Stride(const NumberFeature& size) const;
  // Returns the recipe with the size at least so large, and an indivisible number of strides.
  std::optional<Recipe> Enlarged(const Recipe& recipe, const NumberFeature& size,
                                 int64_t least) const;
  // Returns the sizes that a runtime may choose a kernel by, the output's columns first.
  std::vector<const NumberFeature*> Sizes() const;

  bool HasFailedWithout(const Trait& trait) const;
  // Tries the nearest cases that lack the trait, but reach the thresholds.
  Support Test(const Trait& trait, const std::vector<Threshold>& thresholds);

 private:
  bool CanAfford(const Recipe& recipe) const;
  std::vector<Recipe> Neighbours(const std::vector<Threshold>& thresholds) const;

  Prober& prober_;
  const Family& family_;
  Recipe base_;
  SameFault same_fault_;
  Cost limit_;              // No probe costs more than this.
  double time_for_others_;  // This share of the prober's time is left to the later findings.
  std::map<std::string, Answer> answers_;
  std::vector<const Trial*> failures_;
  std::optional<Recipe> smallest_;
  std::optional<std::vector<Recipe>> neighbours_;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_EXPERIMENT_H_
