// Runs the AMX instructions that the kernels use on a CPU that has none, by catching each as an
// illegal instruction. So the compiled kernel is tested as it is. The emulator is slow, and serves
// one thread only.

#ifndef NBITS_OPTIMIZED_KERNELS_AMX_EMULATOR_H_
#define NBITS_OPTIMIZED_KERNELS_AMX_EMULATOR_H_

#include <csignal>
#include <cstdint>

namespace nbits::optimized {

// Emulates for as long as it lives. An instruction that the real unit would refuse ends the
// program.
class AmxEmulator {
 public:
  AmxEmulator();
  ~AmxEmulator();

  // Returns how many matrix multiplications have been emulated so far.
  static int64_t multiplications();

 private:
  struct sigaction previous_ = {};
};

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_KERNELS_AMX_EMULATOR_H_
