// Random numbers that are the same on every machine and compiler.

#ifndef NBITS_BASE_RANDOM_H_
#define NBITS_BASE_RANDOM_H_

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/integers.h"

namespace nbits {

// This is FNV-1a. It seeds cases and notices changes, and would not resist an attack.
inline uint64_t Hash(Bytes bytes, uint64_t hash = 0xcbf29ce484222325) {
  for (const uint8_t byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

// SplitMix64. C++ leaves the order of a call's arguments and of most operands open, so never draw
// twice in one expression.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}
  explicit Random(std::string_view name) : state_(Hash(AsBytes(name))) {}

  uint64_t Bits() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  // Both ends are included.
  int64_t Between(int64_t low, int64_t high) { return low + Bits() % (high - low + 1); }
  bool OneIn(int64_t odds) { return Bits() % odds == 0; }
  double Sign() { return OneIn(2) ? -1 : 1; }

  // Returns a number from 1 up to 2, with every bit of the significand in use.
  double Significand() { return 1 + static_cast<double>(Bits() >> 12) * 0x1p-52; }
  double SignedSignificand() {
    const double sign = Sign();
    return sign * Significand();
  }

  // Draws from a distribution that is close to the standard normal one.
  double Bell() {
    double sum = -4.5;
    for (int i = 0; i < 3; ++i) sum += Significand();
    return 2 * sum;
  }

  template <class Choices>
  auto Pick(const Choices& choices) {
    return *(std::begin(choices) + Bits() % std::size(choices));
  }
  template <class T>
  T Pick(std::initializer_list<T> choices) {
    return Pick<std::initializer_list<T>>(choices);
  }

  std::vector<uint8_t> Noise(int64_t count) {
    std::vector<uint8_t> bytes(RoundUp(count, 8));
    for (size_t i = 0; i < bytes.size() / 8; ++i) StoreElement(Bits(), bytes, i);
    bytes.resize(count);
    return bytes;
  }

 private:
  uint64_t state_;
};

}  // namespace nbits

#endif  // NBITS_BASE_RANDOM_H_
