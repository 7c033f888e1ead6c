#include "graph/session.h"

#include <algorithm>
#include <set>
#include <string>
#include <unordered_map>

#include "base/file.h"
#include "graph/functions.h"
#include "graph/standard_ops.h"

namespace nbits::graph {
namespace {

Status CheckAgainstDeclaration(const Value& input, const Tensor& tensor) {
  if (input.declared.encoded) {
    return Fail("input '{}' is an encoded value, expected an initializer for it", input.name);
  }
  NBITS_TRY(CheckTensor(Format("input '{}'", input.name), tensor));
  const TensorType& type = input.declared.type;
  const auto fits = [](const Dim& dim, int64_t size) { return !dim.known() || dim == size; };
  if ((type.element == ElementType::kUnknown || type.element == tensor.type) &&
      (!type.shape || std::ranges::equal(*type.shape, tensor.dims, fits))) {
    return {};
  }
  return Fail("input '{}' is {} {}, expected {}", input.name, Name(tensor.type),
              ToString(tensor.dims), type.ToString());
}

// For each value that a graph is done with before its end, the last node that reads it.
std::unordered_map<std::string_view, const GraphNode*> LastReaders(const Graph& graph) {
  std::unordered_map<std::string_view, const GraphNode*> last;
  for (const GraphNode& node : graph.nodes) {
    ForEachRead(node, [&](const std::string& name) { last[name] = &node; });
  }
  for (const Value& output : graph.outputs) last.erase(output.name);
  return last;
}

}  // namespace

std::vector<const Value*> RequiredInputs(const Graph& graph) {
  std::set<std::string_view> initialized;
  for (const Value& value : graph.initializers) initialized.insert(value.name);
  std::vector<const Value*> required;
  for (const Value& input : graph.inputs) {
    if (!initialized.contains(input.name)) required.push_back(&input);
  }
  return required;
}

Result<std::vector<NamedTensor>> NameInputs(const Graph& graph,
                                            std::span<const NamedTensor> inputs) {
  const std::vector<const Value*> required = RequiredInputs(graph);
  std::unordered_map<std::string_view, const Value*> declared;
  for (const Value& input : graph.inputs) declared[input.name] = &input;
  const bool by_name = std::ranges::all_of(
      inputs, [&](const NamedTensor& tensor) { return declared.contains(tensor.name); });
  if (!by_name && inputs.size() > required.size()) {
    return Fail("found {} input tensors, expected {}", inputs.size(), required.size());
  }

  std::vector<NamedTensor> named;
  std::set<std::string_view> given;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [name, tensor] = inputs[i];
    const Value& input = by_name ? *declared[name] : *required[i];
    if (declared.contains(name) && name != input.name) {
      return Fail(
          "tensor {} is named '{}' but stands in the place of '{}', expected all tensors "
          "named after their inputs or all in order",
          i, name, input.name);
    }
    NBITS_TRY(CheckAgainstDeclaration(input, tensor));
    if (!given.insert(input.name).second) {
      return Fail("input '{}' is given twice, expected once", input.name);
    }
    named.push_back({input.name, tensor});
  }
  for (const Value* input : required) {
    if (given.contains(input->name)) continue;
    if (input->declared.encoded) NBITS_TRY(CheckAgainstDeclaration(*input, {}));
    return Fail("input '{}' is not given, expected {}", input->name,
                input->declared.type.ToString());
  }
  return named;
}

Result<Session::Bindings> Session::BindInputs(std::span<const NamedTensor> inputs) const {
  const std::vector<NamedTensor> named = NBITS_TRY(NameInputs(model_.graph, inputs));
  Bindings bindings;
  for (const auto& [name, tensor] : named) bindings.own.emplace(name, Binding{tensor});
  return bindings;
}

Result<Session::Binding> Session::Read(const Bindings& bindings, const std::string& name) {
  const Binding* binding = bindings.Find(name);
  if (!binding) return Fail("'{}' is not defined, expected an earlier value of that name", name);
  const Value* value = binding->unloaded;
  if (!value || value->declared.encoded) return *binding;
  if (!loaded_.contains(value)) loaded_.emplace(value, NBITS_TRY(value->load()));
  return Binding{loaded_[value], nullptr, true};
}

