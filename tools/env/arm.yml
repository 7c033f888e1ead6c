# Python for 64-bit Arm. tools/requirements/arm.sh installs it for that platform.
channels: [conda-forge]
dependencies:
  - python=3.11.15
  - libstdcxx=16.2.0
  - sysroot_linux-aarch64=2.34
