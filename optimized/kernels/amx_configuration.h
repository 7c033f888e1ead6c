// The shapes of AMX's registers, which are a setting of each thread. Only x86-64 code may use this.

#ifndef NBITS_OPTIMIZED_KERNELS_AMX_CONFIGURATION_H_
#define NBITS_OPTIMIZED_KERNELS_AMX_CONFIGURATION_H_

#include <array>
#include <cstdint>
#include <cstring>

namespace nbits::optimized {

// This is the layout that the instructions read and write.
struct AmxConfiguration {
  // 1 is the only set of registers so far. 0, which a thread starts with, releases the unit.
  uint8_t palette = 0;
  std::array<uint8_t, 15> reserved = {};
  std::array<uint16_t, 16> row_bytes = {};  // These two have an element for each register.
  std::array<uint8_t, 16> rows = {};

  static AmxConfiguration Current() {
    AmxConfiguration current;
    asm volatile("sttilecfg %0" : "=m"(current));
    return current;
  }

  // Makes this the thread's configuration.
  void Load() const { asm volatile("ldtilecfg %0" : : "m"(*this)); }

  bool operator==(const AmxConfiguration& other) const {
    return std::memcmp(this, &other, sizeof(other)) == 0;
  }
};
static_assert(sizeof(AmxConfiguration) == 64);

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_KERNELS_AMX_CONFIGURATION_H_
