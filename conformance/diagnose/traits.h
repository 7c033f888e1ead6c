// Finds what a set of cases has in common that the others lack. A trait is one statement about a
// feature, such as "bits=4" or "blocks odd".

#ifndef NBITS_CONFORMANCE_DIAGNOSE_TRAITS_H_
#define NBITS_CONFORMANCE_DIAGNOSE_TRAITS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "conformance/case/case.h"
#include "conformance/diagnose/claims.h"

namespace nbits::conformance {

// A set of cases, by their index.
class CaseSet {
 public:
  explicit CaseSet(size_t cases) : words_(CeilDiv(cases, 64)) {}

  void Add(size_t i) { words_[i / 64] |= uint64_t{1} << i % 64; }
  bool Has(size_t i) const { return words_[i / 64] >> i % 64 & 1; }
  size_t size() const;
  size_t CountShared(const CaseSet& other) const;
  std::vector<size_t> Members() const;

  CaseSet operator&(const CaseSet& other) const;
  CaseSet operator|(const CaseSet& other) const;
  CaseSet operator-(const CaseSet& other) const;
  bool operator==(const CaseSet&) const = default;

 private:
  CaseSet Combine(const CaseSet& other, uint64_t (*operation)(uint64_t, uint64_t)) const;

  std::vector<uint64_t> words_;
};

struct Trait {
  std::string text;
  std::function<bool(const Features&)> holds;

  bool IsOf(const Features& features) const { return holds(features); }
};

Trait TraitOf(const Threshold& threshold);

// A description is a few traits that hold together.
struct Description {
  std::vector<Trait> traits;
  CaseSet fits;  // These are the cases that have them all.

  bool IsOf(const Features& features) const;
  std::vector<std::string> Texts() const;
};

class Traits {
 public:
  struct Options {
    // With these, only plain traits are taken, and only until three in four of the cases that fit
    // are failing ones.
    const CaseSet* failing = nullptr;
    std::vector<Trait> given;                   // The description starts with these.
    std::function<bool(const Trait&)> accepts;  // If this is set, it is asked before one is taken.
  };

  // The cases are borrowed.
  explicit Traits(std::vector<const CaseInfo*> cases);

  // Returns a few traits that are shared by all of `group` and by the fewest of `others`.
  Description Common(const CaseSet& group, const CaseSet& others, const Options& options) const;
  Description Common(const CaseSet& group, const CaseSet& others) const {
    return Common(group, others, {});
  }

  // A cluster is a set of failures that a few traits tell from the passes. This returns a few
  // clusters that between them hold each failure once.
  std::vector<CaseSet> Clusters(CaseSet failing, const CaseSet& passing) const;

 private:
  struct Candidate {
    Trait trait;
    CaseSet fits;
    // A negation or a divisibility is contrived: some such trait fits any few cases by chance, so
    // it needs more evidence than a plain one.
    bool contrived;
  };

  CaseSet Having(const Trait& trait) const;
  void AddTraits(const std::string& name);
  void AddProducts(const std::vector<std::string>& sizes);
  // Returns the cases with a few traits that many of `failing` have and hardly any of `passing`.
  CaseSet Cluster(const CaseSet& failing, const CaseSet& passing) const;

  std::vector<const CaseInfo*> cases_;
  CaseSet everything_;
  std::vector<Candidate> candidates_;  // The plainest come first.
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_TRAITS_H_
