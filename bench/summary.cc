#include "bench/summary.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "base/json.h"

namespace nbits::bench {
namespace {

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
  std::string Percent() const { return values_.empty() ? "-" : Format("{:.0f}%", 100 * mean()); }
  std::string Error() const { return values_.empty() ? "-" : Format("{:.1e}", mean()); }
  double most() const { return std::ranges::max(values_); }

 private:
  std::vector<double> values_;
};

const Timing* TimingOf(const PointResult& result, std::string_view label) {
  const auto found = std::ranges::find(result.peers, label, &PeerResult::label);
  return found != result.peers.end() && found->timing ? &*found->timing : nullptr;
}

Json ToJson(const PointResult& r) {
  // In format 1 the batches of both levels are one class.
  Json point = {{"id", r.point.Id()},
                {"class", r.point.Matches("batch") ? "batch" : r.point.Class()},
                {"subclass", r.point.Class()},
                {"floor", r.point.Floor() ? Json(*r.point.Floor()) : Json()},
                {"threads", r.point.threads},
                {"extreme", r.point.Extreme()},
                {"usual_weights", r.point.has_usual_weights()},
                {"nodes", r.nodes},
                {"ratio", r.ratio() ? Json(*r.ratio()) : Json()},
                {"rival", r.Rival() ? Json(r.Rival()->label) : Json()},
                {"in_means", r.in_means() && r.point.Class() != "peerless"},
                {"seconds", r.ours.seconds},
                {"error", r.ours.error},
                {"share_of_limit", r.share_of_limit},
                {"preparing_seconds", r.preparing_seconds},
                {"peers", Json::object()}};
  for (const PeerResult& peer : r.peers) {
    const Result<Timing>& timing = peer.timing;
    point["peers"][peer.label] =
        timing ? Json{{"seconds", timing->seconds}, {"error", timing->error}}
               : Json{{"message", timing.error().message}, {"wrong", peer.wrong}};
  }
  return point;
}

// A part is the points of one class, or of one extreme, on one number of threads.
struct Part {
  std::string name;
  std::string threads;
  std::vector<const PointResult*> points;
};

std::vector<Part> Parts(const Results& results) {
  std::vector<std::string_view> names(std::from_range, kClasses);
  names.append_range(kExtremes);
  std::vector<Part> parts;
  for (const std::string_view name : names) {
    for (const int threads : results.limits | std::views::keys) {
      Part part = {std::string(name), std::to_string(threads)};
      for (const PointResult& r : results.points) {
        if (r.point.threads == threads && (r.point.Class() == name || r.point.Extreme() == name))
          part.points.push_back(&r);
      }
      if (!part.points.empty()) parts.push_back(std::move(part));
    }
  }
  return parts;
}

Table ClassTable(const Results& results) {
  Table table = {{"class", "threads", "points", "mean", "floor", "usual weights",
                  "against ONNX Runtime", "share of limit", "worst", "worst point"}};
  for (const Part& part : Parts(results)) {
    Ratios counted, usual, onnx_runtime, share, all;
    const PointResult* worst = nullptr;
    for (const PointResult* r : part.points) {
      share.Add(r->share_of_limit);
      if (!r->Rival()) continue;
      all.Add(*r->ratio());
      if (!worst || r->ratio() < worst->ratio()) worst = r;
      if (!r->in_means()) continue;
      counted.Add(*r->ratio());
      if (r->point.has_usual_weights()) usual.Add(*r->ratio());
      if (const Timing* theirs = TimingOf(*r, kOnnxRuntime))
        onnx_runtime.Add(theirs->seconds / r->ours.seconds);
    }
    std::string verdict = "-";
    const Point& first = part.points[0]->point;
    if (const auto floor = first.Floor(); floor && first.Class() == part.name && counted.size() > 0)
      verdict = Format("{}x {}", *floor, counted.mean() >= *floor ? "holds" : "missed");
    table.push_back({part.name, part.threads, std::to_string(part.points.size()), counted.Mean(),
                     verdict, usual.Mean(), onnx_runtime.Mean(), share.Percent(), all.Least(),
                     worst ? worst->point.Id() : "-"});
  }
  return table;
}

// This sums up what one runtime did in a run.
struct Record {
  int timed = 0;
  int fastest = 0;
  int wrong = 0;
  Ratios errors[2];  // These are of products in FLOAT, at level 0 and at level 4.

