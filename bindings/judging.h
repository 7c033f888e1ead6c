// What stands behind nbits_tolerance and nbits_compare.

#ifndef NBITS_BINDINGS_JUDGING_H_
#define NBITS_BINDINGS_JUDGING_H_

#include <optional>
#include <string>

#include "base/result.h"
#include "bindings/nbits.h"

namespace nbits::bindings {

Status WriteTolerances(const nbits_node* node, nbits_profile profile, double* tolerances,
                       size_t count);

// Returns what is wrong with the output, in the command's words, or nothing if it is right.
Result<std::optional<std::string>> CompareOutput(const nbits_node* node, nbits_profile profile,
                                                 const nbits_tensor* output,
                                                 nbits_comparison& counts);

}  // namespace nbits::bindings

#endif  // NBITS_BINDINGS_JUDGING_H_
