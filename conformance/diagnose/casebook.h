// What the steps of a diagnosis share: the results of a run, their traits, and the examinations of
// the wrong ones.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_CASEBOOK_H_
#define NBITS_CONFORMANCE_DIAGNOSE_CASEBOOK_H_

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "conformance/diagnose/examination.h"
#include "conformance/diagnose/prober.h"
#include "conformance/diagnose/traits.h"

namespace nbits::conformance {

class Casebook {
 public:
  Casebook(const Report& report, const Probing& probing);

  const Report& report() const { return report_; }
  const CaseResult& result(size_t i) const { return report_.results[i]; }
  const Features& features(size_t i) const { return result(i).entry.info.features; }
  const Traits& traits() const { return traits_; }
  // These are the cases whose output is right, and not empty.
  const CaseSet& passing() const { return passing_; }
  Prober& prober() { return prober_; }

  CaseSet None() const { return CaseSet(report_.results.size()); }
  CaseSet Where(const std::function<bool(const CaseResult&)>& holds) const;

  // A wrong case is light if its outputs were kept, and a scalar kernel computes it quickly.
  bool IsLight(size_t i) const;
  // Returns about how many nanoseconds it takes to make the case and run it.
  double Work(size_t i) const;

  // Examines up to `count` light cases of the set, and a few of the cheapest other ones.
  void ExamineSome(const CaseSet& cases, size_t count);
  // Returns null unless the case has been examined.
  const Examination* Examined(size_t i) const;
  // Returns those examinations of the set's cases that tell where the errors lie.
  std::vector<const Examination*> Telling(const CaseSet& cases) const;

 private:
  void ExamineOne(size_t i);

  const Report& report_;
  Traits traits_;
  CaseSet passing_;
  Prober prober_;
  std::map<size_t, std::optional<Examination>> examinations_;
};

// Returns whether a scalar kernel is quick to compute so many output elements of such a case.
bool IsQuickToCompute(const CaseInfo& info, int64_t elements);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_CASEBOOK_H_
