#include "cli/runtime_choice.h"

#include <chrono>

#include "bench/bench.h"
#include "cli/environment.h"
#include "conformance/functions/function_runtime.h"
#include "conformance/run/stored_outputs.h"

namespace nbits::cli {

using conformance::bench::kPlugIn;

std::vector<std::string> PeerNames() {
  return {"onnxruntime", std::string(kPlugIn), "openvino", "tract", "backend"};
}

Result<conformance::Options> RuntimeChoice::ParsedOptions() const {
  conformance::Options parsed;
  for (const std::string& option : options) {
    const size_t equals = option.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return Fail("--option is '{}', expected KEY=VALUE", option);
    }
    parsed[option.substr(0, equals)] = option.substr(equals + 1);
  }
  return parsed;
}

Result<std::unique_ptr<conformance::Adapter>> RuntimeChoice::MakeAdapter(
    double default_timeout) const {
  std::vector<std::string> command = {"/bin/sh", "-c", adapter};
  if (adapter.empty()) {
    const Path script = NBITS_TRY(FindResource(
        Format("conformance/adapters/{}_adapter.py", name == kPlugIn ? "onnxruntime" : name)));
    command = {python.empty() ? DefaultPython() : python, "-B", script};
    if (name == kPlugIn) {
      command.push_back(
          "plugin=" +
          NBITS_TRY(FindResource("bindings/onnxruntime/libnbits_onnxruntime.so")).string());
    }
    command.append_range(options);
  } else {
    // So that an adapter in Python finds nbits_adapter.
    const Path helpers = NBITS_TRY(FindResource("conformance/adapters"));
    command[2].insert(
        0,
        R"(export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$1" PYTHONDONTWRITEBYTECODE=1; shift; )");
    command.insert(command.end(), {"sh", helpers});
  }
  return std::make_unique<conformance::Adapter>(
      adapter.empty() ? name : adapter, command,
      std::chrono::duration<double>(timeout.value_or(default_timeout)));
}

Result<std::unique_ptr<conformance::TimedRuntime>> RuntimeChoice::MakeKernel(
    double default_timeout) const {
  conformance::FunctionSource source = {
      .library = kernel,
      .host = {"/bin/sh", "-c", kernel_host},
      .socket = kernel_socket,
      .threads = optimized::AvailableThreads(),
      .timeout = std::chrono::duration<double>(timeout.value_or(default_timeout))};
  if (kernel_host.empty()) {
    source.host = {NBITS_TRY(FindResource("bindings/kernel_host/kernel_host"))};
  }
  for (const auto& [key, value] : NBITS_TRY(ParsedOptions())) {
    if (key != "threads") return Fail("found the option {}, expected threads", key);
    source.threads = NBITS_TRY(conformance::ParseThreads(value));
  }
  return conformance::FunctionRuntime::Create(std::move(source));
}

Result<std::unique_ptr<conformance::Runtime>> RuntimeChoice::Make(double default_timeout) const {
  const conformance::Options parsed = NBITS_TRY(ParsedOptions());
  if (!outputs.empty()) return conformance::StoredOutputs::Open(outputs);
  if (!kernel.empty()) return MakeKernel(default_timeout);
  if (!ours()) return MakeAdapter(default_timeout);
  if (!python.empty())
    return Fail("--python is given for {}, expected it with another --runtime", name);
  return conformance::OwnRuntime::Create(name, parsed);
}

std::vector<std::string> RuntimeChoice::Arguments() const {
  std::vector<std::string> arguments;
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) arguments.insert(arguments.end(), {flag, value});
  };
  if (name != RuntimeChoice().name) add("--runtime", name);
  add("--adapter", adapter);
  add("--outputs", outputs);
  add("--kernel", kernel);
  add("--kernel-host", kernel_host);
  add("--python", python);
  for (const std::string& option : options) add("--option", option);
  if (timeout) add("--timeout", Format("{}", *timeout));
  return arguments;
}

}  // namespace nbits::cli