Result<Tensor> Session::RunKernel(const GraphNode& node, const Operator& op, const Node& operands,
                                  const std::vector<bool>& constant) {
  std::unique_ptr<Kernel>& kernel = kernels_[{&node, constant}];
  if (!kernel) kernel = backend_.MakeKernel(op);
  return kernel->Run(operands, constant);
}

Result<Session::Binding> Session::RunDequantizeForm(const GraphNode& product, const Binding& a,
                                                    const Binding& weights) {
  const bool kept = weights.constant && use_ == Use::kRepeated;
  const RespeltMatMul respelt = kept && respelt_.contains(&product)
                                    ? respelt_[&product]
                                    : NBITS_TRY(weights.deferred->Respell());
  if (kept) respelt_.try_emplace(&product, respelt);
  for (const Tensor& original : weights.deferred->values)
    ReleasePages(original.bytes, original.owner);
  const Node operands = respelt.WithInput(Operand::Of(a.tensor));
  std::vector<bool> constant(operands.inputs.size(), kept);
  constant[0] = a.constant && use_ == Use::kRepeated;
  return Binding{NBITS_TRY(RunKernel(product, MatMulOperator(), operands, constant))};
}

Result<Session::Binding> Session::RunQuantized(const GraphNode& node,
                                               const std::vector<Binding>& inputs) {
  Node operands = WithoutOperands(node, opset_, model_.dialect);
  std::vector<bool> constant(inputs.size());
  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    if (node.inputs[slot].empty()) continue;
    const Binding& input = inputs[slot];
    operands.inputs[slot] = input.unloaded ? input.unloaded->declared : Operand::Of(input.tensor);
    constant[slot] = input.constant && use_ == Use::kRepeated;
  }
  const Tensor output = NBITS_TRY(RunKernel(node, *FindOperator(node), operands, constant));
  if (use_ == Use::kOnce) {
    for (const Binding& input : inputs) ReleasePages(input.tensor.bytes, input.tensor.owner);
  }
  return Binding{output};
}

Result<std::vector<Session::Binding>> Session::RunCall(const Function& function,
                                                       const GraphNode& call,
                                                       const std::vector<Binding>& inputs) {
  if (!bodies_.contains(&call)) bodies_.emplace(&call, NBITS_TRY(Instantiate(function, call)));
  const Graph& body = bodies_[&call];
  Bindings arguments;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!call.inputs[i].empty()) arguments.own.emplace(body.inputs[i].name, inputs[i]);
  }
  const int64_t callers_opset = std::exchange(opset_, function.opset);
  Result<std::vector<Binding>> outputs = RunGraph(body, std::move(arguments));
  opset_ = callers_opset;
  if (outputs) outputs->resize(call.outputs.size());
  return outputs;
}

