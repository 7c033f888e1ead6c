#include "conformance/generate/real_inputs.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/interrupt.h"
#include "base/temporary_directory.h"
#include "conformance/case/case_files.h"
#include "conformance/operators/families.h"
#include "graph/exposure.h"
#include "graph/model_file.h"
#include "graph/session.h"
#include "reference/floating.h"

namespace nbits::conformance {
namespace {

constexpr std::string_view kLevel = "accuracy_level";

// The reference is slow, so it gets only so many rows of a product: those in which the runtime is
// furthest from our FP32 kernel.
constexpr int64_t kMostJudgedRows = 32;

// Nothing is known of the tensors' sizes before the first run, so that exposes only so many nodes.
constexpr size_t kFirstNodes = 8;

// Any order of summing in FP32 may have this much error, so less counts as this.
constexpr double kRoundingError = 2e-6;
// Correct kernels with the same kind of arithmetic differ by less than this factor.
constexpr double kNotableExcess = 2;

// Returns the Euclidean distance of `got` from `truth` as a share of the latter's norm, for `count`
// elements from `first` on. A true value that is not finite is left out.
double Distance(const Tensor& got, const Tensor& truth, int64_t first, int64_t count) {
  double errors = 0;
  double values = 0;
  for (int64_t i = first; i < first + count; ++i) {
    const double value = reference::LoadFloat(truth.type, truth.bytes, i);
    if (!std::isfinite(value)) continue;
    const double error = reference::LoadFloat(got.type, got.bytes, i) - value;
    errors += std::isfinite(error) ? error * error : INFINITY;
    values += value * value;
  }
  return errors == 0 ? 0 : std::sqrt(errors / values);
}

bool AreComparable(const Tensor& a, const Tensor& b) {
  return a.type == b.type && a.dims == b.dims && IsFloating(a.type);
}

double Distance(const Tensor& got, const Tensor& truth) {
  return AreComparable(got, truth) ? Distance(got, truth, 0, truth.size()) : INFINITY;
}

// Returns the distance of each row.
std::vector<double> RowDistances(const Tensor& got, const Tensor& truth) {
  const int64_t length = truth.dims.back();
  std::vector<double> distances;
  for (int64_t first = 0; first < truth.size(); first += length)
    distances.push_back(Distance(got, truth, first, length));
  return distances;
}

// Each row counts the same here. A language model has a few huge rows, which would hide the others.
double TypicalRowDistance(const Tensor& got, const Tensor& truth) {
  const std::vector<double> distances = RowDistances(got, truth);
  double squares = 0;
  for (const double distance : distances) squares += distance * distance;
  return distances.empty() ? 0 : std::sqrt(squares / static_cast<double>(distances.size()));
}

// Returns the numbers of the rows in which `got` is furthest from `yardstick`, in order.
std::vector<int64_t> WorstRows(const Tensor& got, const Tensor& yardstick) {
  const std::vector<double> distances = RowDistances(got, yardstick);
  std::vector<int64_t> rows(distances.size());
  std::ranges::iota(rows, 0);
  std::ranges::stable_sort(rows, std::greater(), [&](int64_t row) { return distances[row]; });
  rows.resize(std::min(std::ssize(rows), kMostJudgedRows));
  std::ranges::sort(rows);
  return rows;
}

Tensor RowsOf(const Tensor& tensor, std::span<const int64_t> rows) {
  const int64_t row_bytes = tensor.dims.back() * FloatBytes(tensor.type);
  std::vector<uint8_t> bytes;
  for (const int64_t row : rows)
    bytes.append_range(tensor.bytes.subspan(row * row_bytes, row_bytes));
  return Tensor::Of(tensor.type, {std::ssize(rows), tensor.dims.back()}, std::move(bytes));
}

// This runtime answers with what another has already given.
class Recording final : public Runtime {
 public:
  explicit Recording(Tensor output) : output_(std::move(output)) {}
  RuntimeInfo info() const override { return {}; }
  Result<std::vector<Outcome>> Run(const Case&) override {
    return std::vector{Outcome{.outputs = {output_}}};
  }

