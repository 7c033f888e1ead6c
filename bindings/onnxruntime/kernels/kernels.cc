#include "bindings/onnxruntime/kernels/kernels.h"

#include <cstdlib>

#include "optimized/kernels/kernels.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bindings/onnxruntime/kernels/kernels.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "bindings/onnxruntime/kernels/attention-inl.h"
#include "bindings/onnxruntime/kernels/rows-inl.h"

namespace nbits::onnxruntime::HWY_NAMESPACE {
constexpr FloatKernels kTable = {Activate, Normalize, Rotate, AttendMany, kTileQueries, AttendFew};
}  // namespace nbits::onnxruntime::HWY_NAMESPACE

#if HWY_ONCE
namespace nbits::onnxruntime {

const FloatKernels& FloatKernelsFor(optimized::Isa isa) {
#define NBITS_PICK(TARGET, NAMESPACE) \
  if (isa.kernels().target == (TARGET)) return NAMESPACE::kTable;
  HWY_VISIT_TARGETS(NBITS_PICK)
#undef NBITS_PICK
  std::abort();  // This file is compiled for the same targets as the quantized kernels.
}

}  // namespace nbits::onnxruntime
#endif
