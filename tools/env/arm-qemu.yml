# Runs programs for 64-bit Arm.
channels: [conda-forge]
dependencies:
  - qemu-execve-aarch64=10.2.2
