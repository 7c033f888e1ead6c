#include "bench/summary.h"

#include <algorithm>
#include <cmath>

#include "base/json.h"

namespace nbits::bench {
namespace {

constexpr const char* kClasses[] = {"decode-4",  "decode-0",       "batch", "prefill-4",
                                    "prefill-0", "prefill-0-half", "gather"};
constexpr const char* kOnnxRuntime = "onnxruntime";

// Activations in 8 bits give a relative error of about 5e-3, and activations in FP32 far less.
constexpr double kLeastQuantizedError = 1e-3;

class Ratios {
 public:
  void Add(double ratio) { values_.push_back(ratio); }
  size_t size() const { return values_.size(); }

  // Returns the geometric mean.
  double mean() const {
    double logs = 0;
    for (const double value : values_) logs += std::log(value);
    return std::exp(logs / static_cast<double>(size()));
  }
  std::string Mean() const { return values_.empty() ? "-" : Format("{:.2f}x", mean()); }
  std::string Least() const {
    return values_.empty() ? "-" : Format("{:.2f}x", std::ranges::min(values_));
  }
  double most() const { return std::ranges::max(values_); }

 private:
  std::vector<double> values_;
};

const Timing* TimingOf(const PointResult& result, std::string_view label) {
  const auto found = std::ranges::find(result.peers, label, &PeerResult::label);
  return found != result.peers.end() && found->timing ? &*found->timing : nullptr;
}

Json ToJson(const PointResult& r) {
  Json point = {{"id", r.point.Id()},
                {"class", r.point.Class()},
                {"ratio", r.ratio() ? Json(*r.ratio()) : Json()},
                {"in_means", r.in_means()},
                {"seconds", r.ours.seconds},
                {"error", r.ours.error},
                {"share_of_limit", r.limit_seconds / r.ours.seconds},
                {"preparing_seconds", r.preparing_seconds},
                {"peers", Json::object()}};
  for (const auto& [label, runs_our_kernels, timing] : r.peers) {
    point["peers"][label] = timing ? Json{{"seconds", timing->seconds}, {"error", timing->error}}
                                   : Json{{"message", timing.error().message}};
  }
  return point;
}

}  // namespace

std::string PointHeading() {
  return Format("{:58}{:>11}{:>7}{:>11}{:>9}  {}\n", "point", "nbits, us", "limit", "peer, us",
                "ratio", "fastest peer");
}

std::string PointLine(const PointResult& r) {
  std::string line = Format("{:58}{:11.1f}{:6.0f}%", r.point.Id(), r.ours.seconds * 1e6,
                            100 * r.limit_seconds / r.ours.seconds);
  if (const PeerResult* rival = r.Rival()) {
    line += Format("{:11.1f}{:8.2f}x  {}{}", rival->timing->seconds * 1e6, *r.ratio(),
                   Printable(rival->label), r.in_means() ? "" : ", not in the means");
  } else if (!r.peers.empty() && !r.peers[0].timing) {
    line += Format("  no peer: {}", OneLine(r.peers[0].timing.error().message, 80));
  }
  for (const PeerResult& peer : r.peers) {
    if (peer.runs_our_kernels && peer.timing)
      line += Format("; {} {:.1f} us", Printable(peer.label), peer.timing->seconds * 1e6);
  }
  return line + "\n";
}

std::vector<std::vector<std::string>> ClassTable(const Results& results) {
  std::vector<std::vector<std::string>> table = {
      {"class", "points", "mean", "4-bit mean", "worst", "against ONNX Runtime", "share of limit"}};
  for (const char* name : kClasses) {
    Ratios all, four_bit, onnx_runtime, share;
    for (const PointResult& r : results.points) {
      if (r.point.Class() != name) continue;
      if (r.in_means() || r.peers.empty()) share.Add(r.limit_seconds / r.ours.seconds);
      if (!r.in_means()) continue;
      all.Add(*r.ratio());
      if (r.point.format.bits == 4) four_bit.Add(*r.ratio());
      if (const Timing* theirs = TimingOf(r, kOnnxRuntime))
        onnx_runtime.Add(theirs->seconds / r.ours.seconds);
    }
    if (share.size() == 0) continue;
    table.push_back({name, std::to_string(share.size()), all.Mean(), four_bit.Mean(), all.Least(),
                     onnx_runtime.Mean(), Format("{:.0f}%", 100 * share.mean())});
  }
  return table;
}

std::string Circumstances(const Results& results) {
  std::string text = Format("{}, {}\n", conformance::CpuName(), results.isa);
  for (const auto& [threads, l] : results.limits) {
    text += Format(
        "threads={}: reads {:.1f} GB/s, writes {:.1f} GB/s, FP32 {:.0f} GFLOPS, INT8 {:.0f} GOPS\n",
        threads, l.read_bytes / 1e9, l.write_bytes / 1e9, l.float_operations / 1e9,
        l.integer_operations / 1e9);
  }
  for (const auto& [label, info] : results.peers)
    text += Format("{}: {}\n", Printable(label), info.ToString());

  Ratios preparing, errors;
  for (const PointResult& r : results.points) {
    if (r.preparing_seconds > 0 && !r.point.format.encoded)
      preparing.Add(static_cast<double>(r.point.weight_bytes()) / r.preparing_seconds / 1e9);
    // Where it has no integer kernel, ONNX Runtime computes level 4 as level 0.
    const Timing* theirs = TimingOf(r, kOnnxRuntime);
    if (theirs && r.point.format.accuracy_level == 4 && theirs->error > kLeastQuantizedError)
      errors.Add(r.ours.error / theirs->error);
  }
  if (preparing.size() > 0)
    text += Format("Preparing: {:.1f} GB/s on average.\n", preparing.mean());
  if (errors.size() > 0) {
    text += Format(
        "Error at level 4, where ONNX Runtime quantizes too: {:.2f} of its on average, {:.2f} at "
        "most.\n",
        errors.mean(), errors.most());
  }
  return text;
}

std::string ToJson(const Results& results) {
  Json json = {{"format", 1},
               {"cpu", conformance::CpuName()},
               {"isa", results.isa},
               {"limits", Json::array()},
               {"peers", Json::object()},
               {"points", Json::array()}};
  for (const auto& [threads, l] : results.limits) {
    json["limits"].push_back({{"threads", threads},
                              {"read_bytes", l.read_bytes},
                              {"write_bytes", l.write_bytes},
                              {"float_operations", l.float_operations},
                              {"integer_operations", l.integer_operations}});
  }
  for (const auto& [label, info] : results.peers) {
    json["peers"][label] = {
        {"name", info.name}, {"version", info.version}, {"settings", info.settings}};
  }
  for (const PointResult& result : results.points) json["points"].push_back(ToJson(result));
  return ToText(json);
}

}  // namespace nbits::bench
