# The compiler, its linters and every C++ library. GCC gives the standard library. Clang compiles,
# since the check on includes and libFuzzer need it.
channels: [conda-forge]
dependencies:
  - clangxx=22.1.0
  - clang-tools=22.1.0
  - compiler-rt=22.1.0
  - lld=22.1.6
  - gxx_linux-64=16.2.0
  - sysroot_linux-64=2.28
  - libabseil=20260526.0
  - libonnx=1.22.0
  - libprotobuf=7.35.1
  # The package of RapidCheck requires this release of GoogleTest.
  - gtest=1.17.0
  - gmock=1.17.0
  - rapidcheck=2023.4.13
  - libhwy=1.4.0
  - benchmark=1.9.5
  - cli11=2.7.2
  - nlohmann_json=3.12.0
