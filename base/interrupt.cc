#include "base/interrupt.h"

#include <atomic>
#include <csignal>

namespace nbits {
namespace {

std::atomic<int> caught = 0;

}  // namespace

void CatchInterrupts() {
  struct sigaction action = {};
  action.sa_handler = [](int signal) { caught = signal; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    // What nohup or a shell has set to be ignored stays so.
    if (std::signal(signal, SIG_IGN) != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

Status CheckInterrupt() {
  if (caught != 0) return Fail("interrupted");
  return {};
}

void RaiseInterrupt() {
  if (caught != 0) std::raise(caught);
}

}  // namespace nbits
