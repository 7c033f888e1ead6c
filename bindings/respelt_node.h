// What stands behind nbits_from_dequantize_linear.

#ifndef NBITS_BINDINGS_RESPELT_NODE_H_
#define NBITS_BINDINGS_RESPELT_NODE_H_

#include <array>
#include <memory>
#include <vector>

#include "bindings/nbits.h"
#include "schema/dequantize_linear.h"

namespace nbits::bindings {

// An nbits_node that owns all that it points at.
class RespeltNode : public nbits_node {
 public:
  static Result<std::unique_ptr<RespeltNode>> From(const nbits_node* dequantize);

  explicit RespeltNode(RespeltMatMul respelt);
  RespeltNode(const RespeltNode&) = delete;

 private:
  RespeltMatMul respelt_;
  std::vector<nbits_attribute> attributes_;
  std::array<nbits_tensor, 4> tensors_ = {};
  std::array<const nbits_tensor*, 4> inputs_ = {};
};

}  // namespace nbits::bindings

#endif  // NBITS_BINDINGS_RESPELT_NODE_H_
