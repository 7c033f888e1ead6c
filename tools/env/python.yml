# Python for the linters and for the environments of the runtimes under test.
channels: [conda-forge]
dependencies:
  - python=3.11
  - ruff=0.16.9
  - mypy=2.3.0
  - numpy=2
