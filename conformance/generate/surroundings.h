// Puts a node into the surroundings that real models give it. A node can be right alone and wrong
// in company: fused with its neighbour, sharing weights, or inside a subgraph or a function.

#ifndef NBITS_CONFORMANCE_GENERATE_SURROUNDINGS_H_
#define NBITS_CONFORMANCE_GENERATE_SURROUNDINGS_H_

#include <optional>
#include <string_view>

#include "base/random.h"
#include "conformance/generate/draft.h"

namespace nbits::conformance {

std::string_view Purpose(Surroundings surroundings);

// If the surroundings need a second node that is like the first but for its data, returns the slots
// in which it reads the first's operands. `input` is the slot of the activations or indices.
std::optional<Slots> SlotsSharedWithPartner(Surroundings surroundings, size_t input);

// Rearranges a case in which the draft's nodes stand side by side, as Assemble first has them.
// Surroundings that only one operator can have are left to Draft::extend.
void Surround(const Draft& draft, Case& c);

// Appends a standard node with one output to the main graph, and returns that output's name.
std::string AddNode(Case& c, const char* op_type, std::vector<std::string> inputs,
                    std::vector<Attribute> attributes = {});

// Appends a Reshape to the main graph, and returns its output's name.
std::string AddReshape(Case& c, const std::string& value, const Dims& dims);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_SURROUNDINGS_H_
