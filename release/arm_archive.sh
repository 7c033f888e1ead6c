#!/usr/bin/env bash
# Usage: tools/bazel run --config=aarch64 //:arm_archive -- DIRECTORY
# Packs for 64-bit Arm what needs no ONNX: the C library, our kernels as kernel functions,
# and the kernel host.
set -euo pipefail

if [[ $# != 1 || -z "$1" || "$1" == -* ]]; then
  echo "found '$*', expected one argument: the directory for the archive" >&2
  exit 2
fi
source release/files.sh

stage_c_interface
install -m 755 bindings/libnbits.so.0 bindings/libnbits_kernel.so "$stage/lib"
install -D -m 755 bindings/kernel_host/kernel_host "$stage/lib/nbits/kernel_host"
put "$source/docs/arm.md" "$stage/README.md"

cd "$BUILD_WORKING_DIRECTORY"
mkdir -p "$1"
pack "nbits-$version" "$1/nbits-$version-linux-aarch64.tar.gz"
