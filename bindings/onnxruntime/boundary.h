// Errors between the plug-in and ONNX Runtime, whose C++ headers throw exceptions and whose C
// interface returns a status.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_BOUNDARY_H_
#define NBITS_BINDINGS_ONNXRUNTIME_BOUNDARY_H_

#include <onnxruntime_cxx_api.h>

#include <exception>

#include "base/result.h"

namespace nbits::onnxruntime {

// Runs the body of a function that ONNX Runtime calls. The body returns a Status or throws, and
// either kind of error becomes ONNX Runtime's.
template <class Body>
OrtStatus* Guarded(const Body& body) noexcept try {
  const Status status = body();
  if (status) return nullptr;
  return Ort::GetApi().CreateStatus(status.error().rule.empty() ? ORT_FAIL : ORT_INVALID_ARGUMENT,
                                    ("nbits: " + status.error().message).c_str());
} catch (const Ort::Exception& error) {
  return Ort::GetApi().CreateStatus(error.GetOrtErrorCode(), error.what());
} catch (const std::exception& error) {
  return Ort::GetApi().CreateStatus(ORT_FAIL, error.what());
}

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_BOUNDARY_H_
