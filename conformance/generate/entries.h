// Turns recipes and ids into the entries of a suite, whose cases come with their expected outputs.

#ifndef NBITS_CONFORMANCE_GENERATE_ENTRIES_H_
#define NBITS_CONFORMANCE_GENERATE_ENTRIES_H_

#include <string>
#include <string_view>

#include "conformance/generate/plan.h"

namespace nbits::conformance {

// Builds the draft's model and, for a valid case, computes what is expected of it.
Result<Case> Finish(const CaseInfo& info, const Draft& draft);

Entry EntryOf(const Recipe& recipe, const std::string& group);
Entry EntryOf(const PlannedCase& planned);

// Draws a small case of any operator.
Recipe DrawRecipe(Random& random);
// Draws one that needs the onnxruntime dialect.
Recipe DrawExtendedRecipe(Random& random);

// Returns the recipe that `id` spells, whether or not a suite has it.
Result<Recipe> ParseId(std::string_view id);

// Returns whether a case is small enough to be made. The largest of the suites are well below this.
bool IsAffordable(const Recipe& recipe);

// Returns whether every call that the recipe makes of a kernel is inside the subset.
bool IsInside(const Recipe& recipe, const Subset& subset);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_ENTRIES_H_
