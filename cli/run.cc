#include <iostream>

#include "cli/commands.h"
#include "conformance/case/case_files.h"
#include "graph/model_file.h"
#include "graph/session.h"

namespace nbits::cli {

Result<int> Run(const RunArguments& arguments) {
  const auto runtime = NBITS_TRY(conformance::OwnRuntime::Create(
      arguments.runtime.name, NBITS_TRY(arguments.runtime.ParsedOptions())));
  const graph::Model model = NBITS_TRY(graph::ReadModel(arguments.model));
  std::vector<graph::NamedTensor> inputs;
  inputs.reserve(arguments.inputs.size());
  for (const std::string& path : arguments.inputs)
    inputs.push_back(NBITS_TRY(graph::ReadTensor(path)));

  const auto outputs = NBITS_TRY(
      Within(arguments.model,
             graph::Session(model, runtime->backend(), graph::Session::Use::kOnce).Run(inputs)));
  for (size_t j = 0; j < outputs.size(); ++j) {
    const auto& [name, tensor] = outputs[j];
    const Path path = conformance::TensorPath(arguments.output, "output", j);
    NBITS_TRY(graph::WriteTensor(outputs[j], path));
    std::cout << Printable(Format("{}: {} {} {}", path.string(), name, Name(tensor.type),
                                  ToString(tensor.dims)))
              << "\n";
  }
  return 0;
}

}  // namespace nbits::cli
