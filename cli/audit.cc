#include "conformance/generate/audit.h"

#include <iostream>

#include "cli/commands.h"
#include "graph/model_file.h"

namespace nbits::cli {

Result<int> Audit(const AuditArguments& arguments) {
  graph::Model model = NBITS_TRY(graph::ReadModel(arguments.model, graph::Types::kInferred));
  model.dialect = arguments.dialect;
  const auto [suite, skipped] = conformance::AuditOf(model);
  for (const auto& [label, reason] : skipped) {
    std::cout << Format("not audited: {}: {}\n", OneLine(label), OneLine(reason));
  }
  if (suite.empty()) {
    return Fail("{}: found no node to audit, expected a valid quantized node with constant weights",
                arguments.model);
  }
  Cases cases = {
      suite, arguments.filters, arguments.model, {"audit", arguments.model}, Scale::kLayers};
  cases.inputs.models = {arguments.model};
  cases.skipped = skipped;
  return Judge(cases, arguments.judging);
}

}  // namespace nbits::cli
