// The choice of instruction set, at run time.

#ifndef NBITS_OPTIMIZED_ISA_H_
#define NBITS_OPTIMIZED_ISA_H_

#include <span>
#include <string_view>

#include "base/result.h"

namespace nbits::optimized {

struct Kernels;

// An instruction set that this CPU has and this build has kernels for.
class Isa {
 public:
  Isa(std::string_view name, const Kernels* kernels) : name_(name), kernels_(kernels) {}

  // Returns all that this CPU can run, with the best first.
  static std::span<const Isa> Supported();
  static Isa Best() { return Supported().front(); }
  static Result<Isa> Named(std::string_view name);

  // docs/kernels.md lists the names.
  std::string_view name() const { return name_; }
  const Kernels& kernels() const { return *kernels_; }

  bool operator==(const Isa& other) const { return kernels_ == other.kernels_; }

 private:
  std::string_view name_;
  const Kernels* kernels_;
};

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_ISA_H_
