#include "optimized/thread_pool.h"

#include <hwy/cache_control.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <system_error>

#include "optimized/cpu_quota.h"

namespace nbits::optimized {
namespace {

// Waking a sleeper takes some 50 us. This spans the gap between two operators of a model.
constexpr std::chrono::microseconds kSpinTime(300);

// False if the time ran out first.
template <class Condition>
bool SpinUntil(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    hwy::Pause();
  }
  return true;
}

}  // namespace

int AvailableThreads() {
  cpu_set_t cpus;
  const int allowed = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
  return std::min(allowed, CpuQuota().value_or(allowed));
}

ThreadPool::ThreadPool(int threads) {
  try {
    for (int i = 1; i < threads; ++i) workers_.emplace_back([this] { Work(); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The system has no more threads to give. The results are the same on fewer.
  }
}

ThreadPool::~ThreadPool() {
  unclaimed_ = kStop;
  unclaimed_.notify_all();
}

void ThreadPool::Run(int count, const Task& task) {
  const std::unique_lock lock(in_use_, std::try_to_lock);
  if (!lock) {
    for (int i = 0; i < count; ++i) task(i);
    return;
  }
  task_ = &task;
  unfinished_ = count;
  unclaimed_ = count;
  unclaimed_.notify_all();
  RunUnclaimedTasks();
  while (!SpinUntil([this] { return unfinished_ == 0; })) std::this_thread::yield();
}

void ThreadPool::Work() {
  while (unclaimed_ != kStop) {
    if (!SpinUntil([this] { return unclaimed_ != 0; })) unclaimed_.wait(0);
    RunUnclaimedTasks();
  }
}

void ThreadPool::RunUnclaimedTasks() {
  for (int left = unclaimed_; left > 0; left = unclaimed_) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    // Run cannot return while we hold a claim, so task_ is the one that we claimed from.
    (*task_)(left - 1);
    --unfinished_;
  }
}

}  // namespace nbits::optimized
