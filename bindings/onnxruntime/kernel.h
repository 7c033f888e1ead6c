// A quantized node that runs alone, as a kernel of ONNX Runtime: a Gather, a product whose weights
// are not constant, or any product if nothing may be fused.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_KERNEL_H_
#define NBITS_BINDINGS_ONNXRUNTIME_KERNEL_H_

#include "bindings/onnxruntime/session.h"

namespace nbits::onnxruntime {

// ONNX Runtime owns the result, which borrows `session`.
OrtKernelImpl* MakeKernel(Ort::ConstKernelInfo info, Session& session);

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_KERNEL_H_
