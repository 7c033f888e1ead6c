#include "bindings/onnxruntime/attributes.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <string>

namespace nbits::onnxruntime {
namespace {

// This maps the name of each attribute to its value as text.
using Texts = std::map<std::string, std::string>;

// While this thread opens a probe, the attributes of the probe's node go here.
thread_local Texts* probed = nullptr;

// Lists, tensors and graphs have no text, and so never pass for a default.
std::optional<std::string> TextOf(Ort::ConstOpAttr attribute) {
  if (int64_t number; attribute.GetValue(number).IsOK()) return Format("{}", number);
  if (float number; attribute.GetValue(number).IsOK()) return Format("{}", number);
  if (std::string text; attribute.GetValue(text).IsOK()) return Format("'{}'", Printable(text));
  return std::nullopt;
}

// Declares each of `values` under a new name, with its type and shape, and returns the names.
std::vector<std::string> Declare(const std::vector<GraphValue>& values, std::string_view prefix,
                                 std::vector<Ort::ValueInfo>& declarations) {
  std::vector<std::string> names;
  for (const GraphValue value : values) {
    names.push_back(value ? Format("{}{}", prefix, names.size()) : "");
    if (value) declarations.emplace_back(names.back(), value.TypeInfo());
  }
  return names;
}

// The probe is a copy of `node` with only its known integer attributes, which include all that our
// operators require.
Ort::Model MakeProbe(GraphNode node, const std::vector<std::string_view>& known) {
  std::vector<Ort::OpAttr> attributes;
  for (const Ort::ConstOpAttr attribute : node.GetAttributes()) {
    const std::string name = attribute.GetName();
    if (int64_t value; std::ranges::contains(known, name) && attribute.GetValue(value).IsOK())
      attributes.emplace_back(name.c_str(), &value, 1, ORT_OP_ATTR_INT);
  }
  std::vector<Ort::ValueInfo> inputs;
  std::vector<Ort::ValueInfo> outputs;
  Ort::Node copy(node.GetOperatorType(), node.GetDomain(), "probe",
                 Declare(node.GetInputs(), "input", inputs),
                 Declare(node.GetOutputs(), "output", outputs), attributes);
  Ort::Graph graph;
  graph.SetInputs(inputs);
  graph.SetOutputs(outputs);
  graph.AddNode(copy);
  std::vector<Ort::Model::DomainOpsetPair> opsets = {{node.GetDomain(), node.GetSinceVersion()}};
  constexpr int kAnyOpset = 21;  // A model must import the standard operators.
  if (!node.GetDomain().empty()) opsets.emplace_back("", kAnyOpset);
  Ort::Model model(opsets);
  model.AddGraph(graph);
  return model;
}

Texts Probe(GraphNode node, const std::vector<std::string_view>& known) {
  Texts found;
  probed = &found;
  try {
    OrtEnv* shared = nullptr;  // A process has one environment, and this is a reference to it.
    Ort::ThrowOnError(Ort::GetApi().CreateEnv(ORT_LOGGING_LEVEL_FATAL, kProviderName, &shared));
    Ort::Env environment(shared);
    std::vector<Ort::ConstEpDevice> devices = environment.GetEpDevices();
    std::erase_if(devices, [](Ort::ConstEpDevice device) {
      return std::string_view(device.EpName()) != kProviderName;
    });
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1).SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
    options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
    options.AppendExecutionProvider_V2(environment, devices, Ort::KeyValuePairs());
    const Ort::Session session(environment, MakeProbe(node, known), options);
  } catch (const Ort::Exception&) {  // NOLINT(bugprone-empty-catch)
    // If it failed before the node was offered, no default is known. A later failure is no loss.
  }
  probed = nullptr;
  return found;
}

bool IsDefault(GraphNode node, Ort::ConstOpAttr attribute,
               const std::vector<std::string_view>& known) {
  static std::mutex mutex;
  static std::map<std::string, Texts> by_operator;
  const std::scoped_lock lock(mutex);
  Texts& defaults = by_operator[Format("{} {} {}", node.GetDomain(), node.GetOperatorType(),
                                       node.GetSinceVersion())];
  if (defaults.empty()) defaults = Probe(node, known);
  const auto found = defaults.find(attribute.GetName());
  return found != defaults.end() && found->second == TextOf(attribute);
}

}  // namespace

Status CheckAttributes(GraphNode node, const std::vector<std::string_view>& known) {
  for (const Ort::ConstOpAttr attribute : node.GetAttributes()) {
    const std::string name = attribute.GetName();
    // ONNX sets names with two underscores aside for notes that mean nothing to the operator.
    if (std::ranges::contains(known, name) || name.starts_with("__")) continue;
    if (IsDefault(node, attribute, known)) continue;
    return Fail("the unknown attribute {} is {}, expected its default", Printable(name),
                TextOf(attribute).value_or("set"));
  }
  return {};
}

bool ReadIfProbe(Ort::ConstGraph graph) {
  if (!probed) return false;
  for (const GraphNode node : graph.GetNodes()) {
    for (const Ort::ConstOpAttr attribute : node.GetAttributes()) {
      if (const auto text = TextOf(attribute)) (*probed)[attribute.GetName()] = *text;
    }
  }
  return true;
}

}  // namespace nbits::onnxruntime
