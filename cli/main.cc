// The nbits command: its options, and nothing else.

#include <absl/strings/str_split.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <functional>
#include <iostream>
#include <memory>
#include <new>
#include <random>
#include <ranges>
#include <span>

#include "base/interrupt.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/environment.h"
#include "schema/operator_schema.h"

namespace nbits::cli {
namespace {

constexpr int kUnusable = 2;
constexpr double kLongestSeconds = 1e8;

std::string Description() {
  const auto names = OperatorSchemas() | std::views::transform(&OperatorSchema::name);
  return Format("Conformance tests for com.microsoft {}.", Join(names, " and "));
}

// An unset variable in a script gives an empty argument, which must never pass for a default.
Status CheckNoneIsEmpty(std::span<char*> arguments) {
  for (size_t i = 1; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    if (argument.empty()) {
      return Fail("the argument after '{}' is empty, expected a value", arguments[i - 1]);
    }
    if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
      return Fail("the value of '{}' is empty, expected one", argument);
    }
  }
  return {};
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", Format("nbits {}", kVersion));
    app_.require_subcommand(0, 1);
    AddCheck();
    AddAudit();
    AddScoreboard();
    AddDiff();
    AddRun();
    AddExport();
    AddInspect();
    AddFuse();
    AddHunt();
    AddBench();
    Add("prefix", "Print the directory that has our include, lib and share", Prefix);
  }

