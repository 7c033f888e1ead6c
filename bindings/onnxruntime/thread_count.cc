#include "bindings/onnxruntime/thread_count.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <mutex>
#include <set>
#include <thread>

#include "base/text.h"
#include "optimized/executor.h"

namespace nbits::onnxruntime {
namespace {

class RollCall {
 public:
  // Returns the number of threads that came, which is at most `most`.
  static int Hold(Ort::KernelContext call, int most) {
    RollCall roll_call(most);
    call.ParallelFor([](void* self, size_t) { static_cast<RollCall*>(self)->Attend(); }, most, 0,
                     &roll_call);
    return static_cast<int>(roll_call.present_.size());
  }

 private:
  using Clock = std::chrono::steady_clock;

  // This is several times what it takes to wake a thread.
  static constexpr std::chrono::microseconds kPatience{500};

  explicit RollCall(size_t most) : most_(most) {}

  void Attend() {
    std::unique_lock lock(mutex_);
    if (present_.insert(std::this_thread::get_id()).second) deadline_ = Clock::now() + kPatience;
    while (present_.size() < most_ && Clock::now() < deadline_) {
      lock.unlock();
      std::this_thread::yield();
      lock.lock();
    }
  }

  size_t most_;
  std::mutex mutex_;
  std::set<std::thread::id> present_;
  Clock::time_point deadline_;
};

}  // namespace

int ThreadCount::Get(Ort::KernelContext call) {
  if (given_ > 0) return given_;
  static const int cpus =
      std::clamp<int>(sysconf(_SC_NPROCESSORS_ONLN), 1, optimized::kMostThreads);
  int known = found_;
  if (known < cpus && std::has_single_bit(++calls_)) {
    const int present = RollCall::Hold(call, cpus);
    while (present > known && !found_.compare_exchange_weak(known, present)) continue;
    if (present > known) {
      const std::string message = Format("nbits runs on {}", Counted(present, "thread"));
      ORT_CXX_LOG_NOEXCEPT(call.GetLogger(), ORT_LOGGING_LEVEL_INFO, message.c_str());
    }
  }
  return std::max<int>(found_, 1);
}

}  // namespace nbits::onnxruntime
