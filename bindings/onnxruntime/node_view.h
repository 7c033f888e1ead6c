// A node of ONNX Runtime as the C interface takes it.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_NODE_VIEW_H_
#define NBITS_BINDINGS_ONNXRUNTIME_NODE_VIEW_H_

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "bindings/onnxruntime/boundary.h"
#include "schema/matmul_nbits.h"

namespace nbits::onnxruntime {

inline constexpr const char* kDomain = "com.microsoft";
// No operator has more inputs than this.
inline constexpr size_t kSlots = std::size(matmul::kInputs);

// A signature is the part of a node that stays the same from one run to the next.
struct Signature {
  std::string op_type;
  std::vector<nbits_attribute> attributes;
};

class NodeView {
 public:
  // The signature is borrowed, and so is each input's data. Inputs are omitted until they are set.
  explicit NodeView(const Signature& signature)
      : node_{signature.op_type.c_str(), signature.attributes.data(), signature.attributes.size(),
              inputs_.data(), 0} {}
  NodeView(const NodeView&) = delete;

  void Set(size_t slot, const nbits_tensor& tensor) {
    inputs_.at(slot) = &(tensors_.at(slot) = tensor);
    node_.input_count = std::max(node_.input_count, slot + 1);
  }

  // A symbolic dimension is -1 in ONNX Runtime too.
  template <class TypeAndShape>
  void SetType(size_t slot, const TypeAndShape& info) {
    const std::vector<int64_t>& dims = dims_.at(slot) = info.GetShape();
    Set(slot, {info.GetElementType(),
               info.HasShape() ? static_cast<int32_t>(dims.size()) : NBITS_UNKNOWN, dims.data()});
  }

  void SetValue(size_t slot, Ort::ConstValue value) {
    SetType(slot, value.GetTensorTypeAndShapeInfo());
    tensors_[slot].data = value.GetTensorRawData();
    tensors_[slot].bytes = value.GetTensorSizeInBytes();
  }

  const nbits_node* node() const { return &node_; }
  const nbits_tensor* input(size_t slot) const { return inputs_[slot]; }

 private:
  std::array<std::vector<int64_t>, kSlots> dims_;
  std::array<nbits_tensor, kSlots> tensors_ = {};
  std::array<const nbits_tensor*, kSlots> inputs_ = {};
  nbits_node node_;
};

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_NODE_VIEW_H_