  Result<int> Main(int argc, char** argv) {
    NBITS_TRY(CheckNoneIsEmpty(std::span(argv, argc)));
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kUnusable;
    }
    if (!chosen_) {
      std::cerr << app_.help();
      return kUnusable;
    }
    NBITS_TRY(EnterCallersDirectory());
    return chosen_();
  }

 private:
  template <class Arguments>
  std::pair<CLI::App&, Arguments&> Add(const char* name, const char* summary,
                                       Result<int> (*run)(const Arguments&)) {
    const auto arguments = std::make_shared<Arguments>();
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.callback([=, this] { chosen_ = [=] { return run(*arguments); }; });
    return {command, *arguments};
  }

  static CLI::Option* AddOptions(CLI::App& command, RuntimeChoice& runtime) {
    return command
        .add_option("--option", runtime.options, "A setting of the runtime; may be repeated")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
  }

  template <class Libraries>
  static CLI::Option* AddKernel(CLI::App& command, Libraries& libraries, std::string& host) {
    auto* kernel =
        command.add_option("--kernel", libraries, "A library with functions of nbits_kernel.h")
            ->type_name("LIBRARY");
    command.add_option("--kernel-host", host, "A shell command that starts its host elsewhere")
        ->type_name("COMMAND")
        ->needs(kernel);
    return kernel;
  }

  static void AddRuntime(CLI::App& command, RuntimeChoice& runtime) {
    std::vector<std::string> names = {"optimized", "reference"};
    names.append_range(PeerNames());
    auto* name = command.add_option("--runtime", runtime.name, "The runtime to judge")
                     ->check(CLI::IsMember(names))
                     ->capture_default_str();
    auto* python = command
                       .add_option("--python", runtime.python,
                                   Format("The Python that has it [{}]", DefaultPython()))
                       ->type_name("PATH");
    auto* options = AddOptions(command, runtime);
    command
        .add_option("--adapter", runtime.adapter,
                    "A shell command that speaks the adapter protocol")
        ->type_name("COMMAND")
        ->excludes(name, python, options);
    auto* kernel = AddKernel(command, runtime.kernel, runtime.kernel_host)
                       ->excludes(name, python)
                       ->excludes("--adapter");
    // The help leaves this one out, since only the Python package gives it.
    command.add_option("--kernel-socket", runtime.kernel_socket)->needs(kernel)->group("");
    command
        .add_option("--timeout", runtime.timeout,
                    "Seconds that an adapter or a kernel has for a call [60]")
        ->check(CLI::Range(0.001, kLongestSeconds).description(""));
  }

  static CLI::Option* AddOnly(CLI::App& command, std::vector<std::string>& conditions) {
    return command
        .add_option("--only", conditions,
                    "What the kernel supports: KEY=A,B, KEY>=N, KEY<=N or KEY%N=0; may be repeated")
        ->type_name("CONDITION")
        ->allow_extra_args(false);
  }

  static void AddSuite(CLI::App& command, SuiteChoice& suite) {
    auto* names = command
                      .add_option("--suite", suite.names,
                                  "A list of suites [golden; with --only, full,layers,graphs]")
                      ->delimiter(',')
                      ->allow_extra_args(false)
                      ->transform(CLI::IsMember(SuiteNames(), CLI::ignore_case));
    auto* directory =
        command.add_option("--cases", suite.directory, "Exported cases, in place of a suite")
            ->type_name("DIR")
            ->excludes(names);
    auto* only = AddOnly(command, suite.conditions);
    command.add_option("--id", suite.ids, "The valid case that this id spells; may be repeated")
        ->type_name("ID")
        ->allow_extra_args(false)
        ->excludes(names, directory, only);
    AddFilters(command, suite.filters);
  }

  static void AddFilters(CLI::App& command, std::vector<std::string>& filters) {
    command.add_option("--filter", filters, "Only the ids that match; may be repeated")
        ->type_name("GLOB")
        ->allow_extra_args(false);
  }

  static void AddProfile(CLI::App& command, conformance::Profile& profile) {
    command
        .add_option_function<std::string>(
            "--profile",
            [&](const std::string& name) {
              profile =
                  name == "strict" ? conformance::Profile::kStrict : conformance::Profile::kRelaxed;
            },
            "What a correct kernel may do [strict]")
        ->check(CLI::IsMember({"strict", "relaxed"}));
  }

  static void AddDialect(CLI::App& command, Dialect& dialect) {
    command
        .add_option_function<std::string>(
            "--dialect",
            [&](const std::string& name) {
              dialect = name == kDialectNames[0] ? Dialect::kCore : Dialect::kOnnxRuntime;
            },
            Format("Which nodes are legal [{}]", kDialectNames[std::to_underlying(dialect)]))
        ->transform(CLI::IsMember(
            std::vector<std::string>(std::begin(kDialectNames), std::end(kDialectNames)),
            CLI::ignore_case));
  }

  static void AddJudging(CLI::App& command, Judging& judging) {
    AddRuntime(command, judging.runtime);
    AddProfile(command, judging.profile);
    command.add_option("--jobs", judging.jobs, "Cases to run at once")->check(CLI::Range(1, 256));
    command.add_option("--repeat", judging.repeats, "Runs of each case, to catch races")
        ->check(CLI::Range(1, 1'000'000));
    command.add_option("--sweep", judging.sweep, "Run each case under each value of a setting")
        ->type_name("KEY=VALUE,...");
    const auto add_file = [&](const char* name, std::string& path, const char* summary) {
      return command.add_option(name, path, summary)->type_name("FILE");
    };
    auto* list = add_file("--known-failures", judging.known_failures, "The failures to expect");
    command
        .add_flag("--update-known-failures", judging.update_known_failures,
                  "Write that file to match this run")
        ->needs(list);
    add_file("--json", judging.json, "Write every verdict as JSON");
    add_file("--junit", judging.junit, "Write JUnit XML");
    add_file("--html", judging.html, "Write a page for people");
    command
        .add_option("--probe-seconds", judging.probe_seconds,
                    "Time for further runs that narrow failures down [10, or 60 with layers]")
        ->check(CLI::Range(0.0, 86400.0));
    command
        .add_option("--reproducers", judging.reproducers,
                    "Save a case of each cause, with a script that needs no nbits")
        ->type_name("DIR");
  }

  void AddCheck() {
    auto [command, arguments] = Add("check", "Judge a runtime on a suite of cases", Check);
    AddSuite(command, arguments.suite);
    command.add_option("--group", arguments.judging.groups, "Only this group; may be repeated")
        ->type_name("NAME")
        ->allow_extra_args(false);
    AddJudging(command, arguments.judging);
    command.add_flag("--list", arguments.list, "Print each case's id and group, and run none")
        ->excludes("--json", "--junit", "--html", "--reproducers", "--known-failures");
    command
        .add_option("--outputs", arguments.judging.runtime.outputs,
                    "Judge outputs that were made elsewhere")
        ->type_name("DIR")
        ->excludes("--runtime", "--adapter", "--kernel", "--python", "--option", "--sweep");
  }

  void AddAudit() {
    auto [command, arguments] =
        Add("audit", "Judge a runtime on a model's own nodes and weights", Audit);
    command.add_option("MODEL", arguments.model, "An .onnx file")->required();
    command.add_option("INPUT", arguments.inputs, "A .pb or .npy file for each of its real inputs");
    AddFilters(command, arguments.filters);
    AddJudging(command, arguments.judging);
    AddDialect(command, arguments.dialect);
  }

  void AddScoreboard() {
    auto [command, arguments] = Add("scoreboard", "Set reports side by side", Scoreboard);
    command.add_option("REPORT", arguments.reports, "Files that --json wrote")->required();
    command.add_option("--html", arguments.html, "Write it as a page too")->type_name("FILE");
  }

  void AddDiff() {
    auto [command, arguments] = Add("diff", "Say what changed between two reports", Diff);
    command.add_option("OLD", arguments.before, "A file that --json wrote")->required();
    command.add_option("NEW", arguments.after, "A later one")->required();
  }

  void AddRun() {
    auto [command, arguments] = Add("run", "Run a model on one of our implementations", Run);
    command.add_option("MODEL", arguments.model, "An .onnx file")->required();
    command.add_option("INPUT", arguments.inputs, "A .pb or .npy file for each input");
    command.add_option("--output", arguments.output, "Where output_<j>.pb go")
        ->type_name("DIR")
        ->required();
    command.add_option("--runtime", arguments.runtime.name, "The implementation")
        ->check(CLI::IsMember({"optimized", "reference"}))
        ->capture_default_str();
    AddOptions(command, arguments.runtime);
    AddDialect(command, arguments.dialect);
  }

  void AddExport() {
    auto [command, arguments] =
        Add("export", "Write cases in the layout of ONNX's backend tests", Export);
    command.add_option("DIR", arguments.directory, "Where they go")->required();
    AddSuite(command, arguments.suite);
  }

  void AddInspect() {
    auto [command, arguments] = Add("inspect", "List a model's quantized nodes", Inspect);
    command.add_option("MODEL", arguments.model, "An .onnx file")->required();
    command.add_option("--threads", arguments.threads, "The threads to size scratch for")
        ->check(CLI::Range(1, 1024));
    AddDialect(command, arguments.dialect);
  }

  void AddFuse() {
    auto [command, arguments] =
        Add("fuse", "Fold each Add of a bias into the node before it", Fuse);
    command.add_option("IN", arguments.input, "An .onnx file")->required();
    command.add_option("OUT", arguments.output, "The file to write")->required();
    AddDialect(command, arguments.dialect);
  }

  void AddHunt() {
    auto [command, arguments] = Add("hunt", "Try random cases, and shrink each failure", Hunt);
    AddRuntime(command, arguments.runtime);
    AddProfile(command, arguments.profile);
    AddOnly(command, arguments.conditions);
    arguments.seed = std::random_device()();
    command.add_flag("--malformed", arguments.malformed, "Corrupt each case, and expect a refusal");
    command.add_option("--seconds", arguments.seconds, "How long to search")
        ->check(CLI::Range(0.001, kLongestSeconds).description(""))
        ->capture_default_str();
    command.add_option("--seed", arguments.seed, "Repeats an earlier search [random]");
    command.add_option("--output", arguments.output, "Where minimal cases go")
        ->type_name("DIR")
        ->capture_default_str();
    AddDialect(command, arguments.dialect);
  }

  void AddBench() {
    auto [command, arguments] =
        Add("bench", "Time our implementation beside other runtimes", Bench);
    command.add_option("--runtime", arguments.runtimes, "A peer; may be repeated")
        ->check(CLI::IsMember(BenchRuntimeNames()));
    command.add_flag("--peers", arguments.four_peers,
                     "ONNX Runtime, OpenVINO, XNNPACK and llama.cpp as peers");
    command
        .add_option("--python", arguments.python,
                    Format("The Python that has them [{}]", DefaultPython()))
        ->type_name("PATH");
    command.add_option("--adapter", arguments.adapters, "A peer's shell command; may be repeated")
        ->type_name("COMMAND");
    AddKernel(command, arguments.kernels, arguments.kernel_host);
    command.add_option("--isa", arguments.isa, "Our instruction set [the best]");
    auto* quick = command.add_flag("--quick", arguments.quick, "A part of the grid");
    auto* random = command
                       .add_option("--random", arguments.random_shapes,
                                   "So many random shapes, in place of the grid")
                       ->check(CLI::Range(1, 1000))
                       ->excludes(quick);
    command.add_option("--seed", arguments.seed, "For the random shapes")
        ->needs(random)
        ->capture_default_str();
    command.add_option("--shape", arguments.shapes, "This product at both levels; may be repeated")
        ->type_name("MxKxN")
        ->excludes(quick);
    auto* ids = command.add_option("--point", arguments.ids, "This point; may be repeated")
                    ->type_name("ID")
                    ->excludes(quick);
    command.add_option("--threads", arguments.threads, "A list of thread counts [1 and all]")
        ->delimiter(',')
        ->check(CLI::Range(1, 1024))
        ->excludes(ids);
    command.add_option("--filter", arguments.filter, "Only this class, or the points that match")
        ->type_name("GLOB");
    command.add_option("--json", arguments.json, "Write every figure to a file")->type_name("FILE");
  }

  CLI::App app_{Description(), "nbits"};
  std::function<Result<int>()> chosen_;
};

// The error may quote an adapter's traceback, whose lines are kept.
void PrintError(const Error& error) {
  const std::vector<std::string> lines = absl::StrSplit(error.ToString(), '\n');
  std::cerr << "nbits: " << Join(lines | std::views::transform(Printable), "\n  ") << "\n";
}

}  // namespace
}  // namespace nbits::cli

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  nbits::CatchInterrupts();
  std::signal(SIGXFSZ, SIG_IGN);  // A quota is then an error of the write, as a full disk is.
  nbits::Result<int> status;
  try {
    status = nbits::cli::Parser().Main(argc, argv);
  } catch (const std::bad_alloc&) {
    status = nbits::Fail("out of memory");
  }
  std::cout.flush();
  nbits::RaiseInterrupt();
  if (status && (!std::cout || std::ferror(stdout))) {
    status = nbits::Fail("cannot write to standard output");
  }
  if (!status) nbits::cli::PrintError(status.error());
  return status.value_or(nbits::cli::kUnusable);
}
