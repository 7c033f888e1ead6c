// Where the command finds its own files, and how a user would type it.

#ifndef NBITS_CLI_ENVIRONMENT_H_
#define NBITS_CLI_ENVIRONMENT_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace nbits::cli {

// Under `bazel run`, goes back to the caller's directory, so that relative paths are the caller's.
Status EnterCallersDirectory();

// Returns the directory above the command's own, which in an installation has bin, include and lib.
Path InstallationPrefix();

// Returns what `--python` defaults to. The wheel's launcher names its own Python in the
// environment.
std::string DefaultPython();

// Finds a file or directory that ships with the command, by its path in the source tree.
Result<Path> FindResource(std::string_view path);

// Returns the word, quoted if a shell would otherwise change it.
std::string ShellWord(const std::string& word);

// Returns the shell command that runs nbits with these arguments.
std::string CommandLine(const std::vector<std::string>& arguments);

}  // namespace nbits::cli

#endif  // NBITS_CLI_ENVIRONMENT_H_
