// Tensors and operands for tests.

#ifndef NBITS_SCHEMA_TESTING_H_
#define NBITS_SCHEMA_TESTING_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/testing.h"
#include "schema/node.h"

namespace nbits {

inline Tensor Floats(Dims dims, std::vector<float> values) {
  return Tensor::Of(ElementType::kFloat, std::move(dims), std::move(values));
}

inline Tensor Uint8s(Dims dims, std::vector<uint8_t> values) {
  return Tensor::Of(ElementType::kUint8, std::move(dims), std::move(values));
}

inline Tensor Int64s(Dims dims, std::vector<int64_t> values) {
  return Tensor::Of(ElementType::kInt64, std::move(dims), std::move(values));
}

template <class T>
std::vector<T> Elements(Bytes bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  for (size_t i = 0; i < values.size(); ++i) values[i] = LoadElement<T>(bytes, i);
  return values;
}

// Returns an operand that has a type and no value.
inline Operand Typed(ElementType element, Shape shape) { return {{element, std::move(shape)}}; }

// Returns the bytes that a text such as "0a ff" spells.
inline std::vector<uint8_t> FromHex(std::string_view hex) {
  std::vector<uint8_t> bytes;
  for (size_t i = 0; (i = hex.find_first_not_of(" \n", i)) != std::string_view::npos; i += 2) {
    bytes.push_back(std::stoi(std::string(hex.substr(i, 2)), nullptr, 16));
  }
  return bytes;
}

}  // namespace nbits

#endif  // NBITS_SCHEMA_TESTING_H_
