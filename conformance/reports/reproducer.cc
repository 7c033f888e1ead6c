#include "conformance/reports/reproducer.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "base/json.h"
#include "conformance/case/case_files.h"
#include "graph/model_file.h"

namespace nbits::conformance {
namespace {

constexpr size_t kMostNodesShown = 4;

// The case's own tolerances stay strict, as the format of cases says.
constexpr std::string_view kRelaxedTolerance = "relaxed_tolerance";

// These are in the order of the enum Verdict.
constexpr std::string_view kHeadlines[] = {
    "is handled correctly",          "gives a wrong result", "is refused although it is valid",
    "runs although it is malformed", "crashes the runtime",  "does not finish"};

Status WriteRelaxedTolerances(Case c, const Path& case_directory) {
  NBITS_TRY(Loosen(c, Liberties::Relaxed));
  for (size_t i = 0; i < c.data_sets.size(); ++i) {
    for (size_t j = 0; j < c.data_sets[i].expected.size(); ++j) {
      const auto& [output, tolerance] = c.data_sets[i].expected[j];
      if (!tolerance) continue;
      NBITS_TRY(
          graph::WriteTensor({output.name, *tolerance},
                             TensorPath(DataSetPath(case_directory, i), kRelaxedTolerance, j)));
    }
  }
  return {};
}

Result<std::string> Script(const Driver& driver, const CaseInfo& info, Profile profile) {
  const MappedFile script = NBITS_TRY(MapFile(driver.templates / "script.py.in"));
  const MappedFile load = NBITS_TRY(MapFile(driver.templates / (driver.name + ".py.in")));
  // A JSON object of strings is also a literal of Python.
  std::string settings = ToText(Json(driver.settings));
  if (settings.ends_with('\n')) settings.pop_back();
  return absl::StrReplaceAll(
      script.text(),
      {{"@SETTINGS@", settings},
       {"@CLASS@", kCaseClassNames[std::to_underlying(info.kind)]},
       {"@MAY_REFUSE@", info.twin.empty() ? "False" : "True"},
       {"@TOLERANCE@", profile == Profile::kStrict ? "tolerance" : kRelaxedTolerance},
       {"@TIMEOUT@", Format("{}", driver.timeout_seconds)},
       {"@LOAD@", load.text()}});
}

// Returns a line for each node, and below it one for each input that no other node computes.
std::vector<std::string> DescribeNodes(const graph::Graph& graph) {
  std::vector<std::string> lines;
  for (const graph::GraphNode& node : graph.nodes | std::views::take(kMostNodesShown)) {
    std::string& line = lines.emplace_back(node.op_type);
    for (const Attribute& attribute : node.attributes) {
      if (attribute.type == "INT") line += Format(" {}={}", attribute.name, attribute.value);
    }
    for (const std::string& name : node.inputs) {
      const auto describe = [&](const std::vector<graph::Value>& values, std::string_view source) {
        const auto value = std::ranges::find(values, name, &graph::Value::name);
        if (value == values.end()) return;
        const TensorType& type = value->declared.type;
        lines.push_back(Format("  {}: {} {}, {}", name, Name(type.element),
                               type.shape ? ToString(*type.shape) : "of any shape", source));
      };
      describe(graph.inputs, "a graph input");
      describe(graph.initializers, "an initializer");
    }
  }
  if (graph.nodes.size() > kMostNodesShown)
    lines.push_back(Format("and {} more", Counted(graph.nodes.size() - kMostNodesShown, "node")));
  return lines;
}

// Whatever a model or a runtime says goes into a block of code, where Markdown leaves it alone.
std::string CodeBlock(const std::vector<std::string>& lines) {
  std::string block;
  for (const std::string& line : lines) block += Format("    {}\n", Printable(line));
  return block;
}

std::string BugReport(const Reproducer& reproducer, const CaseResult& result, const Case& c,
                      std::string_view cause) {
  std::vector<std::string> facts = {Format("Runtime:   {}", reproducer.runtime.ToString()),
                                    Format("Host CPU:  {}", CpuName()),
                                    Format("Case:      {}", c.info.id)};
  const auto add = [&](std::string_view label, std::string_view text) {
    if (!text.empty()) facts.push_back(Format("{:11}{}", label, OneLine(text, 600)));
  };
  add("Tests:", c.info.purpose);
  add("Result:", result.message);
  add("Diagnosis:", cause);
  std::string text = Format("**The attached model {}.**\n\n{}\nThe model is:\n\n{}\n",
                            kHeadlines[std::to_underlying(result.verdict)], CodeBlock(facts),
                            CodeBlock(DescribeNodes(c.model.graph)));
  if (c.info.kind == CaseClass::kValid) {
    text += Format(
        "The expected values are the operator's formula in double precision, rounded once. Any "
        "tolerance is the worst case of the roundings that nbits's {} profile permits.\n",
        kProfileNames[std::to_underlying(reproducer.profile)]);
  }
  if (!reproducer.driver) return text;
  return text + Format(
                    "To see it, run `python {}` from the attached directory. It needs numpy, onnx "
                    "and the runtime, and exits with status 1 while the fault exists.\n",
                    kReproducerName);
}

}  // namespace

Status Reproducer::Write(const CaseResult& result, const Case& c, std::string_view cause,
                         const Path& case_directory) const {
  if (driver) {
    if (profile == Profile::kRelaxed) NBITS_TRY(WriteRelaxedTolerances(c, case_directory));
    NBITS_TRY(
        WriteFile(case_directory / kReproducerName, NBITS_TRY(Script(*driver, c.info, profile))));
  }
  return WriteFile(case_directory / kBugReportName, BugReport(*this, result, c, cause));
}

}  // namespace nbits::conformance
