# Only its headers are used: those of the oldest release that the plug-in works with.
channels: [conda-forge]
dependencies:
  - onnxruntime-cpp=1.24.2=*cpu