 private:
  Tensor output_;
};

// Returns what a kernel gives that computes in FP32, after it has rounded its input to 8 bits if
// `level4` is set. Our kernel at level 4 would not do for that, since it does not always round.
Result<Tensor> RunCorrectly(const AuditedNode& audited, Node node, const Tensor& input,
                            bool level4) {
  node.inputs[audited.slot] = Operand::Of(input);
  const Tensor used =
      level4 ? NBITS_TRY(FindFamily(audited.op->schema.name)->input_at_level4(node)) : input;
  node.inputs[audited.slot] = Operand::Of(used);
  std::erase_if(node.attributes, [](const Attribute& a) { return a.name == kLevel; });
  optimized::Context context;
  return audited.op->make_optimized_kernel(context)->Run(node,
                                                         std::vector(node.inputs.size(), false));
}

Result<NodeErrors> Measure(const AuditedNode& audited, Tensor input, Tensor output,
                           Profile profile) {
  const Case whole = Assemble(audited.info, audited.With({&input, 1}));
  const CaseNode call = NBITS_TRY(NodesOf(whole.model, whole.data_sets[0]))[0];
  const Node& node = call.node;
  NodeErrors errors = {audited.label};
  if (FindFamily(call.op_type)->input_at_level4) {
    const Tensor yardstick = NBITS_TRY(RunCorrectly(audited, node, input, /*level4=*/false));
    errors.level4 = TypicalRowDistance(
        NBITS_TRY(RunCorrectly(audited, node, input, /*level4=*/true)), yardstick);
    if (AreComparable(output, yardstick) && output.size() > kMostJudgedRows * output.dims.back()) {
      const std::vector<int64_t> rows = WorstRows(output, yardstick);
      input = RowsOf(input, rows);
      output = RowsOf(output, rows);
    }
  }

  const Entry entry = {audited.info, [=] { return audited.CaseOf({&input, 1}); }};
  const Case c = NBITS_TRY(MakeCase(entry, profile));
  Recording recording(output);
  errors.result = NBITS_TRY(Judge(c, recording));
  errors.result.entry = entry;
  errors.result.message.insert(0, "inside the model, on its real input: ");
  const Tensor& truth = c.data_sets[0].expected[0].output.tensor;
  const bool level4 = std::ranges::any_of(
      node.attributes, [](const Attribute& a) { return a.name == kLevel && a.value == 4; });
  errors.measured = Distance(output, truth);
  errors.correct = Distance(NBITS_TRY(RunCorrectly(audited, node, input, level4)), truth);
  return errors;
}

// The whole model on the runtime, with one set of exposed values after another.
class WholeModel {
 public:
  WholeModel(const RealRun& run, Path directory) : run_(run), directory_(std::move(directory)) {}

  // Returns the model's inputs and outputs, and the inputs and outputs of `nodes`, by their names.
  Result<std::map<std::string, Tensor>> Run(std::span<const AuditedNode* const> nodes) {
    Case c = {.info = {.id = "model"},
              .model = run_.model,
              .data_sets = {{NBITS_TRY(graph::NameInputs(run_.model.graph, run_.inputs))}}};
    std::map<std::string, Tensor> values;
    for (const auto& [name, tensor] : c.data_sets[0].inputs) values[name] = tensor;
    std::vector<graph::Value>& outputs = c.model.graph.outputs;
    for (const AuditedNode* node : nodes) {
      for (const graph::Value& value : node->in_main_graph) {
        if (values.contains(value.name) ||
            std::ranges::contains(outputs, value.name, &graph::Value::name))
          continue;
        outputs.push_back(value);
      }
    }

    // Adapters keep a model by its path. Renaming the directory saves copying the weights again.
    c.directory = directory_ / std::to_string(++runs_);
    std::error_code absent_at_first;
    std::filesystem::rename(directory_ / std::to_string(runs_ - 1), c.directory, absent_at_first);
    NBITS_TRY(graph::WriteExposed(run_.model_file,
                                  std::span(outputs).subspan(run_.model.graph.outputs.size()),
                                  ModelPath(c.directory)));
    for (size_t j = 0; const graph::NamedTensor& input : c.data_sets[0].inputs) {
      NBITS_TRY(graph::WriteTensor(input, TensorPath(DataSetPath(c.directory, 0), "input", j++)));
    }

    const Outcome outcome = NBITS_TRY(run_.runtime.Run(c)).at(0);
    if (outcome.kind != Outcome::Kind::kRan) {
      return Fail(
          "{} did not run the whole model{}: {}; expected a runtime that has all its operators, "
          "such as --runtime onnxruntime, or no INPUT",
          run_.runtime.info().name, nodes.empty() ? "" : " with its tensors exposed",
          outcome.message);
    }
    for (size_t j = 0; j < outputs.size(); ++j) values[outputs[j].name] = outcome.outputs.at(j);
    return values;
  }

