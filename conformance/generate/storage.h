// How the model kernel reads and writes memory. It shares nothing with the reference, so that a
// mistake there cannot hide here too.
//
// A wrong kernel may stray outside a buffer. It then reads junk, and what it writes is lost.

#ifndef NBITS_CONFORMANCE_GENERATE_STORAGE_H_
#define NBITS_CONFORMANCE_GENERATE_STORAGE_H_

#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#include "schema/tensor.h"

namespace nbits::conformance::model {

// `count` bits, at most 32, from bit `first` on.
inline uint32_t ReadBits(Bytes bytes, int64_t first, int count) {
  constexpr uint8_t kJunk = 0x41;  // As a float of any type, between 2 and 13.
  uint64_t window = 0;
  for (int i = 0; 8 * i < (first & 7) + count; ++i) {
    const int64_t at = (first >> 3) + i;
    window |= uint64_t{at >= 0 && std::cmp_less(at, bytes.size()) ? bytes[at] : kJunk} << 8 * i;
  }
  return window >> (first & 7) & ((uint64_t{1} << count) - 1);
}

inline float ReadFloat(ElementType type, Bytes bytes, int64_t index) {
  if (type == ElementType::kFloat) return std::bit_cast<float>(ReadBits(bytes, index * 32, 32));
  const uint32_t bits = ReadBits(bytes, index * 16, 16);
  if (type == ElementType::kBfloat16) return std::bit_cast<float>(bits << 16);
  return std::bit_cast<_Float16>(static_cast<uint16_t>(bits));
}

// Clears all but the first `bits` bits of the fraction.
inline float Truncate(float x, int bits) {
  return std::isnan(x) ? x : std::bit_cast<float>(std::bit_cast<uint32_t>(x) & ~0U << (23 - bits));
}

// To nearest, ties to even.
inline float Round(ElementType type, float x) {
  if (type == ElementType::kFloat || std::isnan(x)) return x;
  if (type == ElementType::kFloat16) return static_cast<_Float16>(x);
  const auto bits = std::bit_cast<uint32_t>(x);
  return std::bit_cast<float>((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000);
}

inline void WriteFloat(ElementType type, float x, MutableBytes bytes, int64_t index) {
  if (index < 0 || index >= std::ssize(bytes) / FloatBytes(type)) return;
  if (type == ElementType::kFloat) {
    StoreElement(x, bytes, index);
  } else if (type == ElementType::kFloat16) {
    StoreElement(static_cast<_Float16>(x), bytes, index);
  } else {
    StoreElement<uint16_t>(std::bit_cast<uint32_t>(Round(type, x)) >> 16, bytes, index);
  }
}

}  // namespace nbits::conformance::model

#endif  // NBITS_CONFORMANCE_GENERATE_STORAGE_H_
