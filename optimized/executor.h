// The parallel-for that the kernels run on. A runtime implements it to lend its own threads.

#ifndef NBITS_OPTIMIZED_EXECUTOR_H_
#define NBITS_OPTIMIZED_EXECUTOR_H_

namespace nbits::optimized {

// No call uses more threads. This is far beyond any gain, and still few enough to start.
inline constexpr int kMostThreads = 1024;

// A task refers to a callable that takes an int. Unlike std::function it never allocates.
class Task {
 public:
  template <class Callable>
  explicit Task(const Callable& callable)
      : callable_(&callable),
        call_([](const void* erased, int i) { (*static_cast<const Callable*>(erased))(i); }) {}

  void operator()(int index) const { call_(callable_, index); }

 private:
  const void* callable_;
  void (*call_)(const void*, int);
};

class Executor {
 public:
  virtual ~Executor() = default;

  // Returns how many tasks can run at once, counting the thread that calls Run.
  virtual int threads() const = 0;

  // Calls task(i) once for each i below `count`, which is at most threads(), and returns when all
  // have returned. No task waits for another, so they may also run one after the other.
  virtual void Run(int count, const Task& task) = 0;
};

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_EXECUTOR_H_
