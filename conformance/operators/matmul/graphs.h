// MatMulNBits in the suite `graphs`: which surroundings a recipe can have, and its second node.

#ifndef NBITS_CONFORMANCE_OPERATORS_MATMUL_GRAPHS_H_
#define NBITS_CONFORMANCE_OPERATORS_MATMUL_GRAPHS_H_

#include <optional>

#include "conformance/generate/plan.h"
#include "conformance/operators/matmul/recipe.h"

namespace nbits::conformance {

// Returns whether the recipe's format and sizes allow its surroundings.
bool FitsItsSurroundings(const MatMulRecipe& recipe);

struct MatMulPartner {
  MatMulRecipe recipe;
  Slots shared;  // In these slots it reads the first node's operands.
};
// Returns the second MatMulNBits node, if the case has one.
std::optional<MatMulPartner> PartnerOf(const MatMulRecipe& recipe);

// Adds the nodes that read B as a table, for Surroundings::kTied and kTiedTable.
void TieEmbeddings(const MatMulRecipe& recipe, Case& c);

// Returns the features of the GatherBlockQuantized node that the second of those has.
Features FeaturesOfTiedTable(const MatMulRecipe& recipe);

void PlanMatMulGraphs(Plan& plan);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_MATMUL_GRAPHS_H_
