#include "cli/runtime_choice.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <chrono>

#include "cli/environment.h"
#include "conformance/functions/function_runtime.h"
#include "conformance/run/stored_outputs.h"

namespace nbits::cli {
namespace {

// A runtime for which we ship an adapter.
struct BuiltInAdapter {
  std::string_view name;    // `--runtime` takes this.
  std::string_view script;  // It lies in conformance/adapters.
  std::string_view plugin;  // If this is set, the script gets this library as its option `plugin`.
};

constexpr BuiltInAdapter kBuiltInAdapters[] = {
    {"onnxruntime", "onnxruntime_adapter.py"},
    {"onnxruntime-nbits", "onnxruntime_adapter.py", "bindings/onnxruntime/libnbits_onnxruntime.so"},
    {"openvino", "openvino_adapter.py"},
    {"tract", "tract_adapter.py"},
    {"backend", "backend_adapter.py"},
};

Result<std::vector<std::string>> BuiltInCommand(const RuntimeChoice& choice) {
  const BuiltInAdapter& adapter =
      *std::ranges::find(kBuiltInAdapters, choice.name, &BuiltInAdapter::name);
  std::vector<std::string> command = {
      choice.python.empty() ? DefaultPython() : choice.python, "-B",
      NBITS_TRY(FindResource(Format("conformance/adapters/{}", adapter.script)))};
  if (!adapter.plugin.empty()) {
    command.push_back("plugin=" + NBITS_TRY(FindResource(adapter.plugin)).string());
  }
  command.append_range(choice.options);
  return command;
}

// A user's adapter gets its options in the environment, as NBITS_THREADS and the like.
Result<std::vector<std::string>> ShellCommand(const RuntimeChoice& choice) {
  // The path lets an adapter in Python find nbits_adapter.
  const std::string_view prelude =
      R"(export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$1" PYTHONDONTWRITEBYTECODE=1; shift; )";
  std::vector<std::string> command = {"/usr/bin/env", "ORT_DISABLE_TELEMETRY=1"};
  for (const auto& [key, value] : NBITS_TRY(choice.ParsedOptions())) {
    command.push_back(Format("NBITS_{}={}", absl::AsciiStrToUpper(key), value));
  }
  command.insert(command.end(), {"/bin/sh", "-c", std::string(prelude) + choice.adapter, "sh",
                                 NBITS_TRY(FindResource("conformance/adapters"))});
  return command;
}

}  // namespace

std::vector<std::string> PeerNames() {
  std::vector<std::string> names;
  for (const BuiltInAdapter& adapter : kBuiltInAdapters) names.emplace_back(adapter.name);
  return names;
}

RuntimeChoice RuntimeChoice::With(std::string_view key, std::string_view value) const {
  RuntimeChoice choice = *this;
  choice.options.push_back(Format("{}={}", key, value));
  return choice;
}

bool RuntimeChoice::RunsOurKernels() const {
  const auto* found = std::ranges::find(kBuiltInAdapters, name, &BuiltInAdapter::name);
  return found != std::end(kBuiltInAdapters) && !found->plugin.empty();
}

Result<conformance::Options> RuntimeChoice::ParsedOptions() const {
  conformance::Options parsed;
  for (const std::string& option : options) {
    const std::vector<std::string> parts = absl::StrSplit(option, absl::MaxSplits('=', 1));
    if (parts.size() < 2 || parts[0].empty()) {
      return Fail("--option is '{}', expected KEY=VALUE", option);
    }
    parsed[parts[0]] = parts[1];
  }
  return parsed;
}

Result<std::unique_ptr<conformance::Adapter>> RuntimeChoice::MakeAdapter(
    double default_timeout) const {
  const std::vector<std::string> command =
      NBITS_TRY(adapter.empty() ? BuiltInCommand(*this) : ShellCommand(*this));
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
