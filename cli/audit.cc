#include "conformance/generate/audit.h"

#include <algorithm>
#include <iostream>

#include "cli/commands.h"
#include "cli/table.h"
#include "conformance/generate/real_inputs.h"
#include "graph/input_files.h"
#include "graph/model_file.h"

namespace nbits::cli {
namespace {

// A runtime may need this long to load a large model and run it.
constexpr double kWholeModelTimeout = 900;

std::string Remark(const conformance::NodeErrors& node) {
  if (node.result.verdict != conformance::Verdict::kPass) return "wrong";
  return node.StandsOut() ? Format("{:.0f} times", node.Excess()) : "";
}

void Print(const conformance::RealAudit& audit) {
  Table table = {{"error", "correct", "level 4", "", "node"}};
  for (const conformance::NodeErrors& node : audit.nodes) {
    table.push_back({Format("{:.1e}", node.measured), Format("{:.1e}", node.correct),
                     node.level4 ? Format("{:.1e}", *node.level4) : "-", Remark(node),
                     OneLine(node.label)});
  }
  std::cout
      << "On the real inputs, as shares of each output's norm: the runtime's error, a correct\n"
         "kernel's, and what rounding the activations to 8 bits costs. The worst come first.\n\n"
      << Layout(table) << "\n";
  for (const std::string& remark : audit.remarks) std::cout << Printable(remark) << "\n";
  std::cout << "\n" << std::flush;
}

// Prints the table of the chosen nodes, and returns the results of those that are wrong.
Result<std::vector<conformance::CaseResult>> AuditOnInputs(const AuditArguments& arguments,
                                                           const graph::Model& model,
                                                           const conformance::Audit& audit) {
  const conformance::Suite chosen =
      NBITS_TRY(Select(audit.suite, arguments.filters, /*with_twins=*/false));
  std::vector<conformance::AuditedNode> nodes = audit.nodes;
  std::erase_if(nodes, [&](const conformance::AuditedNode& node) {
    return !std::ranges::contains(chosen, node.info.id,
                                  [](const auto& entry) { return entry.info.id; });
  });
  const auto inputs = NBITS_TRY(graph::ReadInputs(arguments.inputs));
  const auto runtime = NBITS_TRY(arguments.judging.runtime.Make(kWholeModelTimeout));
  const conformance::RealRun run = {arguments.model, model, inputs, *runtime,
                                    arguments.judging.profile};
  const conformance::RealAudit real =
      NBITS_TRY(Within(arguments.model, AuditOnRealInputs(run, nodes)));
  Print(real);
  std::vector<conformance::CaseResult> failures;
  for (const conformance::NodeErrors& node : real.nodes) {
    if (node.result.verdict != conformance::Verdict::kPass) failures.push_back(node.result);
  }
  return failures;
}

}  // namespace

Result<int> Audit(const AuditArguments& arguments) {
  graph::Model model = NBITS_TRY(graph::ReadModel(arguments.model, graph::Types::kInferred));
  model.dialect = arguments.dialect;
  const conformance::Audit audit = conformance::AuditOf(model);
  for (const auto& [label, reason] : audit.skipped) {
    std::cout << Format("not audited: {}: {}\n", OneLine(label), OneLine(reason));
  }
  if (audit.suite.empty()) {
    return Fail("{}: found no node to audit, expected a valid quantized node with constant weights",
                arguments.model);
  }
  Cases cases = {
      audit.suite, arguments.filters, arguments.model, {"audit", arguments.model}, Scale::kLayers};
  cases.command.append_range(arguments.inputs);
  cases.inputs = {.files = {arguments.inputs.begin(), arguments.inputs.end()},
                  .models = {arguments.model}};
  cases.skipped = audit.skipped;
  if (!arguments.inputs.empty())
    cases.earlier_failures = [&] { return AuditOnInputs(arguments, model, audit); };
  return Judge(cases, arguments.judging);
}

}  // namespace nbits::cli
