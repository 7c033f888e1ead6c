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
  std::string_view name;  // `--runtime` takes this.
  // This names the script, SCRIPT_adapter.py in conformance/adapters, and the reproducers' driver.
  std::string_view script;
  std::string_view plugin;   // If this is set, the script gets this library as its option `plugin`.
  bool timing_only = false;  // It reads only the models of `nbits bench`.
};

constexpr BuiltInAdapter kBuiltInAdapters[] = {
    {"onnxruntime", "onnxruntime"},
    {"onnxruntime-nbits", "onnxruntime", "bindings/onnxruntime/libnbits_onnxruntime.so"},
    {"openvino", "openvino"},
    {"opencv", "opencv"},
    {"tract", "tract"},
    {"backend", "backend"},
    {.name = "xnnpack", .script = "xnnpack", .timing_only = true},
    {.name = "llama.cpp", .script = "llama_cpp", .timing_only = true},
    {.name = "nbits-python", .script = "nbits_python", .timing_only = true},
};

Path Absolute(const Path& path) {
  std::error_code error;
  return std::filesystem::absolute(path, error);
}

const BuiltInAdapter& AdapterOf(const RuntimeChoice& choice) {
  return *std::ranges::find(kBuiltInAdapters, choice.name, &BuiltInAdapter::name);
}

// A user's adapter gets its options in the environment, as NBITS_THREADS and the like.
Result<conformance::Options> AdapterEnvironment(const RuntimeChoice& choice) {
  conformance::Options variables = {{"ORT_DISABLE_TELEMETRY", "1"}};
  for (const auto& [key, value] : NBITS_TRY(choice.ParsedOptions()))
    variables["NBITS_" + absl::AsciiStrToUpper(key)] = value;
  return variables;
}

Result<std::vector<std::string>> BuiltInCommand(const RuntimeChoice& choice) {
  const BuiltInAdapter& adapter = AdapterOf(choice);
  std::vector<std::string> command = {
      choice.Python(), "-B",
      NBITS_TRY(FindResource(Format("conformance/adapters/{}_adapter.py", adapter.script)))};
  if (!adapter.plugin.empty()) {
    command.push_back("plugin=" + NBITS_TRY(FindResource(adapter.plugin)).string());
  }
  command.append_range(choice.options);
  return command;
}

Result<std::vector<std::string>> ShellCommand(const RuntimeChoice& choice) {
  // The path lets an adapter in Python find nbits_adapter.
  const std::string_view prelude =
      R"(export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$1" PYTHONDONTWRITEBYTECODE=1; shift; )";
  std::vector<std::string> command = {"/usr/bin/env"};
  for (const auto& [name, value] : NBITS_TRY(AdapterEnvironment(choice)))
    command.push_back(Format("{}={}", name, value));
  command.insert(command.end(), {"/bin/sh", "-c", std::string(prelude) + choice.adapter, "sh",
                                 NBITS_TRY(FindResource("conformance/adapters"))});
  return command;
}

}  // namespace

std::vector<std::string> PeerNames(bool for_timing) {
  std::vector<std::string> names;
  for (const BuiltInAdapter& adapter : kBuiltInAdapters) {
    if (for_timing || !adapter.timing_only) names.emplace_back(adapter.name);
  }
  return names;
}

RuntimeChoice RuntimeChoice::With(std::string_view key, std::string_view value) const {
  RuntimeChoice choice = *this;
  choice.options.push_back(Format("{}={}", key, value));
  return choice;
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

Result<std::optional<conformance::Driver>> RuntimeChoice::MakeDriver() const {
  if (!outputs.empty() || !kernel_host.empty() || kernel_socket) return std::nullopt;
  const Path adapters = NBITS_TRY(FindResource("conformance/adapters"));
  conformance::Driver driver = {adapters / "reproduce", "", NBITS_TRY(ParsedOptions())};
  if (timeout) driver.timeout_seconds = *timeout;
  auto& settings = driver.settings;
  if (!kernel.empty()) {
    driver.name = "kernel";
    settings["library"] = Absolute(kernel);
  } else if (!adapter.empty()) {
    driver.name = "adapter";
    settings = NBITS_TRY(AdapterEnvironment(*this));
    settings["command"] = Format(R"(export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}"{}; {})",
                                 ShellWord(adapters), adapter);
  } else if (ours()) {
    driver.name = "own";
    settings["runtime"] = name;
  } else {
    driver.name = AdapterOf(*this).script;
    if (const std::string_view plugin = AdapterOf(*this).plugin; !plugin.empty())
      settings.emplace("plugin", NBITS_TRY(FindResource(plugin)));
    // A plug-in that is no file is the name of a package.
    if (settings.contains("plugin") && Exists(settings["plugin"]))
      settings["plugin"] = Absolute(settings["plugin"]);
  }
  return driver;
}

std::string RuntimeChoice::Python() const { return python.empty() ? DefaultPython() : python; }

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
