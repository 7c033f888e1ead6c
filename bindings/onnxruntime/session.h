// What all nodes of one session share.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_SESSION_H_
#define NBITS_BINDINGS_ONNXRUNTIME_SESSION_H_

#include "bindings/onnxruntime/settings.h"
#include "bindings/onnxruntime/weight_cache.h"
#include "bindings/onnxruntime/workspaces.h"

namespace nbits::onnxruntime {

struct Session {
  Settings settings;
  Workspaces workspaces{settings};
  WeightCache weights{settings.isa};
};

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_SESSION_H_
