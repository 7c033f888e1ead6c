#include "bench/peers.h"

namespace nbits::bench {

bool Setup::TakesPart(const Point& point) const {
  // Whether the weights are encoded or prepared is no choice that a peer has.
  if (point.Nearest() || point.format.encoded) return false;
  return !level4_only || point.format.accuracy_level == 4;
}

Accuracy Setup::AccuracyAt(const Point& point) const {
  return point.format.accuracy_level == 4 ? level4 : Accuracy::kStrict;
}

std::vector<Setup> SetupsOf(const std::string& runtime) {
  using enum Accuracy;
  if (runtime == "onnxruntime") return {{runtime, {"io_binding=1"}}};
  if (runtime == "onnxruntime-nbits")
    return {{.label = runtime, .options = {"io_binding=1"}, .runs_our_kernels = true}};
  if (runtime.starts_with("nbits-")) return {{.label = runtime, .runs_our_kernels = true}};
  if (runtime == "xnnpack" || runtime == "llama.cpp") return {{runtime, {}, kCoarse}};
  if (runtime != "openvino") return {{runtime}};
  // OpenVINO ignores accuracy_level, and has these settings in its place.
  return {{runtime},
          {"openvino-quantizing", {"DYNAMIC_QUANTIZATION_GROUP_SIZE=32"}, kCoarse, true},
          {"openvino-default",
           {"INFERENCE_PRECISION_HINT=", "DYNAMIC_QUANTIZATION_GROUP_SIZE="},
           kCoarse,
           true}};
}

}  // namespace nbits::bench
