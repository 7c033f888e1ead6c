# Symbols in a sanitizer's reports, line coverage, and llvm-mca.
channels: [conda-forge]
dependencies:
  - llvm-tools=22.1.2
