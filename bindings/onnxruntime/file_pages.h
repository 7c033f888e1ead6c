// ONNX Runtime maps a model's external data, and keeps all of it mapped until the last fused node
// is loaded. Whatever we have read would count as the process's memory beside our packed copy.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_FILE_PAGES_H_
#define NBITS_BINDINGS_ONNXRUNTIME_FILE_PAGES_H_

#include "base/bytes.h"

namespace nbits::onnxruntime {

// Gives back the pages of `bytes` if they are unchanged pages of a file, and otherwise does
// nothing. The bytes can still be read afterwards.
void ReleaseIfFilePages(Bytes bytes);

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_FILE_PAGES_H_
