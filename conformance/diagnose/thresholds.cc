#include "conformance/diagnose/thresholds.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "conformance/generate/sizes.h"

namespace nbits::conformance {
namespace {

using enum Experiment::Answer;

// A product's threshold is narrowed to this share of itself.
constexpr int64_t kCoarseShare = 16;
// A threshold with few wrong elements is tried on so many other sets of data.
constexpr uint32_t kOtherData = 3;
// The base keeps at least this size in the weights, so that a fault has room to show.
constexpr int64_t kRoomySize = 67;
// A fault that needs one remainder under a tile is looked for at so many neighbouring sizes.
constexpr int64_t kLongestPeriod = 16;

// Searches along one size, with all else as in the base when the search began. Each step returns
// false if a probe's answer was unclear, and the search then has no result.
class Search {
 public:
  Search(Experiment& experiment, const NumberFeature& size)
      : experiment_(experiment),
        size_(size),
        start_(experiment.base()),
        step_(experiment.Step(size)),
        stride_(experiment.Stride(size)),
        fails_(*start_.Info().features.Get(size)) {}

  std::optional<Threshold> Run() {
    const bool is_rows = &size_ == &experiment_.family().rows;
    if (!is_rows && fails_ > 2 * kRoomySize * step_) Probe(kRoomySize * step_);
    if (passes_ == 0 && !ProbeTheLeast()) return std::nullopt;
    if (!Narrow(stride_, kCoarseShare) || !Narrow(step_, kCoarseShare)) return std::nullopt;

    Threshold threshold = {.varied = std::string(size_.name)};
    std::vector<const NumberFeature*> sizes = experiment_.family().weight_sizes;
    sizes.insert(sizes.begin(), &experiment_.family().rows);
    for (const NumberFeature* other : sizes) {
      const std::optional<Recipe> traded = other == &size_ ? At(fails_) : TradedFor(*other);
      if (!traded) continue;
      const Experiment::Answer answer = experiment_.Ask(traded);
      if (answer == kUnclear) return std::nullopt;
      if (answer == kFails) threshold.sizes.emplace_back(other->name);
    }
    if (threshold.sizes.size() == 1 && !Pin(threshold)) return std::nullopt;
    if (!HoldsWithOtherData()) return std::nullopt;
    threshold.at = At(fails_)->Info().features;
    threshold.fails = *threshold.ValueIn(threshold.at);
    threshold.passes = threshold.fails / fails_ * passes_;
    return threshold;
  }

 private:
  std::optional<Recipe> At(int64_t size) const { return experiment_.With(start_, size_, size); }

  bool Probe(int64_t size) {
    const std::optional<Recipe> recipe = At(size);
    const Experiment::Answer answer = experiment_.Ask(recipe);
    if (answer == kPasses) passes_ = size;
    if (answer != kFails) return answer == kPasses;
    fails_ = size;
    const bool roomy = size >= kRoomySize || &size_ == &experiment_.family().rows;
    const bool ragged = size % stride_ == 0 && Indivisible(size / stride_) == size / stride_;
    if (roomy && (ragged || size == kRoomySize * step_) &&
        experiment_.WrongElements(*recipe) >= kClearlyWrong) {
      experiment_.Rebase(*recipe);
    }
    return true;
  }

  // Returns whether the least size inside the subset passes.
  bool ProbeTheLeast() {
    for (int64_t size = step_; size < fails_; size *= 2) {
      if (At(size)) return Probe(size) && passes_ > 0;
    }
    return false;
  }

  // Bisects on the multiples of `unit`, until the gap is the given share of the size or less. A
  // size may pass only because it leaves no remainder. So indivisible ones are tried while the gap
  // has any, and then all others from below.
  bool Narrow(int64_t unit, int64_t share) {
    while ((fails_ - passes_) > fails_ / share) {
      const int64_t first = passes_ / unit + 1;
      const int64_t last = (fails_ - 1) / unit;
      if (first > last) break;
      const auto middle = static_cast<int64_t>(std::sqrt(static_cast<double>(first) * last));
      int64_t next = Indivisible(middle);
      if (next > last) next = Indivisible(first);
      if (!Probe((next <= last ? next : first) * unit)) return false;
    }
    return true;
  }

