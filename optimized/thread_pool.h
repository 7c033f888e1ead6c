// The Executor for callers that have no threads of their own. Highway's pool either spins for ever
// or sleeps at once, and waits for every worker to wake. Short operators in quick succession need
// something between.

#ifndef NBITS_OPTIMIZED_THREAD_POOL_H_
#define NBITS_OPTIMIZED_THREAD_POOL_H_

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "optimized/executor.h"

namespace nbits::optimized {

// Returns the number of CPUs that this process may run on, or its container's CPU quota if that is
// less.
int AvailableThreads();

// The caller of Run is one of the threads, and takes any task that no worker has woken up for. A
// caller that finds the pool busy runs its tasks alone. Idle workers spin briefly, then sleep.
class ThreadPool final : public Executor {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool() override;

  int threads() const override { return static_cast<int>(workers_.size()) + 1; }
  void Run(int count, const Task& task) override;

 private:
  static constexpr int kStop = -1;

  void Work();
  void RunUnclaimedTasks();

  std::mutex in_use_;
  const Task* task_ = nullptr;
  std::atomic<int> unclaimed_ = 0;  // This counts the tasks that nobody has taken, or is kStop.
  std::atomic<int> unfinished_ = 0;
  std::vector<std::jthread> workers_;
};

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_THREAD_POOL_H_
