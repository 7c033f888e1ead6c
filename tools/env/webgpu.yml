# A Vulkan device in software, on which ONNX Runtime's WebGPU provider runs without a GPU.
channels: [conda-forge]
dependencies:
  - mesa-lavapipe=26.2.3
  - libvulkan-loader=1.4.357.0
