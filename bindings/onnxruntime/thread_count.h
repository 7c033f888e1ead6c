// The number of a session's intra-op threads.
//
// ONNX Runtime does not tell it, and the caller's affinity mask is no guide: a caller that is
// pinned to one CPU can have workers on all the others. So we hold a roll call, a parallel loop
// whose tasks keep each thread until no more arrive.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_THREAD_COUNT_H_
#define NBITS_BINDINGS_ONNXRUNTIME_THREAD_COUNT_H_

#include <onnxruntime_cxx_api.h>

#include <atomic>
#include <cstdint>

namespace nbits::onnxruntime {

class ThreadCount {
 public:
  // `given` is the option `threads`. Unless it is 0, it stands for the count.
  explicit ThreadCount(int given) : given_(given) {}

  // Returns the most threads that a roll call has found. A busy thread can miss one, so there is
  // another whenever the number of calls of this function has doubled. That soon costs nothing.
  int Get(Ort::KernelContext call);

 private:
  int given_;
  std::atomic<int> found_ = 0;
  std::atomic<uint64_t> calls_ = 0;
};

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_THREAD_COUNT_H_
