// Runs the AMX instructions that the kernels use on a CPU that has none, by catching each as an
// illegal instruction. So the compiled kernel is tested as it is. Slow, and for one thread.

#ifndef NBITS_OPTIMIZED_KERNELS_AMX_EMULATOR_H_
#define NBITS_OPTIMIZED_KERNELS_AMX_EMULATOR_H_

#include <csignal>
#include <cstdint>

namespace nbits::conformance {

// Emulates for as long as it lives. What the real unit would refuse aborts.
class AmxEmulator {
 public:
  AmxEmulator();
  ~AmxEmulator();

  static int64_t multiplications();

 private:
  struct sigaction previous_ = {};
};

}  // namespace nbits::conformance

#endif  // NBITS_OPTIMIZED_KERNELS_AMX_EMULATOR_H_
