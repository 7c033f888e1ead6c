// GatherBlockQuantized in the suite `graphs`: which surroundings a recipe can have, and its second
// node.

#ifndef NBITS_CONFORMANCE_OPERATORS_GATHER_GRAPHS_H_
#define NBITS_CONFORMANCE_OPERATORS_GATHER_GRAPHS_H_

#include <optional>
#include <vector>

#include "conformance/generate/plan.h"
#include "conformance/operators/gather/recipe.h"

namespace nbits::conformance {

std::vector<Surroundings> GatherSurroundings();

// Returns whether the recipe's data and sizes allow its surroundings.
bool FitsItsSurroundings(const GatherRecipe& recipe);

struct GatherPartner {
  GatherRecipe recipe;
  Slots shared;  // In these slots it reads the first node's operands.
};
// Returns the second node, if the surroundings have one.
std::optional<GatherPartner> PartnerOf(const GatherRecipe& recipe);

void PlanGatherGraphs(Plan& plan);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_GATHER_GRAPHS_H_
