#include <iostream>

#include "cli/commands.h"
#include "cli/outputs.h"
#include "conformance/case/case_files.h"
#include "graph/input_files.h"
#include "graph/model_file.h"
#include "graph/session.h"

namespace nbits::cli {

Result<int> Run(const RunArguments& arguments) {
  const auto runtime = NBITS_TRY(conformance::OwnRuntime::Create(
      arguments.runtime.name, NBITS_TRY(arguments.runtime.ParsedOptions())));
  graph::Model model = NBITS_TRY(graph::ReadModel(arguments.model));
  model.dialect = arguments.dialect;
  std::vector<Path> paths(model.graph.outputs.size());
  for (size_t j = 0; j < paths.size(); ++j) {
    paths[j] = conformance::TensorPath(arguments.output, "output", j);
  }
  NBITS_TRY(CheckOutputs(paths, {.files = {arguments.inputs.begin(), arguments.inputs.end()},
                                 .models = {arguments.model}}));
  const auto inputs = NBITS_TRY(graph::ReadInputs(arguments.inputs));

  const auto outputs = NBITS_TRY(
      Within(arguments.model,
             graph::Session(model, runtime->backend(), graph::Session::Use::kOnce).Run(inputs)));
  for (size_t j = 0; j < outputs.size(); ++j) {
    const auto& [name, tensor] = outputs[j];
    NBITS_TRY(graph::WriteTensor(outputs[j], paths[j]));
    std::cout << Printable(Format("{}: {} {} {}", paths[j].string(), name, Name(tensor.type),
                                  ToString(tensor.dims)))
              << "\n";
  }
  return 0;
}

}  // namespace nbits::cli
