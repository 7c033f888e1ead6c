// What a user can set: the provider's options, and the session's keys that concern it.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_SETTINGS_H_
#define NBITS_BINDINGS_ONNXRUNTIME_SETTINGS_H_

#include <onnxruntime_cxx_api.h>

#include "base/result.h"
#include "optimized/isa.h"

namespace nbits::onnxruntime {

// Says which nodes may run together as one.
enum class Fusion {
  kNone,      // Each quantized node stays a node of its own.
  kProducts,  // A product takes its DequantizeLinear and its bias, and shares A with others.
  kAll,       // It also takes the activations, normalizations and attention that follow it.
};

struct Settings {
  optimized::Isa isa = optimized::Isa::Best();
  int threads = 0;  // Work is cut up for so many threads. With 0 the session's are counted.
  Fusion fusion = Fusion::kAll;
  // This is the accuracy level of the DequantizeLinear form. A bad value matters only to a model
  // that has the form, so the error waits here.
  Result<int> dequantize_level = 4;
};

// Refuses an option that the provider does not have, and a value that an option does not take.
Result<Settings> ReadSettings(const OrtSessionOptions* options);

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_SETTINGS_H_
