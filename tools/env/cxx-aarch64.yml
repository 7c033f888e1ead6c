# The C and C++ libraries of 64-bit Arm, for cross-compiling with the clang of cxx.yml.
channels: [conda-forge]
dependencies:
  - gxx_impl_linux-aarch64=15.2.0
  - sysroot_linux-aarch64=2.28
