// Finds what a set of cases has in common that the others lack.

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

// A conjunction of statements about parameters, such as "bits=4" and "blocks is odd".
struct Description {
  std::vector<std::string> traits;
  CaseSet fits;  // Every case that has them all.
};

class Traits {
 public:
  explicit Traits(std::span<const CaseInfo* const> cases);

  // A few traits that all of `group` have, and as few of `others` as can be.
  // Given `failing` cases, it takes only plain traits, and stops once three in four of the cases
  // that fit are failing ones.
  Description Common(const CaseSet& group, const CaseSet& others,
                     const CaseSet* failing = nullptr) const;

  // A few traits that many of `failing` have and hardly any of `passing`.
  Description Cluster(const CaseSet& failing, const CaseSet& passing) const;

 private:
  struct Trait {
    std::string text;
    CaseSet fits;
    bool contrived;  // A negation or a divisibility. Some such trait fits any few cases by chance.
  };

  void AddTraits(const std::string& name, std::span<const CaseInfo* const> cases);

  CaseSet everything_;
  std::vector<Trait> traits_;  // The plainest first.
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_TRAITS_H_
