// Borrowed bytes, and little-endian values inside them.

#ifndef NBITS_BASE_BYTES_H_
#define NBITS_BASE_BYTES_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace nbits {

static_assert(std::endian::native == std::endian::little);

using Bytes = std::span<const uint8_t>;
using MutableBytes = std::span<uint8_t>;

// Returns element `index` of an array of T that need not be aligned.
template <class T>
T LoadElement(Bytes bytes, int64_t index) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
void StoreElement(T value, MutableBytes bytes, int64_t index) {
  std::memcpy(bytes.data() + index * sizeof(T), &value, sizeof(T));
}

inline Bytes AsBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

}  // namespace nbits

#endif  // NBITS_BASE_BYTES_H_
