#include "bindings/onnxruntime/workspaces.h"

namespace nbits::onnxruntime {

Result<MutableBytes> Workspace::Buffer(size_t index, int64_t bytes) {
  if (index >= buffers_.size()) buffers_.resize(index + 1);
  optimized::Buffer& buffer = buffers_[index];
  if (bytes > buffer.size()) {
    buffer = {};  // Never hold the old and the new at once.
    buffer = NBITS_TRY(optimized::Buffer::Allocate(bytes, "a value within a fused node"));
  }
  return MutableBytes(buffer.data(), bytes);
}

void Workspace::Run(int count, const optimized::Task& task) {
  optimized::Task copy = task;
  Ort::KernelContext(call_).ParallelFor(
      [](void* erased, size_t i) { (*static_cast<optimized::Task*>(erased))(static_cast<int>(i)); },
      count, 0, &copy);
}

std::list<Workspace> Workspaces::Take(Ort::KernelContext call) {
  std::list<Workspace> taken;
  if (const std::scoped_lock lock(mutex_); !idle_.empty())
    taken.splice(taken.end(), idle_, idle_.begin());
  Workspace& workspace = taken.empty() ? taken.emplace_back(isa_, count_) : taken.front();
  workspace.call_ = call.GetOrtKernelContext();
  workspace.CountThreads();
  return taken;
}

}  // namespace nbits::onnxruntime
