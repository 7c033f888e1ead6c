// The threads and the scratch memory that a session's nodes run with.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_WORKSPACES_H_
#define NBITS_BINDINGS_ONNXRUNTIME_WORKSPACES_H_

#include <onnxruntime_cxx_api.h>

#include <list>
#include <mutex>
#include <vector>

#include "base/bytes.h"
#include "bindings/onnxruntime/settings.h"
#include "bindings/onnxruntime/thread_count.h"
#include "optimized/context.h"

namespace nbits::onnxruntime {

// A workspace serves one run of one node at a time, on the session's intra-op threads.
class Workspace final : optimized::Executor {
 public:
  Workspace(optimized::Isa isa, ThreadCount& count) : count_(count), context_(this, isa) {}
  Workspace(const Workspace&) = delete;

  optimized::Context& context() { return context_; }

  // Brings the context's number of threads up to date. No kernel may be using it meanwhile.
  void CountThreads() { threads_ = count_.Get(Ort::KernelContext(call_)); }

  // Returns the start of buffer number `index`, which then has at least so many bytes. Buffers hold
  // the values that never leave a fused node. They only grow.
  Result<MutableBytes> Buffer(size_t index, int64_t bytes);

 private:
  friend class Workspaces;

  int threads() const override { return threads_; }
  void Run(int count, const optimized::Task& task) override;

  ThreadCount& count_;
  OrtKernelContext* call_ = nullptr;
  int threads_ = 1;
  optimized::Context context_;
  std::vector<optimized::Buffer> buffers_;
};

// All nodes of a session share these, so there is scratch for each concurrent run and not for each
// node.
class Workspaces {
 public:
  explicit Workspaces(const Settings& settings) : isa_(settings.isa), count_(settings.threads) {}

  // Returns body(workspace), with a workspace that runs on the threads of `call`.
  template <class Body>
  Status With(Ort::KernelContext call, const Body& body) {
    std::list<Workspace> taken = Take(call);
    Status status = body(taken.front());
    const std::scoped_lock lock(mutex_);
    idle_.splice(idle_.begin(), taken);
    return status;
  }

 private:
  // Returns a list of one workspace, which can move between lists without an allocation.
  std::list<Workspace> Take(Ort::KernelContext call);

  optimized::Isa isa_;
  ThreadCount count_;
  std::mutex mutex_;
  std::list<Workspace> idle_;
};

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_WORKSPACES_H_
