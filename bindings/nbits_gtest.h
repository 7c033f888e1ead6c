// A googletest matcher for the output of your own kernel. It needs C++14, gmock and libnbits.
//
//   EXPECT_THAT(y, nbits::IsOutputOf(node));
//
// `y` is an nbits_tensor, or a contiguous container such as a std::vector, whose bytes are taken to
// have the output's type and shape. `node` is an nbits_node, and must outlive the matcher.

#ifndef NBITS_BINDINGS_NBITS_GTEST_H_
#define NBITS_BINDINGS_NBITS_GTEST_H_

#include <gmock/gmock.h>

#include <ostream>

#include "nbits.h"

namespace nbits {

class OutputMatcher {
 public:
  using is_gtest_matcher = void;

  OutputMatcher(const nbits_node& node, nbits_profile profile) : node_(node), profile_(profile) {}

  bool MatchAndExplain(const nbits_tensor& output, std::ostream* explanation) const {
    return Holds(nbits_compare(&node_, profile_, &output, nullptr), explanation);
  }

  template <class Container>
  bool MatchAndExplain(const Container& elements, std::ostream* explanation) const {
    nbits_shape shape;
    if (!Holds(nbits_check(&node_, &shape), explanation)) return false;
    const nbits_tensor output = {shape.type, shape.rank, shape.dims, elements.data(),
                                 elements.size() * sizeof(*elements.data())};
    return MatchAndExplain(output, explanation);
  }

  void DescribeTo(std::ostream* out) const { Describe("is", out); }
  void DescribeNegationTo(std::ostream* out) const { Describe("is not", out); }

 private:
  static bool Holds(nbits_status status, std::ostream* explanation) {
    if (status != NBITS_OK && explanation) *explanation << nbits_error();
    return status == NBITS_OK;
  }

  void Describe(const char* verb, std::ostream* out) const {
    *out << verb << " the node's output, within the "
         << (profile_ == NBITS_STRICT ? "strict" : "relaxed") << " tolerance";
  }

  nbits_node node_;
  nbits_profile profile_;
};

// Matches an output that nbits_compare finds right.
inline OutputMatcher IsOutputOf(const nbits_node& node, nbits_profile profile = NBITS_STRICT) {
  return {node, profile};
}

}  // namespace nbits

#endif  // NBITS_BINDINGS_NBITS_GTEST_H_
