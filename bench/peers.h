// How each runtime is set up to be timed.

#ifndef NBITS_BENCH_PEERS_H_
#define NBITS_BENCH_PEERS_H_

#include <string>
#include <string_view>
#include <vector>

#include "bench/point.h"

namespace nbits::bench {

// `--peers` stands for these.
inline constexpr std::string_view kFourPeers[] = {"onnxruntime", "openvino", "xnnpack",
                                                  "llama.cpp"};

// How an output is judged. Coarse also allows what peers offer in place of level 4: computing in
// BFLOAT16, and one step of quantization for a whole row of A.
enum class Accuracy { kStrict, kCoarse };

// This is one way to set up a runtime.
struct Setup {
  std::string label;
  std::vector<std::string> options;     // These are for its adapter, each as KEY=VALUE.
  Accuracy level4 = Accuracy::kStrict;  // Anything but a product at level 4 is judged strictly.
  bool level4_only = false;             // It would be coarse at level 0 too, so it sits that out.
  // A setup that runs our own kernels is timed and shown like the others, but we are never
  // compared with it.
  bool runs_our_kernels = false;

  bool TakesPart(const Point& point) const;
  Accuracy AccuracyAt(const Point& point) const;
};

// Returns the setups of a runtime. At each point the fastest of them counts.
std::vector<Setup> SetupsOf(const std::string& runtime);

}  // namespace nbits::bench

#endif  // NBITS_BENCH_PEERS_H_
