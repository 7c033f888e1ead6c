// What a correct kernel may do. docs/error-bound.md lists the permissions of each profile.

#ifndef NBITS_JUDGE_PROFILE_H_
#define NBITS_JUDGE_PROFILE_H_

#include <functional>
#include <string_view>

#include "schema/element_type.h"

namespace nbits::judge {

enum class Profile { kStrict, kRelaxed };
inline constexpr std::string_view kProfileNames[] = {"strict", "relaxed"};

// What a kernel may do beyond the strict profile, which is the default.
struct Liberties {
  // It may round activations, each step of dequantizing, and results to this type.
  ElementType narrow = ElementType::kFloat;
  // It may also form products and sums in the node's own type.
  bool sums_in_own_type = false;
  // It may quantize at level 0 too.
  bool quantizes_always = false;
  // Where it quantizes, it may take one step for a whole row and keep scales in BFLOAT16.
  bool quantizes_rows = false;
  // At level 2 or 3 it may treat the level's 16-bit type as it may `narrow`, and at level 2 also
  // form its sums in FLOAT16.
  bool computes_in_level_type = false;

  static Liberties Relaxed(ElementType type) {
    return {.narrow = type,
            .sums_in_own_type = true,
            .quantizes_rows = true,
            .computes_in_level_type = true};
  }
  // Returns what a profile permits a node whose floating type is `type`.
  static Liberties Of(Profile profile, ElementType type) {
    return profile == Profile::kRelaxed ? Relaxed(type) : Liberties{};
  }
};

// Gives the liberties of a node from its floating type, as Liberties::Relaxed does.
using LibertiesOf = std::function<Liberties(ElementType)>;

}  // namespace nbits::judge

#endif  // NBITS_JUDGE_PROFILE_H_
