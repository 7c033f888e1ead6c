// Tensor values: dense, row-major and little-endian, at any alignment.

#ifndef NBITS_SCHEMA_TENSOR_H_
#define NBITS_SCHEMA_TENSOR_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "schema/element_type.h"
#include "schema/shape.h"

namespace nbits {

// An immutable view of a tensor. Copies share the bytes.
struct Tensor {
  ElementType type = ElementType::kUnknown;
  Dims dims;
  Bytes bytes;
  // This keeps `bytes` alive. It is null when they are borrowed from the caller.
  std::shared_ptr<const void> owner;

  // Returns a tensor that owns `elements`. Their bytes are taken as they are, without conversion.
  template <class T>
  static Tensor Of(ElementType type, Dims dims, std::vector<T> elements) {
    const auto owned = std::make_shared<const std::vector<T>>(std::move(elements));
    const Bytes bytes(reinterpret_cast<const uint8_t*>(owned->data()), owned->size() * sizeof(T));
    return {type, std::move(dims), bytes, owned};
  }

  int64_t size() const { return ElementCount(dims); }
};

// Refuses a tensor whose shape is impossible or whose bytes do not fill it exactly.
Status CheckTensor(std::string_view name, const Tensor& tensor);

// Does the same for a tensor that is given in parts.
Status CheckBuffer(std::string_view name, ElementType type, const Dims& dims, Bytes bytes);

}  // namespace nbits

#endif  // NBITS_SCHEMA_TENSOR_H_
