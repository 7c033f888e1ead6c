// A file as a model, a tensor and an array of NumPy, with external data beside it.

#include "base/temporary_directory.h"
#include "fuzz/model_use.h"
#include "fuzz/target.h"
#include "graph/input_files.h"
#include "graph/model_file.h"

namespace nbits::fuzz {
namespace {

// The seeds point into `data`. The link leads out of the model's directory.
const Path& InputPath() {
  static const auto root = Require(TemporaryDirectory::Create());
  static const Path path = [] {
    Require(WriteFile(root.path() / "model/data", std::string(4096, '\x3c')));
    Require(WriteFile(root.path() / "other", std::string(4096, '\x3c')));
    std::filesystem::create_symlink("../other", root.path() / "model/link");
    return root.path() / "model/input";
  }();
  return path;
}

}  // namespace

void Try(Bytes input) {
  Require(WriteFile(InputPath(), std::span(&input, 1)));
  if (const auto model = graph::ReadModel(InputPath())) InspectAndRun(*model);

  if (const auto array = graph::ParseNpy({input})) Require(CheckTensor("the array", *array));

  const auto tensor = graph::ReadTensor(InputPath());
  if (!tensor) return;
  const Path copy = InputPath().string() + ".pb";
  Require(graph::WriteTensor(*tensor, copy));
  const Tensor again = Require(graph::ReadTensor(copy)).tensor;
  Require(again.dims == tensor->tensor.dims &&
          std::ranges::equal(again.bytes, tensor->tensor.bytes));
}

}  // namespace nbits::fuzz
