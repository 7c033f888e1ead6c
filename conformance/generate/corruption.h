// A corruption is one random thing to get wrong about any valid case. It is relative to the case's
// own sizes, so it still applies as the case shrinks.

#ifndef NBITS_CONFORMANCE_GENERATE_CORRUPTION_H_
#define NBITS_CONFORMANCE_GENERATE_CORRUPTION_H_

#include <optional>

#include "conformance/generate/recipe.h"

namespace nbits::conformance {

struct Corruption {
  enum class Kind {
    kAttribute,  // An attribute gets another value.
    kUnset,      // An attribute is left out.
    kResize,     // One dimension of an operand changes, with data to match.
    kRank,       // An operand gains or loses a dimension.
    kRetype,     // An operand gets another element type.
    kOmit,       // An operand is left out.
    kClaim,      // One dimension changes, and the data does not.
    kTruncate,   // An operand's data lacks its last element.
  };

  Kind kind = Kind::kAttribute;
  // Each of these three picks from a list, and wraps around.
  size_t target = 0;  // This picks an attribute or a slot.
  size_t axis = 0;
  size_t choice = 0;
  // The graph's inputs have no declared shapes, so a runtime cannot refuse them as it loads.
  bool undeclared = false;

  static Corruption Draw(Random& random);
};

// Returns the spoilt case, whose twin is `intact` (see Recipe::Intact). Its class is `malformed`
// only where no reading could make sense of it. Returns nothing if the corruption does not apply,
// or leaves the case valid.
std::optional<Entry> Corrupt(const Recipe& intact, const Corruption& corruption);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_CORRUPTION_H_
