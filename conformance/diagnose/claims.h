// The parts of a finding that can be held against a known fault: where the errors lie, and from
// which size they appear.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_CLAIMS_H_
#define NBITS_CONFORMANCE_DIAGNOSE_CLAIMS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "conformance/case/feature.h"

namespace nbits::conformance {

// A part is some of an output's rows, or some of its columns, at any size of the output.
struct Part {
  enum class Kind {
    kAll,
    kFirst,
    kLast,
    kRemainder,  // These are left over after the last whole tile of `n`.
    kFrom,       // These have an index of `n` or more.
    kBand,       // These are one tile of `n`, which may lie anywhere.
  };
  Kind kind = Kind::kAll;
  int64_t n = 0;

  // Returns the first index and the end on an axis of that size. A band is the one around `inside`.
  std::pair<int64_t, int64_t> Range(int64_t size, int64_t inside) const;
  // Returns a phrase such as "the last row", given the noun "row".
  std::string Describe(std::string_view noun) const;
  bool operator==(const Part&) const = default;
};

// A place says where in the output the errors lie. An axis is empty if nothing was shown about it.
struct Place {
  std::optional<Part> rows;
  std::optional<Part> columns;

  // Says whether the errors are confined on some axis.
  bool confined() const;
  // Returns a sentence such as "the errors lie only in the last row", or nothing.
  std::string Describe() const;
};

// A threshold is the size from which a fault appears, as probes have shown it.
struct Threshold {
  std::vector<std::string> sizes;  // These features are the size, or the factors of a product.
  int64_t passes = 0;              // A probe passed at this value, and none failed at or below it.
  int64_t fails = 0;
  // If the next larger size passes, this is the size that fails next. Otherwise it is 0.
  int64_t fails_next = 0;
  Features at;         // These are the features of the probe that failed.
  std::string varied;  // The probe that passed differs from it in this size.

  // Returns the size or the product in a case, or nothing if the case lacks one of the features.
  std::optional<int64_t> ValueIn(const Features& features) const;
  bool IsReachedBy(const Features& features) const { return ValueIn(features) > passes; }
  // Returns a trait such as "M>=32".
  std::string AsTrait() const;
  // Returns a phrase such as "from M = 32".
  std::string Describe() const;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_CLAIMS_H_
