# To pack the Python package.
channels: [conda-forge]
dependencies:
  - python=3.11
  - wheel=0.48.0
