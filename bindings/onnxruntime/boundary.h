// Errors at the plug-in's two boundaries. Inside they are exceptions, as in ONNX Runtime's C++
// headers.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_BOUNDARY_H_
#define NBITS_BINDINGS_ONNXRUNTIME_BOUNDARY_H_

#include <onnxruntime_cxx_api.h>

#include <exception>
#include <string>

#include "bindings/nbits.h"

namespace nbits::onnxruntime {

// Throws if a call of the C interface has failed.
inline void Ensure(nbits_status status) {
  if (status == NBITS_OK) return;
  throw Ort::Exception(std::string("nbits: ") + nbits_error(),
                       status == NBITS_REFUSED ? ORT_INVALID_ARGUMENT : ORT_FAIL);
}

// Runs the body of a function that ONNX Runtime calls, and turns an exception into its status.
template <class Body>
OrtStatus* Guarded(const Body& body) noexcept try {
  body();
  return nullptr;
} catch (const Ort::Exception& error) {
  return Ort::GetApi().CreateStatus(error.GetOrtErrorCode(), error.what());
} catch (const std::exception& error) {
  return Ort::GetApi().CreateStatus(ORT_FAIL, error.what());
}

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_BOUNDARY_H_
