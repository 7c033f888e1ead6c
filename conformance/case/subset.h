// A subset is the part of the specification that a kernel claims to support, as `--only` gives it:
//
//   bits=4   block_size=32,64,128   K>=32   K<=8192   N%64=0   class=valid
//
// A case is inside if it meets every condition. A condition does not exclude a case that lacks its
// feature.

#ifndef NBITS_CONFORMANCE_CASE_SUBSET_H_
#define NBITS_CONFORMANCE_CASE_SUBSET_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/random.h"
#include "conformance/case/case.h"

namespace nbits::conformance {

class Subset {
 public:
  // `known` holds the features that a condition may name, with their values. Names and values take
  // any letter case.
  static Result<Subset> Parse(std::span<const std::string> conditions,
                              std::span<const Domain> known);

  bool is_everything() const { return limits_.empty(); }
  bool HasConditionOn(const Feature& feature) const { return limits_.contains(feature.name); }

  bool Admits(CaseClass kind) const;
  bool Admits(const Features& features) const;
  bool Admits(std::string_view feature, const FeatureValue& value) const;
  template <class T>
  bool Admits(const TypedFeature<T>& feature, std::type_identity_t<T> value) const {
    return Admits(feature.name, feature.Encode(value));
  }

  // The next two move a case into the subset. Each returns `value` itself if the subset admits it,
  // or if it finds nothing that the subset admits.

  // Returns one of `options` at random.
  template <class T>
  T Choose(const TypedFeature<T>& feature, std::type_identity_t<T> value,
           std::vector<std::type_identity_t<T>> options, Random& random) const {
    if (Admits(feature, value)) return value;
    std::erase_if(options, [&](T option) { return !Admits(feature, option); });
    return options.empty() ? value : random.Pick(options);
  }

  // Returns a positive size that is also a multiple of `multiple`. Sizes beyond a limit spread out
  // near that limit, so that they keep their variety of remainders.
  int64_t Resize(const NumberFeature& feature, int64_t value, Random& random,
                 int64_t multiple = 1) const;

 private:
  // This is what all conditions on one feature come to.
  struct Limits {
    std::optional<std::vector<FeatureValue>> listed;
    int64_t least = 0;
    int64_t most = INT64_MAX;
    int64_t multiple = 1;

    bool Admit(const FeatureValue& value) const;
  };

  Status Add(std::string_view condition, std::span<const Domain> known);

  std::map<std::string, Limits, std::less<>> limits_;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_CASE_SUBSET_H_