  // Returns a recipe that is well below the threshold in this size, and so much larger in the other
  // that their product is still beyond it.
  std::optional<Recipe> TradedFor(const NumberFeature& other) const {
    const int64_t unit = passes_ >= 2 * stride_ ? stride_ : step_;
    int64_t count = std::max<int64_t>(std::min(passes_, fails_ * 3 / 4) / unit, 1);
    while (Indivisible(count) != count) --count;
    const std::optional<Recipe> lowered = At(count * unit);
    if (!lowered) return std::nullopt;
    const int64_t now = *start_.Info().features.Get(other);
    const int64_t wanted = CeilDiv(now * fails_, count * unit) + now / 8;
    return experiment_.Enlarged(*lowered, other, wanted);
  }

  // Narrows the gap to one step. A fault that needs one remainder, such as 5 under a tile of 6,
  // misleads a bisection. So sizes just below are tried too, and the search goes on from any that
  // fails.
  bool Pin(Threshold& threshold) {
    for (;;) {
      if (!Narrow(stride_, INT64_MAX) || !Narrow(step_, INT64_MAX)) return false;
      const std::optional<int64_t> next = NextToFail();
      // If no larger size fails, this is not where the fault begins.
      if (!next) return false;
      const int64_t period = (*next - fails_) / step_;
      threshold.fails_next = period > 1 ? *next : 0;
      // Between them, the last two are multiples of every usual tile.
      const int64_t before = fails_;
      for (const int64_t back : {period, int64_t{12}, kLongestPeriod}) {
        const int64_t size = before - back * step_;
        if (size > 0 && experiment_.Ask(At(size)) == kFails) fails_ = std::min(fails_, size);
      }
      if (fails_ == before) return true;
      passes_ = 0;
      if (!ProbeTheLeast()) return false;
    }
  }

  std::optional<int64_t> NextToFail() {
    for (int64_t period = 1; period <= kLongestPeriod + 1; ++period) {
      // The last try is for a kernel that takes only whole blocks.
      const int64_t size = fails_ + (period > kLongestPeriod ? stride_ : period * step_);
      if (experiment_.Ask(At(size)) == kFails) return size;
    }
    return std::nullopt;
  }

  bool HoldsWithOtherData() {
    const std::optional<Recipe> failing = At(fails_);
    const std::optional<Recipe> passing = At(passes_);
    if (experiment_.Ask(failing) != kFails || !passing) return false;
    if (experiment_.WrongElements(*failing) >= kClearlyWrong) return true;
    for (uint32_t variant = 1; variant <= kOtherData; ++variant) {
      if (experiment_.Ask(failing->WithVariant(variant)) != kFails ||
          experiment_.Ask(passing->WithVariant(variant)) != kPasses) {
        return false;
      }
    }
    return true;
  }

  Experiment& experiment_;
  const NumberFeature& size_;
  const Recipe start_;
  const int64_t step_;
  const int64_t stride_;
  int64_t passes_ = 0;
  int64_t fails_;
};

}  // namespace

std::vector<Threshold> FindThresholds(Experiment& experiment,
                                      std::span<const Features* const> cases) {
  std::vector<Threshold> thresholds;
  std::vector<std::string> settled;
  for (const NumberFeature* size : experiment.Sizes()) {
    const auto is_least = [&](const Features* f) { return f->Get(*size) <= 1; };
    if (std::ranges::contains(settled, size->name) || std::ranges::any_of(cases, is_least))
      continue;
    const std::optional<Threshold> threshold = Search(experiment, *size).Run();
    const auto reaches = [&](const Features* f) { return threshold->IsReachedBy(*f); };
    if (!threshold || !std::ranges::all_of(cases, reaches)) continue;
    thresholds.push_back(*threshold);
    settled.append_range(threshold->sizes);
  }
  DropRefuted(thresholds, experiment);
  return thresholds;
}

void DropRefuted(std::vector<Threshold>& thresholds, const Experiment& experiment) {
  std::erase_if(thresholds, [&](const Threshold& threshold) {
    return experiment.HasFailedWithout(TraitOf(threshold));
  });
}

}  // namespace nbits::conformance
