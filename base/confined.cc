#include "base/confined.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>

#include "base/file.h"

namespace nbits {
namespace {

[[noreturn]] void BeChild(const Allowance& allowance, const std::function<std::string()>& work,
                          const Path& answer) noexcept {
  // A crash here is an answer, not an event: no handler, no message and no core file.
  for (const int crash : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGALRM, SIGINT, SIGTERM})
    std::signal(crash, SIG_DFL);
  std::ofstream file(answer, std::ios::binary);
  close(STDERR_FILENO);
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  prctl(PR_SET_DUMPABLE, 0);

  rlimit memory = {};
  getrlimit(RLIMIT_AS, &memory);
  memory.rlim_cur =
      std::min<rlim_t>(memory.rlim_cur, pages * sysconf(_SC_PAGESIZE) + allowance.bytes);
  setrlimit(RLIMIT_AS, &memory);
  alarm(allowance.seconds);
  _exit(file << work() << std::flush ? 0 : 1);
}

}  // namespace

std::optional<std::string> RunConfined(const Allowance& allowance,
                                       const std::function<std::string()>& work) {
  const int descriptor = memfd_create("answer", MFD_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  const Path answer = Format("/proc/self/fd/{}", descriptor);
  const pid_t child = fork();
  if (child == 0) BeChild(allowance, work, answer);
  int status = -1;
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  const Result<MappedFile> file = MapFile(answer);
  close(descriptor);
  if (status != 0 || !file) return std::nullopt;
  return std::string(file->text());
}

}  // namespace nbits
