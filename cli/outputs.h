// What a subcommand checks about the files that it will write, before it starts to work.

#ifndef NBITS_CLI_OUTPUTS_H_
#define NBITS_CLI_OUTPUTS_H_

#include <vector>

#include "base/file.h"

namespace nbits::cli {

// These are the files that a subcommand reads. An empty path stands for an option that is not
// given.
struct Inputs {
  std::vector<Path> files;
  std::vector<Path> models;       // Their external data is read too.
  std::vector<Path> directories;  // They hold cases, or a runtime's outputs for cases.
};

// Fails if an output cannot be written, or would replace an input or another output. Empty paths
// are skipped.
Status CheckOutputs(std::vector<Path> outputs, const Inputs& inputs);

}  // namespace nbits::cli

#endif  // NBITS_CLI_OUTPUTS_H_
