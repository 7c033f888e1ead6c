// Another runtime, behind a program that speaks the protocol of docs/adapters.md.

#ifndef NBITS_CONFORMANCE_RUN_ADAPTER_H_
#define NBITS_CONFORMANCE_RUN_ADAPTER_H_

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/process.h"
#include "conformance/run/runtime.h"

namespace nbits::conformance {

// Starts the program when it is first needed, and again after it has died or hung.
class Adapter final : public TimedRuntime {
 public:
  // Reports show `name` until the adapter gives its own. `timeout` is for each request.
  Adapter(std::string name, std::vector<std::string> command, std::chrono::duration<double> timeout)
      : info_{std::move(name)}, command_(std::move(command)), timeout_(timeout) {}

  RuntimeInfo info() const override { return info_; }
  Result<std::vector<Outcome>> Run(const Case& c) override;
  Result<Timed> Time(const Case& c, const Path& directory, double seconds) override;

 private:
  // Sends one request for a data set of the case in `directory`, and reads the outputs.
  // `repeat_seconds` is 0 for a single run.
  Result<Timed> Ask(const Case& c, const Path& directory, size_t data_set, double repeat_seconds);
  // Sends one request and waits for its reply. It leaves the outputs to the caller.
  Result<Timed> Exchange(const std::string& request);
  // Ends a program that has not replied, and says why. `last_line` is what it printed instead.
  Result<Outcome> ExplainSilence(std::string last_line);
  // Fails unless the program replies to the simplest of models. That tells one which cannot start
  // from one that died of its first case.
  Status Handshake();

  RuntimeInfo info_;
  std::vector<std::string> command_;
  std::chrono::duration<double> timeout_;
  std::unique_ptr<Process> process_;
  bool has_replied_ = false;
  bool logs_status_ = false;  // It has printed a line that looked like a reply, and then replied.
};

// Returns nothing for a line that is no reply. What a reply says about its runtime goes into
// `info`.
std::optional<Adapter::Timed> ParseReply(std::string_view line, RuntimeInfo& info);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_RUN_ADAPTER_H_
