// Says whether wrong outputs are those of a kernel that is right, but less precise than permitted.

#ifndef NBITS_CONFORMANCE_DIAGNOSE_PRECISION_H_
#define NBITS_CONFORMANCE_DIAGNOSE_PRECISION_H_

#include <string>

#include "conformance/diagnose/casebook.h"

namespace nbits::conformance {

enum class Losses {
  kAny,
  kOnlyTheRelaxedProfile,
};

// Returns a phrase such as "9 of 9 tried are consistent with computing in BFLOAT16" for the loss of
// precision that excuses the most of the cases. It returns nothing unless one excuses nearly all.
std::string NameLostPrecision(const Casebook& book, const CaseSet& cases,
                              Losses losses = Losses::kAny);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_DIAGNOSE_PRECISION_H_
