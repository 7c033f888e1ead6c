# The C and C++ libraries of 64-bit Arm, for cross-compiling with the clang of cxx.yml. It is
# installed for that platform, and none of its programs is run.
channels: [conda-forge]
dependencies:
  - gxx_impl_linux-aarch64=16.2.0
  - sysroot_linux-aarch64=2.28
