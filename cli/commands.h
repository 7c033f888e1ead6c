// The subcommands, each with its arguments as parsed. docs/command.md describes them.
//
// A subcommand returns its exit status, 0 or 1. An error is status 2.

#ifndef NBITS_CLI_COMMANDS_H_
#define NBITS_CLI_COMMANDS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "cli/judging.h"
#include "cli/runtime_choice.h"
#include "cli/suite_choice.h"
#include "conformance/generate/oracle.h"

namespace nbits::cli {

struct CheckArguments {
  Judging judging;
  SuiteChoice suite;
  bool list = false;
};
Result<int> Check(const CheckArguments& arguments);

struct AuditArguments {
  Judging judging;
  std::string model;
  std::vector<std::string> inputs;
  std::vector<std::string> filters;
  Dialect dialect = Dialect::kOnnxRuntime;
};
Result<int> Audit(const AuditArguments& arguments);

struct ScoreboardArguments {
  std::vector<std::string> reports;
  std::string html;
};
Result<int> Scoreboard(const ScoreboardArguments& arguments);

struct DiffArguments {
  std::string before;
  std::string after;
};
Result<int> Diff(const DiffArguments& arguments);

struct RunArguments {
  RuntimeChoice runtime;
  std::string model;
  std::vector<std::string> inputs;
  std::string output;
  Dialect dialect = Dialect::kOnnxRuntime;
};
Result<int> Run(const RunArguments& arguments);

struct ExportArguments {
  SuiteChoice suite;
  std::string directory;
};
Result<int> Export(const ExportArguments& arguments);

struct InspectArguments {
  std::string model;
  int threads = 0;  // 0 stands for one thread on each CPU.
  Dialect dialect = Dialect::kOnnxRuntime;
};
Result<int> Inspect(const InspectArguments& arguments);

struct FuseArguments {
  std::string input;
  std::string output;
  Dialect dialect = Dialect::kOnnxRuntime;
};
Result<int> Fuse(const FuseArguments& arguments);

struct HuntArguments {
  RuntimeChoice runtime;
  conformance::Profile profile = conformance::Profile::kStrict;
  std::vector<std::string> conditions;
  double seconds = 60;
  uint64_t seed = 0;
  bool malformed = false;
  Dialect dialect = Dialect::kCore;
  std::string output = "nbits-findings";
};
Result<int> Hunt(const HuntArguments& arguments);

struct BenchArguments {
  std::vector<std::string> runtimes;
  bool four_peers = false;
  std::vector<std::string> adapters;
  std::vector<std::string> kernels;
  std::string kernel_host;
  std::string python;
  std::string isa;
  bool quick = false;
  int random_shapes = 0;
  uint64_t seed = 1;
  std::vector<std::string> shapes;
  std::vector<std::string> ids;
  std::vector<int> threads;  // Without any, each point runs on one thread and on all.
  std::string filter = "*";
  std::string json;
};
Result<int> Bench(const BenchArguments& arguments);
// Returns the names that its `runtimes` may have.
std::vector<std::string> BenchRuntimeNames();

struct PrefixArguments {};
Result<int> Prefix(const PrefixArguments& arguments);

}  // namespace nbits::cli

#endif  // NBITS_CLI_COMMANDS_H_
