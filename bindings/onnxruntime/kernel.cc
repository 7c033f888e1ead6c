#include "bindings/onnxruntime/kernel.h"

#include <map>

#include "bindings/onnxruntime/node_view.h"

namespace nbits::onnxruntime {
namespace {

using enum matmul::Slot;

class Kernel : public OrtKernelImpl {
 public:
  Kernel(Ort::ConstKernelInfo info, Contexts& contexts)
      : OrtKernelImpl{.ort_version_supported = ORT_API_VERSION},
        signature_{info.GetOperatorType()},
        contexts_(contexts) {
    Compute = [](OrtKernelImpl* self, OrtKernelContext* call) noexcept {
      return Guarded([&] { static_cast<Kernel*>(self)->Run(Ort::KernelContext(call)); });
    };
    Release = [](OrtKernelImpl* self) noexcept { delete static_cast<Kernel*>(self); };
    PrePackWeight = [](OrtKernelImpl* self, const OrtValue* value, int slot, OrtAllocator*,
                       OrtSharedPrePackedWeightCache*, bool* taken) noexcept {
      return Guarded(
          [&] { *taken = static_cast<Kernel*>(self)->Take(slot, Ort::ConstValue(value)); });
    };
    for (const AttributeSchema& attribute :
         FindOperatorSchema(signature_.op_type).value()->attributes) {
      const char* name = attribute.name.data();
      int64_t value = 0;
      const Ort::Status found(Ort::GetApi().KernelInfoGetAttribute_int64(info, name, &value));
      if (found.IsOK()) signature_.attributes.push_back({name, value});
    }
    for (size_t slot = 0; slot < info.GetInputCount(); ++slot) {
      if (!info.GetInputName(slot).empty())
        (IsWeight(slot) ? weight_slots_ : other_slots_).push_back(slot);
    }
  }

 private:
  struct Copy {
    int32_t type;
    std::vector<int64_t> dims;
    std::vector<uint8_t> bytes;

    nbits_tensor View() const {
      return {type, static_cast<int32_t>(dims.size()), dims.data(), bytes.data(), bytes.size()};
    }
  };

  bool IsWeight(size_t slot) const {
    return signature_.op_type == matmul::kName && slot >= kB && slot <= kZeroPoints;
  }

  // ONNX Runtime offers the constants one at a time, and frees each that we take. So they are
  // copied until the last is here. If it never comes, the copies serve in every run.
  bool Take(size_t slot, Ort::ConstValue value) {
    if (!IsWeight(slot)) return false;
    const auto info = value.GetTensorTypeAndShapeInfo();
    const auto* bytes = static_cast<const uint8_t*>(value.GetTensorRawData());
    copies_[slot] = {
        info.GetElementType(), info.GetShape(), {bytes, bytes + value.GetTensorSizeInBytes()}};
    if (copies_.size() < weight_slots_.size()) return true;

    NodeView view(signature_);
    view.Set(kA, {NBITS_UNKNOWN, NBITS_UNKNOWN});
    for (const auto& [each, copy] : copies_) view.Set(each, copy.View());
    nbits_weights* prepared = nullptr;
    contexts_.With(nullptr, [&](nbits_context* context) {
      Ensure(nbits_prepare(context, view.node(), &prepared));
    });
    weights_.reset(prepared);
    copies_.clear();
    weight_slots_.clear();
    return true;
  }

  void Run(Ort::KernelContext call) const {
    NodeView view(signature_);
    for (const size_t slot : other_slots_) view.SetValue(slot, call.GetInput(slot));
    for (const size_t slot : weight_slots_) {
      copies_.contains(slot) ? view.Set(slot, copies_.at(slot).View())
                             : view.SetValue(slot, call.GetInput(slot));
    }
    const nbits_tensor* a = view.input(kA);
    const nbits_tensor* bias = view.input(kBias);
    nbits_shape shape;
    Ensure(weights_ ? nbits_check_prepared(weights_.get(), a, bias, &shape)
                    : nbits_check(view.node(), &shape));
    void* output = call.GetOutput(0, shape.dims, shape.rank).GetTensorMutableRawData();
    contexts_.With(call.GetOrtKernelContext(), [&](nbits_context* context) {
      Ensure(weights_ ? nbits_run_prepared(context, weights_.get(), a, bias, output, shape.bytes)
                      : nbits_run(context, view.node(), output, shape.bytes));
    });
  }

  Signature signature_;
  Contexts& contexts_;
  std::vector<size_t> weight_slots_;  // This has only the weights that are not prepared.
  std::vector<size_t> other_slots_;
  std::map<size_t, Copy> copies_;
  std::unique_ptr<nbits_weights, void (*)(nbits_weights*)> weights_ = {nullptr,
                                                                       nbits_weights_destroy};
};

}  // namespace

OrtKernelImpl* MakeKernel(Ort::ConstKernelInfo info, Contexts& contexts) {
  return new Kernel(info, contexts);
}

}  // namespace nbits::onnxruntime