 private:
  const RealRun& run_;
  Path directory_;
  int runs_ = 0;
};

// Returns a phrase about the first output of the model that differs between two runs, if any does.
std::optional<std::string> Change(const graph::Model& model,
                                  const std::map<std::string, Tensor>& before,
                                  const std::map<std::string, Tensor>& after) {
  for (const graph::Value& output : model.graph.outputs) {
    const Tensor& first = before.at(output.name);
    const Tensor& second = after.at(output.name);
    if (first.dims == second.dims && std::ranges::equal(first.bytes, second.bytes)) continue;
    if (!AreComparable(first, second)) return Format("'{}'", output.name);
    return Format("'{}' by {:.1e} of its norm", output.name, Distance(second, first));
  }
  return std::nullopt;
}

}  // namespace

double NodeErrors::Excess() const { return measured / std::max(correct, kRoundingError); }

bool NodeErrors::StandsOut() const {
  return result.verdict != Verdict::kPass || Excess() > kNotableExcess;
}

Result<RealAudit> AuditOnRealInputs(const RealRun& run, std::span<const AuditedNode> nodes) {
  RealAudit audit;
  std::vector<const AuditedNode*> exposable;
  for (const AuditedNode& node : nodes) {
    if (!node.in_main_graph.empty()) exposable.push_back(&node);
  }
  if (exposable.empty()) {
    return Fail(
        "each quantized node is inside a subgraph or a function, where nothing can be exposed; "
        "expected one in the main graph, or no INPUT");
  }
  if (exposable.size() < nodes.size()) {
    audit.remarks.push_back(Format("Left to the probes: {} inside subgraphs or functions.",
                                   Counted(nodes.size() - exposable.size(), "node")));
  }

  const TemporaryDirectory scratch = NBITS_TRY(TemporaryDirectory::Create());
  WholeModel model(run, scratch.path());
  const auto unexposed = NBITS_TRY(model.Run({}));
  std::optional<std::string> change;
  int64_t most_node_bytes = 1;
  for (std::span rest(exposable); !rest.empty();) {
    const size_t room =
        audit.nodes.empty() ? kFirstNodes : run.most_exposed_bytes / most_node_bytes;
    const std::span batch = rest.first(std::clamp<size_t>(room, 1, rest.size()));
    rest = rest.subspan(batch.size());
    const auto values = NBITS_TRY(model.Run(batch));
    if (!change) change = Change(run.model, unexposed, values);
    for (const AuditedNode* node : batch) {
      NBITS_TRY(CheckInterrupt());
      const Tensor& input = values.at(node->in_main_graph[0].name);
      const Tensor& output = values.at(node->in_main_graph[1].name);
      most_node_bytes =
          std::max(most_node_bytes, std::ssize(input.bytes) + std::ssize(output.bytes));
      audit.nodes.push_back(
          NBITS_TRY(Within(node->label, Measure(*node, input, output, run.profile))));
    }
  }

  if (!change) {
    audit.remarks.emplace_back("Exposing the tensors changed no bit of the model's outputs.");
  } else if (const auto by_itself = Change(run.model, unexposed, NBITS_TRY(model.Run({})))) {
    audit.remarks.push_back(Format("The model's outputs vary from run to run: {}.", *by_itself));
  } else {
    audit.remarks.push_back(Format(
        "Exposing the tensors changed the output {}. So the runtime fuses or rewrites these nodes "
        "in the model as it is, and the table does not judge what it makes of them.",
        *change));
  }
  std::ranges::stable_sort(audit.nodes, std::greater(), [](const NodeErrors& node) {
    return std::tuple(node.result.verdict != Verdict::kPass, node.StandsOut() ? node.Excess() : 0,
                      node.level4);
  });
  return audit;
}

}  // namespace nbits::conformance
