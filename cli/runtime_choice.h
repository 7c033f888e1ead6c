// The options that choose a runtime.

#ifndef NBITS_CLI_RUNTIME_CHOICE_H_
#define NBITS_CLI_RUNTIME_CHOICE_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/reports/reproducer.h"
#include "conformance/run/adapter.h"
#include "conformance/run/own.h"

namespace nbits::cli {

// Returns the names of the runtimes for which we ship an adapter. Some of them can only be timed.
std::vector<std::string> PeerNames(bool for_timing = false);

// The runtime is the one that `name` stands for, unless `adapter`, `outputs` or `kernel` is set.
struct RuntimeChoice {
  std::string name = "optimized";
  std::string adapter;               // This shell command speaks the adapter protocol.
  std::string outputs;               // This directory has outputs that were made elsewhere.
  std::string kernel;                // This library has kernel functions.
  std::string kernel_host;           // This shell command takes the place of our own host.
  std::optional<int> kernel_socket;  // The Python package serves its functions here.
  std::string python;
  std::vector<std::string> options;  // Each is KEY=VALUE.
  std::optional<double> timeout;     // This is in seconds.

  // Returns the same choice with one more option.
  RuntimeChoice With(std::string_view key, std::string_view value) const;

  // Says whether this is one of our two implementations, which run in this process.
  bool ours() const {
    return adapter.empty() && kernel.empty() && (name == "optimized" || name == "reference");
  }
  Result<conformance::Options> ParsedOptions() const;
  Result<std::unique_ptr<conformance::Runtime>> Make(double default_timeout = 60) const;
  Result<std::unique_ptr<conformance::Adapter>> MakeAdapter(double default_timeout) const;
  Result<std::unique_ptr<conformance::TimedRuntime>> MakeKernel(double default_timeout) const;
  // Returns how a reproducer calls this runtime, or nothing if it runs on another machine or in
  // the caller's own process.
  Result<std::optional<conformance::Driver>> MakeDriver() const;
  // Returns the Python that has the runtime.
  std::string Python() const;

  // Returns the arguments that make this choice.
  std::vector<std::string> Arguments() const;
};

}  // namespace nbits::cli

#endif  // NBITS_CLI_RUNTIME_CHOICE_H_
