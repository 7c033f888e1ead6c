#include "bindings/onnxruntime/kernel.h"

#include <map>

#include "bindings/onnxruntime/boundary.h"
#include "bindings/onnxruntime/quantized_node.h"
#include "optimized/gather_block_quantized.h"

namespace nbits::onnxruntime {
namespace {

// Has ONNX Runtime allocate the output of a checked problem.
template <class Problem>
MutableBytes OutputFor(const Checked<Problem>& problem, Ort::KernelContext call) {
  void* data = call.GetOutput(0, problem->output_dims).GetTensorMutableRawData();
  return MutableBytes(static_cast<uint8_t*>(data), problem->output_bytes());
}

class Kernel : public OrtKernelImpl {
 public:
  Kernel(Ort::ConstKernelInfo info, Session& session)
      : OrtKernelImpl{.ort_version_supported = ORT_API_VERSION},
        session_(session),
        is_product_(info.GetOperatorType() == matmul::kName) {
    Compute = [](OrtKernelImpl* self, OrtKernelContext* call) noexcept {
      return Guarded([&] { return static_cast<Kernel*>(self)->Run(Ort::KernelContext(call)); });
    };
    Release = [](OrtKernelImpl* self) noexcept { delete static_cast<Kernel*>(self); };
    PrePackWeight = [](OrtKernelImpl* self, const OrtValue* value, int slot, OrtAllocator*,
                       OrtSharedPrePackedWeightCache*, bool* taken) noexcept {
      return Guarded([&]() -> Status {
        *taken = NBITS_TRY(static_cast<Kernel*>(self)->Take(slot, Ort::ConstValue(value)));
        return {};
      });
    };
    for (const AttributeSchema& attribute :
         (is_product_ ? matmul::kSchema : gather::kSchema).attributes) {
      const std::string name(attribute.name);
      int64_t value = 0;
      const Ort::Status found(
          Ort::GetApi().KernelInfoGetAttribute_int64(info, name.c_str(), &value));
      if (found.IsOK()) outline_.attributes.push_back({name, value});
    }
    outline_.inputs.resize(info.GetInputCount());
    for (size_t slot = 0; slot < outline_.inputs.size(); ++slot) {
      if (info.GetInputName(slot).empty()) continue;
      outline_.inputs[slot].emplace();
      fed_slots_.push_back(slot);
    }
    if (is_product_) name_of_b_ = info.GetInputName(matmul::kB);
  }

 private:
  // ONNX Runtime offers the constants one at a time, and frees each that we take. So they are
  // copied until the last is here. If it never comes, the copies serve in every run.
  Result<bool> Take(size_t slot, Ort::ConstValue value) {
    if (!is_product_ || !IsWeight(slot)) return false;
    outline_.inputs[slot] = Operand::Of(copies_[slot] = Copy(Borrow(value)));
    std::erase(fed_slots_, slot);
    if (std::ranges::any_of(fed_slots_, IsWeight)) return true;

    weights_ = NBITS_TRY(session_.weights.Prepare(name_of_b_, outline_));
    for (const auto& [copied, copy] : copies_) outline_.inputs[copied].reset();
    copies_.clear();
    return true;
  }

  Status Run(Ort::KernelContext call) const {
    Node node = outline_;
    for (const size_t slot : fed_slots_)
      node.inputs[slot] = Operand::Of(Borrow(call.GetInput(slot)));
    return session_.workspaces.With(call, [&](Workspace& workspace) -> Status {
      if (weights_) {
        const auto checked =
            NBITS_TRY(weights_->Check(*node.input(matmul::kA), node.input(matmul::kBias)));
        return weights_->Run(checked, OutputFor(checked, call), workspace.context());
      }
      const auto run = [&](const auto& problem) {
        return optimized::Run(problem, OutputFor(problem, call), workspace.context());
      };
      return is_product_ ? run(NBITS_TRY(CheckMatMul(node))) : run(NBITS_TRY(CheckGather(node)));
    });
  }

  Session& session_;
  bool is_product_;
  std::string name_of_b_;
  Node outline_ = {.dialect = Dialect::kOnnxRuntime};  // Its only values are those of `copies_`.
  std::vector<size_t> fed_slots_;  // ONNX Runtime passes these inputs in each run.
  std::map<size_t, Tensor> copies_;
  SharedWeights weights_;
};

}  // namespace

OrtKernelImpl* MakeKernel(Ort::ConstKernelInfo info, Session& session) {
  return new Kernel(info, session);
}

}  // namespace nbits::onnxruntime
