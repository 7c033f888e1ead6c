# A Bazel without WORKSPACE, for the test of the release as a module.
channels: [conda-forge]
dependencies:
  - bazel=9.0.0
