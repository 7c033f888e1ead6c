// A point is one thing to time: an operator with its shapes, its format and a number of threads.
// A class is a kind of point, such as `decode-4`. docs/speed.md describes the classes.

#ifndef NBITS_BENCH_POINT_H_
#define NBITS_BENCH_POINT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "schema/matmul_weights.h"

namespace nbits::bench {

inline constexpr std::string_view kClasses[] = {
    "decode-4",       "decode-0",       "batch-4", "batch-0", "prefill-4", "prefill-0",
    "prefill-0-half", "prefill-0-bf16", "g_idx",   "gather",  "peerless"};

// An extreme is a shape with few columns, with short columns, or with very many rows.
inline constexpr std::string_view kExtremes[] = {"narrow", "shallow", "tall"};

// For GatherBlockQuantized the table has N rows of K codes, and there are M indices.
struct Point {
  MatMulFormat format;
  int64_t M = 1;
  int threads = 1;
  bool gather = false;
  bool prepared = true;  // The weights are packed before the timing starts.
  // Every scale is exact in BFLOAT16, as in a symmetric model made from a 16-bit checkpoint.
  bool bfloat16_scales = false;
  ElementType table_type = ElementType::kUint8;  // The codes of a table have this type.

  std::string Id() const;
  // Reads what Id() writes.
  static Result<Point> Parse(std::string_view id);
  // Fails if the point is too large to time. The limits keep a run within a few GB.
  Status CheckSize() const;

  std::string_view Class() const;
  // Returns the least mean ratio that we aim at in the point's class. `peerless` has none.
  std::optional<double> Floor() const;
  // Returns one of kExtremes, or an empty string for an ordinary shape.
  std::string_view Extreme() const;
  // Returns whether the filter is a pattern that matches the id, or names the point's class, its
  // extreme, or its class without the level, as `batch` does.
  bool Matches(const std::string& filter) const;

  // Usual weights are symmetric 4-bit codes in blocks of 32 with `bfloat16_scales`.
  bool has_usual_weights() const;

  // No peer runs INT3, BFLOAT16 or weights that are not prepared. Such a point is compared with
  // our own time on the point that this returns, which differs from it in that respect alone.
  std::optional<Point> Nearest() const;

  // Returns whether the weights must come from memory. When a model generates one token at a time,
  // they have long left the cache when their turn comes again. Points with g_idx are exempt.
  bool from_memory() const;
  // Returns how many nodes one timed call runs, each with weights of its own. They are enough to
  // overflow a cache of this size if `from_memory()`, and to make the cost of the call itself
  // small.
  int64_t Nodes(int64_t cache_bytes) const;

  int64_t weight_bytes() const {
    return format.N * (format.code_stride() + format.scale_stride() + format.zero_point_stride());
  }
  // Returns the fewest bytes that hold the weights and lose nothing.
  int64_t least_weight_bytes() const;
};

}  // namespace nbits::bench

#endif  // NBITS_BENCH_POINT_H_
