#include "conformance/diagnose/place.h"

#include <algorithm>
#include <array>
#include <set>

namespace nbits::conformance {
namespace {

using enum Part::Kind;

// Tiles, and numbers of threads, are tried up to this size.
constexpr int64_t kLargestTile = 256;
constexpr int64_t kWidestBand = 128;
// On an axis of this size, errors everywhere are not just the remainder of a usual tile.
constexpr int64_t kBeyondUsualTiles = 67;
// Some tile fits the errors at any one or two sizes by chance.
constexpr size_t kLeastSizes = 3;

std::vector<Part> Candidates() {
  std::vector<Part> parts = {{kAll}, {kLast}, {kFirst}};
  for (int64_t n = 2; n <= kLargestTile; ++n) parts.push_back({kRemainder, n});
  for (int64_t n = 8; n <= int64_t{1} << 32; n *= 2) parts.push_back({kFrom, n});
  for (int64_t n = 1; n <= kWidestBand; n *= 2) parts.push_back({kBand, n});
  return parts;
}

// Returns the number of indices that the part has in all extents together, or nothing if it does
// not fit them. Not every wrong value shows, so the errors need only fill most of the part, in most
// extents and in one of the larger ones.
std::optional<int64_t> LengthIfItFits(const Part& part, std::span<const Extent> extents) {
  const int64_t largest = std::ranges::max(extents, {}, &Extent::size).size;
  int64_t total = 0;
  size_t filled = 0;
  bool fills_a_large_one = false;
  for (const Extent& extent : extents) {
    const auto [first, end] = part.Range(extent.size, extent.first);
    if (extent.first < first || extent.last >= end) return std::nullopt;
    const int64_t length = end - first;
    total += length;
    if (10 * extent.wrong < 7 * length || 8 * (extent.last + 1 - extent.first) < 7 * length)
      continue;
    ++filled;
    fills_a_large_one = fills_a_large_one || 2 * extent.size > largest;
  }
  if (2 * filled < extents.size() || !fills_a_large_one) return std::nullopt;
  if (part.kind == kBand && largest < 4 * part.n) return std::nullopt;
  return total;
}

std::set<int64_t> SizesOf(std::span<const Extent> extents) {
  std::set<int64_t> sizes;
  for (const Extent& extent : extents) sizes.insert(extent.size);
  return sizes;
}

}  // namespace

std::vector<Extent> ExtentsOn(Axis axis, std::span<const Examination* const> examinations) {
  std::vector<Extent> extents;
  for (const Examination* examination : examinations) extents.append_range(examination->*axis);
  return extents;
}

bool AreConfinedAlike(std::span<const Examination* const> first,
                      std::span<const Examination* const> second) {
  return std::ranges::any_of(std::array{&Examination::rows, &Examination::columns}, [&](Axis axis) {
    const std::vector<Part> others = PartsThatFit(ExtentsOn(axis, second));
    const std::vector<Part> parts = PartsThatFit(ExtentsOn(axis, first));
    return !std::ranges::contains(parts, Part{kAll}) &&
           std::ranges::find_first_of(parts, others) != parts.end();
  });
}

std::vector<Part> PartsThatFit(std::span<const Extent> extents) {
  std::vector<Part> best;
  if (extents.empty()) return best;
  int64_t least = INT64_MAX;
  for (const Part& part : Candidates()) {
    const std::optional<int64_t> length = LengthIfItFits(part, extents);
    // A band says less than any other part of its length.
    if (!length || *length > least || (*length == least && part.kind == kBand)) continue;
    if (*length < least) best.clear();
    least = *length;
    best.push_back(part);
  }
  // What tiles of two leave over is the last index.
  if (std::ranges::contains(best, Part{kLast})) std::erase(best, Part{kRemainder, 2});
  return best;
}

std::optional<Part> PartShown(std::span<const Extent> extents, bool complete) {
  const std::vector<Part> parts = PartsThatFit(extents);
  if (parts.empty()) return std::nullopt;
  const std::set<int64_t> sizes = SizesOf(extents);
  const Part& plainest = parts[0];
  if (plainest.kind == kAll) {
    const bool shown = *sizes.rbegin() >= kBeyondUsualTiles;
    return shown ? std::optional(plainest) : std::nullopt;
  }
  if (parts.size() == 1 && sizes.size() >= kLeastSizes) return plainest;
  // These three only say what was seen, and guess at no tile.
  const bool literal = plainest.kind == kFirst || plainest.kind == kLast || plainest.kind == kBand;
  return complete && literal && *sizes.rbegin() >= 4 ? std::optional(plainest) : std::nullopt;
}

std::optional<int64_t> TellingSize(std::span<const Extent> extents, int64_t near, int64_t step) {
  const std::vector<Part> parts = PartsThatFit(extents);
  const std::set<int64_t> seen = SizesOf(extents);
  if (!parts.empty() && parts[0].kind == kAll) {
    return near + RoundUp(std::max<int64_t>(kBeyondUsualTiles - near, 0), step);
  }
  std::optional<int64_t> best;
  size_t most = 0;
  for (int64_t size = near; size <= near + kLargestTile * step; size += step) {
    // A probe that passes says nothing, so only parts that are not empty count.
    std::set<int64_t> starts;
    for (const Part& part : parts) {
      const auto [first, end] = part.Range(size, 0);
      if (first < end) starts.insert(first);
    }
    if (starts.size() <= most || seen.contains(size)) continue;
    best = size;
    most = starts.size();
  }
  return best;
}

}  // namespace nbits::conformance
