#include "optimized/kernels/forced_methods.h"

// Without hwy/foreach_target.h this is compiled for the baseline alone.
#include "optimized/kernels/integer_method-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

template <Form kForm>
Kernels Forced(Kernels kernels) {
  constexpr int kRows = 2;
  ForEachCodeWidth(kernels, []<int kBits>(Methods& methods) {
    if constexpr (kForm == Form::kPacked || IsNarrow(kBits)) {
      methods.level0.push_back(IntegerMethod<QuadDot, kBits, ThreeDigits, kForm, kRows>());
    }
  });
  return kernels;
}

}  // namespace
}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace nbits::optimized {

int64_t BaselineTarget() { return HWY_TARGET; }

std::vector<ForcedKernels> ForceThreeDigits(const Kernels& baseline) {
  using HWY_NAMESPACE::Forced;
  using enum HWY_NAMESPACE::Form;
  return {{"packed digits", Forced<kPacked>(baseline)},
          {"centred digits", Forced<kCentred>(baseline)},
          {"paired digits", Forced<kPaired>(baseline)}};
}

}  // namespace nbits::optimized
