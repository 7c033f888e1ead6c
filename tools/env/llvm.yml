# For fuzzing only: symbols in a sanitizer's reports, and line coverage.
channels: [conda-forge]
dependencies:
  - llvm-tools=22.1.0
