#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <system_error>
#include <utility>

#include "base/interrupt.h"

namespace nbits {
namespace {

using std::chrono::milliseconds;

// Of a flood of output, only so much is kept.
constexpr size_t kLongestLine = 1 << 20;
constexpr size_t kKeptErrors = 2000;

// How soon an exit or an interrupt is noticed.
constexpr milliseconds kTick(10);

// How long a process has, once its input is closed, to finish by itself.
constexpr milliseconds kGrace(500);

// The cause of a crash may come before its backtrace or after it.
void KeepEnds(std::string& text, size_t size) {
  if (text.size() > size) text.erase(size / 2, text.size() - size);
}

void Close(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

// Appends what a stream has ready to `text`, and closes the stream at its end.
void Take(int& descriptor, std::string& text, size_t limit) {
  char buffer[1 << 16];
  const ssize_t count = read(descriptor, buffer, sizeof(buffer));
  if (count == 0) Close(descriptor);
  if (count > 0) text.append(buffer, count);
  KeepEnds(text, limit);
}

}  // namespace

Result<std::unique_ptr<Process>> Process::Start(const std::vector<std::string>& command) {
  std::signal(SIGPIPE, SIG_IGN);
  auto process = std::make_unique<Process>();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int error = 0;
  int theirs[] = {-1, -1, -1};
  int* const ours[] = {&process->input_, &process->output_, &process->errors_};
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
      error = errno;
      break;
    }
    theirs[stream] = ends[stream != STDIN_FILENO];
    *ours[stream] = ends[stream == STDIN_FILENO];
    fcntl(*ours[stream], F_SETFL, O_NONBLOCK);
    posix_spawn_file_actions_adddup2(&actions, theirs[stream], stream);
  }

  // In a process group of its own, so that one signal reaches its children too.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t defaults;
  sigemptyset(&defaults);
  sigaddset(&defaults, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &defaults);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
  std::vector<char*> argv(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) argv[i] = const_cast<char*>(command[i].c_str());
  pid_t pid = 0;
  if (error == 0) {
    error = posix_spawnp(&pid, command[0].c_str(), &actions, &attributes, argv.data(), environ);
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  for (int& descriptor : theirs) Close(descriptor);
  if (error != 0) {
    return Fail("cannot start {}: {}", command[0], std::generic_category().message(error));
  }
  process->pid_ = pid;
  // A malformed size can make a runtime take all memory. Then it is the one that the kernel should
  // end.
  std::ofstream(Format("/proc/{}/oom_score_adj", pid)) << 1000;
  return process;
}

Process::~Process() {
  Close(input_);
  if (pid_ > 0) {
    Resume();
    for (const auto deadline = Clock::now() + kGrace; !ending() && Clock::now() < deadline;) {
      Receive(kTick);
    }
    kill(-pid_, SIGKILL);
    kill(pid_, SIGKILL);  // In case it has left its group.
    waitpid(pid_, nullptr, 0);
  }
  Close(output_);
  Close(errors_);
}

void Process::Send(std::string_view line) const {
  const std::string whole = std::string(line) + "\n";
  [[maybe_unused]] const ssize_t written = write(input_, whole.data(), whole.size());
}

Result<std::optional<std::string>> Process::ReadLine(Clock::time_point deadline) {
  while (Clock::now() < deadline) {
    NBITS_TRY(CheckInterrupt());
    if (const size_t end = unread_.find('\n'); end != std::string::npos) {
      std::string line = unread_.substr(0, end);
      unread_.erase(0, end + 1);
      return line;
    }
    // Asked first, so that all that it wrote before it ended is still read.
    const bool ended = ending().has_value();
    if (!Receive(ended ? milliseconds(0) : kTick) && ended) break;
  }
  return std::nullopt;
}

void Process::CloseInput() { Close(input_); }

void Process::Suspend() const { kill(-pid_, SIGSTOP); }

void Process::Resume() const { kill(-pid_, SIGCONT); }

std::optional<Process::Ending> Process::ending() const {
  // It stays unreaped, so that its number is not given to another process before we signal it.
  siginfo_t info = {};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0) {
    return std::nullopt;
  }
  return Ending{info.si_status, info.si_code != CLD_EXITED};
}

std::string Process::TakeUnfinishedLine() { return std::exchange(unread_, {}); }

std::string Process::TakeErrors() { return std::exchange(last_errors_, {}); }

std::string Process::DescribeEnding() {
  const auto [status, by_signal] = *ending();
  const std::string how = by_signal ? Format("died of signal {} ({})", status, strsignal(status))
                                    : Format("exited with status {}", status);
  std::string errors = TakeErrors();
  errors.erase(errors.find_last_not_of(" \r\n") + 1);
  return errors.empty() ? how : Format("{}: {}", how, errors);
}

void Process::ReceiveErrors() { Take(errors_, last_errors_, kKeptErrors); }

bool Process::Receive(milliseconds patience) {
  pollfd streams[] = {{output_, POLLIN, 0}, {errors_, POLLIN, 0}};
  if (poll(streams, 2, static_cast<int>(patience.count())) <= 0) return false;
  if (streams[0].revents != 0) Take(output_, unread_, kLongestLine);
  if (streams[1].revents != 0) ReceiveErrors();
  return true;
}

}  // namespace nbits
