// The options that choose a runtime.

#ifndef NBITS_CLI_RUNTIME_CHOICE_H_
#define NBITS_CLI_RUNTIME_CHOICE_H_

#include <optional>
#include <string>
#include <vector>

#include "conformance/run/adapter.h"
#include "conformance/run/own.h"

namespace nbits::cli {

// The runtimes that have an adapter of ours.
std::vector<std::string> PeerNames();

struct RuntimeChoice {
  std::string name = "optimized";
  std::string adapter;               // A shell command, in place of the name.
  std::string outputs;               // A directory, in place of both.
  std::string kernel;                // A library of kernel functions, in place of the name.
  std::string kernel_host;           // A shell command, in place of our own host.
  std::optional<int> kernel_socket;  // The Python package serves its functions here.
  std::string python;
  std::vector<std::string> options;  // KEY=VALUE
  std::optional<double> timeout;     // In seconds.

  bool ours() const {
    return adapter.empty() && kernel.empty() && (name == "optimized" || name == "reference");
  }
  Result<conformance::Options> ParsedOptions() const;
  Result<std::unique_ptr<conformance::Runtime>> Make(double default_timeout = 60) const;
  Result<std::unique_ptr<conformance::Adapter>> MakeAdapter(double default_timeout) const;
  Result<std::unique_ptr<conformance::TimedRuntime>> MakeKernel(double default_timeout) const;

  // The arguments that make this choice.
  std::vector<std::string> Arguments() const;
};

}  // namespace nbits::cli

#endif  // NBITS_CLI_RUNTIME_CHOICE_H_
