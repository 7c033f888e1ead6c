#include "cli/environment.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace nbits::cli {
namespace {

namespace fs = std::filesystem;

Path Program() {
  std::error_code error;
  return fs::read_symlink("/proc/self/exe", error);
}

}  // namespace

std::string ShellWord(const std::string& word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) || std::string_view("-_./=:,+@").contains(c);
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

Status EnterCallersDirectory() {
  const char* directory = std::getenv("BUILD_WORKING_DIRECTORY");
  std::error_code error;
  if (directory) fs::current_path(directory, error);
  if (error) return Fail("cannot enter {}: {}", directory, error.message());
  return {};
}

Path InstallationPrefix() { return Program().parent_path().parent_path(); }

std::string DefaultPython() {
  const char* python = std::getenv("NBITS_DEFAULT_PYTHON");
  return python && *python ? python : "python3";
}

Result<Path> FindResource(std::string_view path) {
  std::error_code error;
  const Path prefix = InstallationPrefix();
  // An installation keeps its machine code apart from its data.
  for (const char* directory : {"lib", "lib/nbits"}) {
    Path binary = prefix / directory / Path(path).filename();
    if (fs::is_regular_file(binary, error)) return binary;
  }
  std::vector<Path> roots = {prefix / "share/nbits"};
  // In a test the program's own runfiles may be stale.
  if (const char* runfiles = std::getenv("TEST_SRCDIR")) roots.push_back(Path(runfiles) / "nbits");
  roots.push_back(Path(Program().string() + ".runfiles") / "nbits");
  for (const Path& root : roots) {
    if (fs::exists(root / path, error)) return root / path;
  }
  return Fail("cannot find {}, expected it in {}", path, roots[0].string());
}

std::string CommandLine(const std::vector<std::string>& arguments) {
  std::vector<std::string> words = {ShellWord(program_invocation_name)};
  if (const char* workspace = std::getenv("BUILD_WORKSPACE_DIRECTORY")) {
    std::error_code error;
    const Path bazel = fs::proximate(Path(workspace) / "tools/bazel", error);
    words = {ShellWord(bazel.has_parent_path() ? bazel : "." / bazel), "run", "//:nbits", "--"};
  }
  for (const std::string& argument : arguments) words.push_back(ShellWord(argument));
  return Join(words, " ");
}

}  // namespace nbits::cli
