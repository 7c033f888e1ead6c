# Bazel has an environment to itself: it and libonnx need different builds of Abseil.
channels: [conda-forge]
dependencies:
  - bazel=7.7.1
  - buildifier=8.5.1
