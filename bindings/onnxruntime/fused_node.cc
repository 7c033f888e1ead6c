#include "bindings/onnxruntime/fused_node.h"

#include <map>

#include "bindings/onnxruntime/boundary.h"
#include "bindings/onnxruntime/file_pages.h"

namespace nbits::onnxruntime {
namespace {

ConstantReader ReaderOf(Ort::ConstGraph graph) {
  std::map<std::string, GraphValue> values;
  for (const GraphNode node : graph.GetNodes()) {
    for (const GraphValue input : node.GetInputs()) values[NameOf(input)] = input;
  }
  return [values](const std::string& name) -> Result<Tensor> {
    std::optional<Tensor> tensor = ConstantOf(values.at(name));
    if (!tensor) return Fail("{} has no value, expected a constant", Printable(name));
    tensor->owner = {nullptr, [bytes = tensor->bytes](const void*) { ReleaseIfFilePages(bytes); }};
    return *tensor;
  };
}

}  // namespace

// This is one run of the node. It shows itself to each step in turn.
class FusedNode::Call final : public StepCall {
 public:
  Call(const FusedNode& node, Ort::KernelContext call, Workspace& workspace)
      : node_(node), call_(call), workspace_(workspace), values_(node.places_.size()) {}

  Status Run() {
    for (size_t i = 0; i < values_.size(); ++i) {
      const Place& place = node_.places_[i];
      if (place.kind == Place::Kind::kInput) values_[i] = Borrow(call_.GetInput(place.index));
    }
    for (const PlacedStep& step : node_.steps_) {
      if (step_) workspace_.CountThreads();
      step_ = &step;
      NBITS_TRY(step.step->Run(*this));
    }
    return {};
  }

  const Tensor* input(size_t index) const override {
    const size_t value = step_->inputs[index];
    const Place& place = node_.places_[value];
    if (place.kind == Place::Kind::kOmitted) return nullptr;
    return place.kind == Place::Kind::kConstant ? &place.constant : &values_[value];
  }

  Result<MutableBytes> Output(size_t index, ElementType type, const Dims& dims) override {
    const size_t value = step_->outputs[index];
    const Place& place = node_.places_[value];
    const int64_t size = NBITS_TRY(ByteCount(step_->step->outputs[index], type, dims));
    MutableBytes bytes;
    if (place.kind == Place::Kind::kOutput) {
      void* data = call_.GetOutput(place.index, dims).GetTensorMutableRawData();
      bytes = MutableBytes(static_cast<uint8_t*>(data), size);
    } else {
      bytes = NBITS_TRY(workspace_.Buffer(place.index, size));
    }
    values_[value] = {type, dims, bytes};
    return bytes;
  }

  optimized::Context& context() override { return workspace_.context(); }

 private:
  const FusedNode& node_;
  Ort::KernelContext call_;
  Workspace& workspace_;
  std::vector<Tensor> values_;  // There is one for each place.
  const PlacedStep* step_ = nullptr;
};

FusedNode::FusedNode(Session& session)
    : OrtNodeComputeInfo{.ort_version_supported = ORT_API_VERSION}, session_(session) {
  CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    *state = nullptr;
    return nullptr;
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* call) {
    return Guarded([&] { return static_cast<FusedNode*>(self)->Run(Ort::KernelContext(call)); });
  };
}

Result<std::unique_ptr<FusedNode>> FusedNode::Load(std::vector<std::unique_ptr<Step>> steps,
                                                   Ort::ConstGraph graph, GraphNode node,
                                                   Session& session) {
  std::unique_ptr<FusedNode> fused(new FusedNode(session));
  const ConstantReader read = ReaderOf(graph);
  for (std::unique_ptr<Step>& step : steps) {
    NBITS_TRY(step->Load(read, session.weights));
    fused->steps_.push_back({std::move(step)});
  }
  NBITS_TRY(fused->PlaceValues(node, read));
  fused->AssignBuffers();
  return fused;
}

Status FusedNode::PlaceValues(GraphNode node, const ConstantReader& read) {
  std::map<std::string, size_t> positions;
  const auto add = [&](const std::string& name, Place place) {
    if (positions.emplace(name, places_.size()).second) places_.push_back(std::move(place));
    return positions[name];
  };
  add("", {});
  for (size_t i = 0; const GraphValue value : node.GetInputs())
    add(NameOf(value), {Place::Kind::kInput, i++});
  for (size_t i = 0; const GraphValue value : node.GetOutputs())
    add(NameOf(value), {Place::Kind::kOutput, i++});
  for (PlacedStep& placed : steps_) {
    for (const std::string& name : placed.step->inputs) {
      if (!positions.contains(name))
        add(name, {.kind = Place::Kind::kConstant,
                   .constant = session_.weights.Keep(name, NBITS_TRY(read(name)))});
      placed.inputs.push_back(positions[name]);
    }
    for (const std::string& name : placed.step->outputs)
      placed.outputs.push_back(add(name, {Place::Kind::kBuffer}));
  }
  return {};
}

// A buffer is used again after the last step that reads its value.
void FusedNode::AssignBuffers() {
  std::vector<size_t> last_reader(places_.size());
  for (size_t s = 0; s < steps_.size(); ++s) {
    for (const size_t value : steps_[s].inputs) last_reader[value] = s;
  }
  std::vector<size_t> busy_until;  // This has the last step that needs each buffer.
  for (size_t s = 0; s < steps_.size(); ++s) {
    for (const size_t value : steps_[s].outputs) {
      if (places_[value].kind != Place::Kind::kBuffer) continue;
      size_t buffer = 0;
      while (buffer < busy_until.size() && busy_until[buffer] >= s) ++buffer;
      if (buffer == busy_until.size()) busy_until.emplace_back();
      busy_until[buffer] = std::max(s, last_reader[value]);
      places_[value].index = buffer;
    }
  }
}

Status FusedNode::Run(Ort::KernelContext call) const {
  return session_.workspaces.With(
      call, [&](Workspace& workspace) { return Call(*this, call, workspace).Run(); });
}

}  // namespace nbits::onnxruntime
