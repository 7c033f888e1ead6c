// A child process that is spoken to in lines, and may misbehave in any way.

#ifndef NBITS_BASE_PROCESS_H_
#define NBITS_BASE_PROCESS_H_

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace nbits {

class Process {
 public:
  using Clock = std::chrono::steady_clock;

  static Result<std::unique_ptr<Process>> Start(const std::vector<std::string>& command);

  // Ends the process and all that it started.
  ~Process();

  // Never blocks. A process that has stopped reading shows as one that does not answer.
  void Send(std::string_view line) const;

  // Lets the process read the end of its input. It can still answer.
  void CloseInput();

  // Returns the next line of standard output, or nothing if the process ends or the deadline passes
  // first. It fails only on an interrupt.
  Result<std::optional<std::string>> ReadLine(Clock::time_point deadline);

  // These stop and continue the process and all that it started.
  void Suspend() const;
  void Resume() const;

  struct Ending {
    int status;
    bool by_signal;
  };
  // Returns nothing while the process runs.
  std::optional<Ending> ending() const;

  // Returns the last line of standard output if no newline has ended it, and forgets it.
  std::string TakeUnfinishedLine();

  // Returns the start and the end of its standard error since the previous call.
  std::string TakeErrors();

  // Says how a process that has ended did so, followed by what TakeErrors gives.
  std::string DescribeEnding();

  // These are our ends of its streams, which never block, for a caller that does not speak in
  // lines. That caller must call ReceiveErrors when the last is readable, or the process may stall.
  int input() const { return input_; }
  int output() const { return output_; }
  int errors() const { return errors_; }
  void ReceiveErrors();

 private:
  // Takes in what the process has written, waiting this long for some. Returns whether there was
  // any.
  bool Receive(std::chrono::milliseconds patience);

  pid_t pid_ = 0;
  int input_ = -1;
  int output_ = -1;
  int errors_ = -1;
  std::string unread_;
  std::string last_errors_;
};

}  // namespace nbits

#endif  // NBITS_BASE_PROCESS_H_
