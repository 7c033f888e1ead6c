// Finds what a set of cases has in common that the others lack. A trait is one statement about a
// feature, such as "bits=4" or "blocks odd".

#ifndef NBITS_CONFORMANCE_DIAGNOSE_TRAITS_H_
#define NBITS_CONFORMANCE_DIAGNOSE_TRAITS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "conformance/case/case.h"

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

// A description is a few traits that hold together.
struct Description {
  std::vector<std::string> traits;
  CaseSet fits;  // These are the cases that have them all.
};

class Traits {
 public:
  explicit Traits(std::span<const CaseInfo* const> cases);

  // Returns a few traits that are shared by all of `group` and by the fewest of `others`.
  // Given `failing` cases, it takes only plain traits, and stops once three in four of the cases
  // that fit are failing ones.
  Description Common(const CaseSet& group, const CaseSet& others,
                     const CaseSet* failing = nullptr) const;

  // Returns a few traits that many of `failing` have and hardly any of `passing`.
  Description Cluster(const CaseSet& failing, const CaseSet& passing) const;

 private:
  struct Trait {
    std::string text;
    CaseSet fits;
    // A negation or a divisibility is contrived: some such trait fits any few cases by chance, so
    // it needs more evidence than a plain one.
    bool contrived;
  };

  void AddTraits(const std::string& name, std::span<const CaseInfo* const> cases);

  CaseSet everything_;
  std::vector<Trait> traits_;  // The plainest come first.
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_TRAITS_H_
