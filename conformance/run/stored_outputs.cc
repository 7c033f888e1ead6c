#include "conformance/run/stored_outputs.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <system_error>

#include "conformance/case/case_files.h"
#include "graph/model_file.h"

namespace nbits::conformance {

using enum Outcome::Kind;

Outcome ReadOutputs(const Path& directory, size_t count) {
  Outcome outcome;
  for (size_t j = 0; j < count; ++j) {
    const auto output = graph::ReadTensor(TensorPath(directory, "output", j));
    if (!output) {
      // The directory's name is random, and would make equal messages differ.
      std::string message = output.error().message;
      const std::string prefix = directory.string() + "/";
      if (message.contains(prefix)) message.erase(message.find(prefix), prefix.size());
      return {kUnreadable, {}, message};
    }
    outcome.outputs.push_back(output->tensor);
  }
  return outcome;
}

Result<std::unique_ptr<StoredOutputs>> StoredOutputs::Open(const Path& directory) {
  std::error_code error;
  const std::filesystem::directory_iterator cases(directory, error);
  if (error) return Fail("cannot read {}: {}", directory.string(), error.message());
  if (Exists(ManifestPath(directory))) {
    return Fail(
        "{} holds exported cases, whose outputs are the expected ones; expected a directory with "
        "only your runtime's",
        directory.string());
  }
  if (std::ranges::none_of(cases, [](const Path& c) { return Exists(DataSetPath(c, 0)); })) {
    return Fail("found no outputs in {}, expected <id>/test_data_set_0/output_0.pb",
                directory.string());
  }
  auto runtime = std::make_unique<StoredOutputs>();
  runtime->directory_ = directory;
  return runtime;
}

Result<std::vector<Outcome>> StoredOutputs::Run(const Case& c) {
  if (Exists(ModelPath(directory_ / c.info.id))) {
    return Fail(
        "{} has the model, so its outputs may be the expected ones; expected only your runtime's "
        "files",
        (directory_ / c.info.id).string());
  }
  std::vector<Outcome> outcomes;
  for (size_t i = 0; i < c.data_sets.size() && (i == 0 || outcomes.back().kind == kRan); ++i) {
    const Path folder = DataSetPath(directory_ / c.info.id, i);
    if (Exists(TensorPath(folder, "tolerance", 0))) {
      return Fail(
          "{} has a tolerance, so its output may be the expected one; expected only your runtime's "
          "files",
          folder.string());
    }
    if (Exists(TensorPath(folder, "output", 0))) {
      outcomes.push_back(ReadOutputs(folder, c.model.graph.outputs.size()));
    } else if (const Result<MappedFile> why = MapFile(folder / "refused.txt");
               why && !absl::StripAsciiWhitespace(why->text()).empty()) {
      outcomes.push_back({kRefused, {}, OneLine(why->text(), 2000)});
    } else {
      outcomes.push_back({kCrashed,
                          {},
                          Format("it left neither an output nor a reason in refused.txt in {}",
                                 folder.filename().string())});
    }
  }
  return outcomes;
}

}  // namespace nbits::conformance
