#include "optimized/gather_block_quantized.h"

#include <algorithm>
#include <array>
#include <span>

#include "optimized/gather_layout.h"
#include "optimized/kernels/kernels.h"
#include "optimized/supported.h"

namespace nbits::optimized {
namespace {

using enum ElementType;

// A task writes this much output. That takes a few microseconds, and handing it to a thread one.
constexpr int64_t kTaskBytes = 128 << 10;

// This much output for each worker is taken to stay in the cache. It is half of a usual L3 cache,
// which the table needs too. Beyond that, ordinary stores first read what they overwrite from
// memory.
constexpr int64_t kCachedBytes = 16 << 20;

// Further workers are taken to share the caches of the first ones.
constexpr int kMostCaches = 4;

// So many places are found at a time. They stay in L1 until they are used.
constexpr int64_t kBatch = 256;

// Starting on a row costs about as much as collecting this many elements.
constexpr int64_t kShortestRow = 6;

// What all tasks of a call have in common.
struct Job {
  const GatherProblem& problem;
  const GatherLayout& layout;
  const Kernels& kernels;
  const Context& context;
  MutableBytes output;

  int workers() const { return WorkersFor(output.size(), kTaskBytes, context.threads()); }

  // Cuts the output into pieces of `length` elements, one for each coordinate along `outer`. Calls
  // body(places, bytes) for up to `batch` pieces at a time, with their part of the output.
  template <class Body>
  void ForEachBatch(std::span<const GatherAxis> outer, int64_t length, int64_t batch,
                    const Body& body) const {
    const int64_t piece_bytes = length * FloatBytes(problem.type);
    const int64_t pieces = std::ssize(output) / piece_bytes;
    const int64_t task_pieces = CeilDiv(kTaskBytes, piece_bytes);
    context.ForEach(CeilDiv(pieces, task_pieces), workers(), [&](int64_t task, int) {
      std::array<Place, kBatch> storage;
      const int64_t end = std::min(pieces, (task + 1) * task_pieces);
      for (int64_t first = task * task_pieces; first < end; first += batch) {
        const std::span<Place> places(storage.data(), std::min(batch, end - first));
        layout.Locate(outer, first, places);
        body(places, output.subspan(first * piece_bytes, places.size() * piece_bytes));
      }
    });
  }
};

// The output's last axis is a row of the table, which the kernel reads in place.
void GatherRows(const Job& job) {
  const GatherProblem& p = job.problem;
  const std::span<const GatherAxis> axes = job.layout.axes();
  const GatherAxis& row = axes.back();
  const GatherTable table = {
      .data_type = p.data_type,
      .bits = p.bits,
      .type = p.type,
      .codes = p.data,
      .scales = p.scales,
      .zero_points = p.zero_points,
      .default_zero_point = p.default_zero_point(),
      .row_length = row.length,
      .block_size = row.stride.scale == 0 ? row.length : int64_t{1} << row.block_shift};
  const bool uncached =
      std::ssize(job.output) > kCachedBytes * std::min(job.workers(), kMostCaches);
  job.ForEachBatch(axes.first(axes.size() - 1), row.length, kBatch,
                   [&](std::span<const Place> rows, MutableBytes output) {
                     job.kernels.gather(table, rows, uncached, output);
                   });
}

// How collected codes are stored: each takes a byte, and has the type `data_type`.
struct ByteCodes {
  ElementType data_type;
  std::array<uint8_t, 16> byte_of_narrow_code;

