#include "optimized/gather_layout.h"

#include <algorithm>
#include <bit>

namespace nbits::optimized {
namespace {

// A longer row would be no faster, and threads cannot share one.
constexpr int64_t kLongEnough = 1024;

// Returns whether a step along `outer` leads where running past the end of `inner` would.
bool Continues(const GatherAxis& outer, const GatherAxis& inner) {
  const int64_t blocks = inner.length >> inner.block_shift;
  return !outer.gathered && !inner.gathered && outer.block_shift == 0 &&
         blocks << inner.block_shift == inner.length &&
         outer.stride.scale == blocks * inner.stride.scale &&
         outer.stride.zero_point == blocks * inner.stride.zero_point;
}

Place Move(const GatherAxis& axis, int64_t coordinate) {
  const int64_t block = coordinate >> axis.block_shift;
  return {coordinate * axis.stride.code, block * axis.stride.scale, block * axis.stride.zero_point};
}

// Writes `base` plus the move that each index from number `first` on stands for.
template <class Index>
void FollowIndices(const GatherProblem& p, const GatherAxis axis, const Place base, int64_t first,
                   std::span<Place> places) {
  const int64_t size = p.table_dims[p.gather_axis];
  const Bytes indices = p.indices;
  for (Place& place : places) {
    int64_t index = LoadElement<Index>(indices, first++);
    if (index < 0) index += size;
    place = index >= 0 && index < size ? base + Move(axis, index) : Place{Place::kNowhere, 0, 0};
  }
}

// Writes `base` plus the move to each of the output's coordinates along `axis`, from `first` on.
void Follow(const GatherProblem& p, const GatherAxis axis, const Place base, int64_t first,
            std::span<Place> places) {
  if (!axis.gathered) {
    for (Place& place : places) place = base + Move(axis, first++);
  } else if (p.index_type == ElementType::kInt32) {
    FollowIndices<int32_t>(p, axis, base, first, places);
  } else {
    FollowIndices<int64_t>(p, axis, base, first, places);
  }
}

}  // namespace

GatherLayout::GatherLayout(const GatherProblem& problem) : problem_(problem) {
  const int last = static_cast<int>(problem.table_dims.size()) - 1;
  Place stride = {1, 1, 1};
  for (int a = last; a >= 0; --a) {
    const int64_t length = problem.table_dims[a];
    const int64_t scales = problem.scale_dims[a];
    const bool gathered = a == problem.gather_axis;
    GatherAxis axis = {gathered ? problem.index_count : length, stride, 0, gathered};
    if (scales <= 1) {
      axis.stride = {stride.code, 0, 0};
    } else if (a == problem.quantize_axis) {
      // A block that is shorter than its axis is a power of two.
      axis.block_shift = std::countr_zero(static_cast<uint64_t>(problem.block_size));
    }
    if (gathered || length != 1) Prepend(axis);

    // Only in a UINT8 table does each row of zero points start a new byte.
    const bool padded = a == last && problem.data_type == ElementType::kUint8;
    stride = {stride.code * length, stride.scale * scales,
              stride.zero_point * (padded ? RoundUp(scales, 8 / problem.bits) : scales)};
  }
}

void GatherLayout::Prepend(const GatherAxis& axis) {
  if (rank_ > 0) {
    GatherAxis& inner = axes_[kMaxRank - rank_];
    if (inner.length < kLongEnough && Continues(axis, inner)) {
      inner.length *= axis.length;
      return;
    }
  }
  axes_[kMaxRank - ++rank_] = axis;
}

void GatherLayout::Locate(std::span<const GatherAxis> axes, int64_t first,
                          std::span<Place> places) const {
  if (axes.empty()) {
    std::ranges::fill(places, Place{});
    return;
  }
  const GatherAxis& last = axes.back();
  while (!places.empty()) {
    Place base = {};
    int64_t rest = first / last.length;
    for (int64_t a = std::ssize(axes) - 2; a >= 0; --a) {
      Follow(problem_, axes[a], base, rest % axes[a].length, {&base, 1});
      rest /= axes[a].length;
    }
    const int64_t coordinate = first % last.length;
    const int64_t count = std::min(std::ssize(places), last.length - coordinate);
    Follow(problem_, last, base, coordinate, places.first(count));
    places = places.subspan(count);
    first += count;
  }
}

}  // namespace nbits::optimized
