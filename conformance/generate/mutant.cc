#include "conformance/generate/mutant.h"

#include <algorithm>

namespace nbits::conformance::model {

std::vector<std::string> FastPath::Traits() const {
  return {Name(type), Format("bits={}", bits), one_row ? "one row" : "several rows",
          level4 ? "level 4" : "level 0", ragged ? "ragged" : "whole blocks"};
}

bool Mutant::ShowsOn(const FastPath& path) const {
  return std::ranges::none_of(exemptions, [&](const Exemption& e) { return e.covers(path); });
}

}  // namespace nbits::conformance::model
