#include "cli/outputs.h"

#include <algorithm>
#include <system_error>

#include "conformance/case/case_files.h"
#include "graph/model_file.h"

namespace nbits::cli {
namespace {

namespace fs = std::filesystem;

// Says whether `file` is part of the cases in `directory`. A report may lie beside those.
bool IsCaseFile(const Path& file, const Path& directory) {
  std::error_code error;
  const Path real = fs::canonical(file, error);
  const Path root = fs::canonical(directory, error);
  if (root.empty() || std::ranges::mismatch(root, real).in1 != root.end()) return false;
  const Path extension = real.extension();
  return real == conformance::ManifestPath(root) || extension == ".onnx" || extension == ".pb" ||
         extension == ".data";
}

}  // namespace

Status CheckOutputs(std::vector<Path> outputs, const Inputs& inputs) {
  std::erase(outputs, Path());
  std::vector<Path> files = inputs.files;
  files.append_range(inputs.models);
  // Reading a model again takes time, and only a file that exists can be part of it.
  if (std::ranges::any_of(outputs, Exists)) {
    for (const Path& model : inputs.models) {
      files.append_range(NBITS_TRY(graph::ExternalFiles(model)));
    }
  }
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    NBITS_TRY(CheckWritable(*output));
    const auto same = [&](const Path& other) {
      return !other.empty() && IsSameFile(*output, other);
    };
    const auto holds = [&](const Path& directory) { return IsCaseFile(*output, directory); };
    if (std::ranges::any_of(files, same) || std::ranges::any_of(inputs.directories, holds)) {
      return Fail("the output {} is one of the inputs, expected another file", output->string());
    }
    if (std::any_of(outputs.begin(), output, same)) {
      return Fail("two outputs go to {}, expected a file for each", output->string());
    }
  }
  return {};
}

}  // namespace nbits::cli
