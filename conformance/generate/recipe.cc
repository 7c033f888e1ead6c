#include "conformance/generate/recipe.h"

#include <set>

namespace nbits::conformance {

std::vector<Recipe> Recipe::Simpler() const {
  std::set<std::string> seen = {Id()};
  std::vector<Recipe> simpler;
  for (const Recipe& candidate : self_->Simpler()) {
    if (seen.insert(candidate.Id()).second) simpler.push_back(candidate);
  }
  return simpler;
}

}  // namespace nbits::conformance