  static ByteCodes For(ElementType data_type) {
    switch (data_type) {
      case kInt4:  // Adding 8 to a code and to its zero point leaves their difference.
        return {kUint8, {8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7}};
      case kFloat4E2M1:  // These are 0, 0.5, 1, 1.5, 2, 3, 4 and 6, and then their negatives.
        return {kFloat8E5M2,
                {0x00, 0x38, 0x3c, 0x3e, 0x40, 0x42, 0x44, 0x46, 0x80, 0xb8, 0xbc, 0xbe, 0xc0, 0xc2,
                 0xc4, 0xc6}};
      default:
        return {data_type == kUint4 ? kUint8 : data_type,
                {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};
    }
  }

  // Returns the byte for code number `index` of `packed`.
  template <int kBits>
  uint8_t Load(Bytes packed, uint64_t index) const {
    if constexpr (kBits == 8) return packed[index];
    constexpr int kPerByte = 8 / kBits;
    const int byte = packed[index / kPerByte];
    return byte_of_narrow_code[(byte >> (index % kPerByte * kBits)) % (1U << kBits)];
  }
};

// Collects the codes, scales and zero points of a batch of scattered elements into a table of one
// row, and has the kernel dequantize that. An element is at each of `starts` plus each of `moves`.
// Scale is an integer of the size of a scale.
template <int kBits, class Scale>
void Collect(const Job& job, std::span<const Place> starts, std::span<const Place> moves,
             MutableBytes output) {
  const GatherProblem& p = job.problem;
  const Bytes data = p.data;
  const Bytes all_scales = p.scales;
  const Bytes all_zero_points = p.zero_points;
  const ByteCodes form = ByteCodes::For(p.data_type);
  // An element whose index is out of range keeps these zeros, which give +0.
  std::array<uint8_t, kBatch> codes = {};
  std::array<uint8_t, kBatch> zero_points = {};
  std::array<Scale, kBatch> scales = {};
  const uint8_t default_zero_point =
      kBits == 8 ? p.default_zero_point() : form.byte_of_narrow_code[p.default_zero_point()];
  for (size_t move = 0; move < moves.size(); ++move) {
    size_t i = move;
    for (const Place& start : starts) {
      if (const Place place = start + moves[move]; place.exists()) {
        codes[i] = form.Load<kBits>(data, place.code);
        scales[i] = LoadElement<Scale>(all_scales, place.scale);
        zero_points[i] = all_zero_points.empty()
                             ? default_zero_point
                             : form.Load<kBits>(all_zero_points, place.zero_point);
      }
      i += moves.size();
    }
  }
  const GatherTable collected = {
      .data_type = form.data_type,
      .bits = 8,
      .type = p.type,
      .codes = codes,
      .scales = {reinterpret_cast<const uint8_t*>(scales.data()), sizeof(scales)},
      .zero_points = zero_points,
      .row_length = std::ssize(starts) * std::ssize(moves),
      .block_size = 1};
  const Place row = {};
  job.kernels.gather(collected, {&row, 1}, /*uncached=*/false, output);
}

// Neighbours in the output are far apart in the table, or its rows are very short.
void GatherElements(const Job& job) {
  // The last axes make the same moves from each start, so those are found once.
  const std::span<const GatherAxis> axes = job.layout.axes();
  size_t outer = axes.size();
  int64_t length = 1;
  while (outer > 0 && axes[outer - 1].length <= kBatch / length) length *= axes[--outer].length;
  std::array<Place, kBatch> storage;
  const std::span<Place> moves(storage.data(), length);
  job.layout.Locate(axes.subspan(outer), 0, moves);

  constexpr std::array kWide = {Collect<2, uint32_t>, Collect<4, uint32_t>, Collect<8, uint32_t>};
  constexpr std::array kNarrow = {Collect<2, uint16_t>, Collect<4, uint16_t>, Collect<8, uint16_t>};
  const auto collect = (job.problem.type == kFloat ? kWide : kNarrow)[WidthIndex(job.problem.bits)];
  job.ForEachBatch(axes.first(outer), length, kBatch / length,
                   [&](std::span<const Place> starts, MutableBytes output) {
                     collect(job, starts, moves, output);
                   });
}

}  // namespace

Status Run(const Checked<GatherProblem>& problem, MutableBytes output, Context& context) {
  NBITS_TRY(CheckSupported(*problem));
  NBITS_TRY(CheckOutput(*problem, output));
  if (output.empty()) return {};
  const GatherLayout layout(*problem);
  const Job job = {*problem, layout, context.isa().kernels(), context, output};
  const GatherAxis& last = layout.axes().back();
  if (last.gathered || last.length < kShortestRow) {
    GatherElements(job);
  } else {
    GatherRows(job);
  }
  return {};
}

Result<Memory> PeakMemory(const GatherFormat& format) {
  if (format.type != kUnknown && format.data_type != kUnknown) NBITS_TRY(CheckSupported(format));
  return Memory{};
}

}  // namespace nbits::optimized