  void Add(const Point& point, const Timing& timing) {
    ++timed;
    if (!point.gather && point.format.type == ElementType::kFloat && timing.error > 0)
      errors[point.format.accuracy_level == 4].Add(timing.error);
  }
};

Table PeerTable(const Results& results) {
  std::map<std::string, Record> records;
  for (const PointResult& r : results.points) {
    if (r.point.Nearest()) continue;
    for (const PeerResult& peer : r.peers) {
      if (peer.runs_our_kernels && !peer.wrong) continue;
      Record& record = records[peer.label];
      if (peer.timing) record.Add(r.point, *peer.timing);
      record.fastest += &peer == r.Rival() && r.ratio() < 1;
      record.wrong += peer.wrong;
    }
    records["nbits"].Add(r.point, r.ours);
    records["nbits"].fastest += !r.Rival() || r.ratio() >= 1;
  }
  Table table = {{"runtime", "timed", "fastest", "wrong", "error at level 0", "error at level 4"}};
  for (const auto& [label, record] : records) {
    table.push_back({label, std::to_string(record.timed), std::to_string(record.fastest),
                     std::to_string(record.wrong), record.errors[0].Error(),
                     record.errors[1].Error()});
  }
  return table;
}

Table InterfaceTable(const Results& results) {
  Table table = {{"interface", "class", "threads", "its time over the kernels'"}};
  for (const Part& part : Parts(results)) {
    std::map<std::string, Ratios> costs;
    for (const PointResult* r : part.points) {
      for (const PeerResult& peer : r->peers) {
        if (peer.runs_our_kernels && peer.timing)
          costs[peer.label].Add(peer.timing->seconds / r->ours.seconds);
      }
    }
    for (const auto& [label, cost] : costs)
      table.push_back({label, part.name, part.threads, cost.Mean()});
  }
  std::ranges::stable_sort(std::span(table).subspan(1), {}, [](const auto& row) { return row[0]; });
  return table;
}

}  // namespace

std::string PointHeading() {
  return Format("{:62}{:>11}{:>7}{:>11}{:>9}  {}\n", "point", "nbits, us", "limit", "peer, us",
                "ratio", "fastest peer");
}

std::string PointLine(const PointResult& r) {
  std::string line =
      Format("{:62}{:11.1f}{:6.0f}%", r.point.Id(), r.ours.seconds * 1e6, 100 * r.share_of_limit);
  if (const PeerResult* rival = r.Rival()) {
    line += Format("{:11.1f}{:8.2f}x  {}{}", rival->timing->seconds * 1e6, *r.ratio(),
                   Printable(rival->label), r.in_means() ? "" : ", not in the means");
  } else if (!r.peers.empty() && !r.peers[0].timing) {
    line += Format("  no peer: {}", OneLine(r.peers[0].timing.error().message, 80));
  }
  for (const PeerResult& peer : r.peers) {
    if (peer.runs_our_kernels && peer.timing)
      line += Format("; {} {:.1f} us", Printable(peer.label), peer.timing->seconds * 1e6);
    if (peer.wrong) line += Format("; {} is wrong", Printable(peer.label));
  }
  return line + "\n";
}

std::vector<Table> Tables(const Results& results) {
  std::vector<Table> tables = {ClassTable(results), PeerTable(results), InterfaceTable(results)};
  std::erase_if(tables, [](const Table& table) { return table.size() == 1; });
  return tables;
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
    Json& peer = json["peers"][label];
    peer = {{"name", info.name}, {"version", info.version}, {"settings", info.settings}};
    for (const auto& [threads, seconds] : info.overhead_seconds)
      peer["overhead_seconds"][std::to_string(threads)] = seconds;
  }
  for (const PointResult& result : results.points) json["points"].push_back(ToJson(result));
  return ToText(json);
}

}  // namespace nbits::bench