Result<std::vector<Session::Binding>> Session::RunNode(const GraphNode& node,
                                                       const Bindings& bindings) {
  std::vector<Binding> in;
  in.reserve(node.inputs.size());
  for (const std::string& name : node.inputs) {
    in.push_back(name.empty() ? Binding{} : NBITS_TRY(Read(bindings, name)));
  }
  if (const Function* function = FindFunction(model_, node)) return RunCall(*function, node, in);
  if (node.constant) return std::vector{Binding{{}, &*node.constant, true}};
  if (node.Is("Identity") && in.size() == 1) return in;
  if (WeightsOfProduct(node) && in[1].deferred && !in[0].deferred) {
    return std::vector{NBITS_TRY(RunDequantizeForm(node, in[0], in[1]))};
  }
  if (std::ranges::any_of(in, [](const Binding& input) { return input.deferred != nullptr; })) {
    return Fail(
        "it reads the output of DequantizeLinear, expected only a MatMul to, as its weights");
  }
  if (FindOperator(node)) return std::vector{NBITS_TRY(RunQuantized(node, in))};
  if (const auto inputs = DeferredInputs(node, model_.dialect)) {
    in.resize(inputs->size());
    DeferredWeights weights = {node.attributes};
    for (const Binding& input : in) weights.Add(input.tensor);
    return std::vector{Binding{.constant = std::ranges::all_of(in, &Binding::constant),
                               .deferred = std::make_shared<DeferredWeights>(std::move(weights))}};
  }
  if (node.Is("Reshape") && in.size() == 2) {
    const Tensor result = NBITS_TRY(Reshape(node, in[0].tensor, in[1].tensor));
    return std::vector{Binding{result, nullptr, in[0].constant && in[1].constant}};
  }
  if (IsStandard(node)) {
    std::vector<Tensor> tensors(in.size());
    std::ranges::transform(in, tensors.begin(), &Binding::tensor);
    return std::vector{Binding{NBITS_TRY(backend_.RunStandard(node, tensors))}};
  }
  if (node.Is("If") && in.size() == 1) {
    const Tensor& condition = in[0].tensor;
    if (condition.type != ElementType::kBool || condition.bytes.size() != 1) {
      return Fail("the condition is {} {}, expected one BOOL", Name(condition.type),
                  ToString(condition.dims));
    }
    const std::string_view name = condition.bytes[0] ? "then_branch" : "else_branch";
    const auto branch = std::ranges::find(node.subgraphs, name, &Graph::name);
    if (branch == node.subgraphs.end()) return Fail("{} is absent, expected a graph", name);
    std::vector<Binding> results = NBITS_TRY(RunGraph(*branch, {&bindings}));
    // The next run may take the other branch.
    for (Binding& result : results) result.constant = false;
    return results;
  }
  std::vector<std::string_view> quantized;
  for (const Operator* op : Operators()) quantized.push_back(op->schema.name);
  return Fail(
      "found this operator with {} inputs, expected com.microsoft {}, or Add, Cast, Constant, "
      "Gather, Identity, If, Mul, Relu or Reshape,{} or a function of the model",
      in.size(), Join(quantized, " or "),
      model_.dialect == Dialect::kCore ? "" : " or MatMul of a blocked DequantizeLinear,");
}

Result<std::vector<Session::Binding>> Session::RunGraph(const Graph& graph, Bindings bindings) {
  for (const Value& value : graph.initializers) {
    bindings.own.try_emplace(value.name, Binding{{}, &value, true});
  }
  auto last_readers = LastReaders(graph);
  for (const GraphNode& node : graph.nodes) {
    const auto where = [&] { return Format("{} '{}'", node.op_type, node.Label()); };
    auto results = RunNode(node, bindings);
    if (!results) return Within(where(), std::move(results));
    if (results->size() != node.outputs.size()) {
      return Fail("{} has {} outputs, expected {}", where(), node.outputs.size(), results->size());
    }
    for (size_t i = 0; i < results->size(); ++i) {
      if (!node.outputs[i].empty() &&
          !bindings.own.emplace(node.outputs[i], (*results)[i]).second) {
        return Fail("{} defines '{}' again, expected a new name", where(), node.outputs[i]);
      }
    }
    ForEachRead(node, [&](const std::string& name) {
      if (last_readers[name] == &node) bindings.own.erase(name);
    });
  }
  std::vector<Binding> outputs;
  outputs.reserve(graph.outputs.size());
  for (const Value& output : graph.outputs) {
    outputs.push_back(NBITS_TRY(Read(bindings, output.name)));
    if (outputs.back().unloaded)
      return Fail("output '{}' is encoded, expected a tensor", output.name);
    if (outputs.back().deferred) {
      return Fail("output '{}' comes from DequantizeLinear, expected only a MatMul to read that",
                  output.name);
    }
    NBITS_TRY(CheckTensor(output.name, outputs.back().tensor));
  }
  return outputs;
}

Result<std::vector<NamedTensor>> Session::Run(std::span<const NamedTensor> inputs) {
  const auto results = NBITS_TRY(RunGraph(model_.graph, NBITS_TRY(BindInputs(inputs))));
  std::vector<NamedTensor> outputs;
  outputs.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    outputs.push_back({model_.graph.outputs[i].name, results[i].tensor});
  }
  return outputs;
}

}  // namespace nbits::graph
