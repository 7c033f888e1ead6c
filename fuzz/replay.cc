// Runs a target on the files that are named on the command line, without libFuzzer.

#include "base/file.h"
#include "fuzz/target.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  for (const char* path : std::span(argv, argc).subspan(1)) {
    std::cout << path << "\n" << std::flush;
    nbits::fuzz::Try(nbits::fuzz::Require(nbits::MapFile(path)).bytes);
  }
  return argc > 1 ? 0 : 1;
}
