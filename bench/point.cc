#include "bench/point.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "conformance/case/case.h"
#include "conformance/generate/id_words.h"

namespace nbits::bench {
namespace {

using enum ElementType;

// No more nodes than this can have different weights. See workload.cc.
constexpr int64_t kMostNodes = 251;

// That many nodes with fewer bytes than this would fit in a large cache.
constexpr int64_t kLeastBytesFromMemory = 256 << 10;

// The fastest kernels need about 200 us for this many multiplications. Staging A and writing Y
// cost about as much as kEdge more columns and kEdge more codes in each.
constexpr int64_t kLeastWorkOfCall = 30'000'000;
constexpr int64_t kEdge = 32;
constexpr int64_t kMostNodesOfShortCall = 64;

// An id has a word for each type of table but UINT8.
constexpr std::pair<ElementType, std::string_view> kTableWords[] = {{kInt4, "int4"},
                                                                    {kUint4, "uint4"},
                                                                    {kFloat4E2M1, "e2m1"},
                                                                    {kFloat8E4M3Fn, "e4m3"},
                                                                    {kFloat8E5M2, "e5m2"},
                                                                    {kFloat8E4M3Fnuz, "e4m3fnuz"},
                                                                    {kFloat8E5M2Fnuz, "e5m2fnuz"}};

Status CheckTable(const Point& point) {
  const MatMulFormat& f = point.format;
  if (f.K * f.bits % 8 != 0) return Fail("its rows have {} codes, expected whole bytes", f.K);
  if (point.table_type == kUint8) return {};
  if (f.bits != BitWidth(point.table_type))
    return Fail("it has {} bits, expected those of {}", f.bits, Name(point.table_type));
  if (f.zero_points == ZeroPoints::kAbsent) return {};
  if (IsMinifloat(point.table_type))
    return Fail("it has zero points, expected none with {}", Name(point.table_type));
  if (f.blocks() % 2 != 0)
    return Fail("its rows have {} zero points, expected whole bytes", f.blocks());
  return {};
}

}  // namespace

std::string Point::Id() const {
  constexpr const char* kZeroPoints[] = {"", "-zp", "-fzp"};
  const MatMulFormat& f = format;
  std::string sizes = gather ? Format("t{}x{}-x{}", f.N, f.K, M)
                             : Format("l{}-m{}-k{}-n{}", f.accuracy_level, M, f.K, f.N);
  for (const auto& [type, word] : kTableWords) {
    if (type == table_type) (sizes += '-') += word;
  }
  if (f.grouped) sizes += "-gidx";
  return Format("{}-{}-b{}-bs{}-{}{}{}{}{}-t{}", gather ? "gather" : "matmul",
                conformance::ShortName(f.type), f.bits, f.block_size, sizes,
                kZeroPoints[std::to_underlying(f.zero_points)], bfloat16_scales ? "-sbf16" : "",
                f.encoded ? "-encoded" : "", prepared ? "" : "-unprepared", threads);
}

Result<Point> Point::Parse(std::string_view id) {
  conformance::IdReader words(id);
  Point point;
  MatMulFormat& f = point.format;
  point.gather = !words.Take("matmul") && words.Take("gather");
  f.type = words.TakeType().value_or(kFloat);
  f.bits = static_cast<int>(words.TakeNumber("b", {2, 3, 4, 8}).value_or(4));
  f.block_size = words.TakeNumber("bs").value_or(0);
  if (point.gather) {
    const Dims table = words.TakeShape("t").value_or(Dims());
    if (table.size() == 2) f.N = table[0], f.K = table[1];
    point.M = words.TakeNumber("x").value_or(0);
    for (const auto& [type, word] : kTableWords) {
      if (words.Take(word)) point.table_type = type;
    }
  } else {
    f.accuracy_level = static_cast<int>(words.TakeNumber("l", {0, 4}).value_or(0));
    point.M = words.TakeNumber("m").value_or(0);
    f.K = words.TakeNumber("k").value_or(0);
    f.N = words.TakeNumber("n").value_or(0);
    f.grouped = words.Take("gidx");
  }
  if (words.Take("zp")) f.zero_points = ZeroPoints::kPacked;
  if (!point.gather && words.Take("fzp")) f.zero_points = ZeroPoints::kFloating;
  point.bfloat16_scales = words.Take("sbf16");
  f.encoded = !point.gather && !point.bfloat16_scales && !f.grouped && words.Take("encoded");
  point.prepared = point.gather || !words.Take("unprepared");
  point.threads = static_cast<int>(std::clamp<int64_t>(words.TakeNumber("t").value_or(1), 1, 1024));
  if (point.Id() != id) {
    return Fail(
        "found the point '{}', expected one such as "
        "matmul-f32-b4-bs32-l4-m16-k4096-n4096-sbf16-t1 or gather-f16-b8-bs128-t1000x512-x64-zp-t2",
        id);
  }
  NBITS_TRY(point.CheckSize());
  if (f.block_size < 16 || f.block_size > 1 << 16 || !std::has_single_bit<uint64_t>(f.block_size))
    return Fail("{} has blocks of {}, expected a power of two from 16 to 65536", id, f.block_size);
  if (f.bits == 3 && !f.encoded) return Fail("{} has 3 bits, expected them with -encoded", id);
  if (point.gather) NBITS_TRY(Within(std::string(id), CheckTable(point)));
  return point;
}

Status Point::CheckSize() const {
  const auto [m, k, n] = std::array<double, 3>{
      static_cast<double>(M), static_cast<double>(format.K), static_cast<double>(format.N)};
  const double padded = std::max(k, static_cast<double>(format.block_size));
  if (std::min({m, k, n}) >= 1 && k <= 0x1p16 && padded * n <= 0x1p30 && m * k <= 0x1p27 &&
      (gather || (m * n <= 0x1p27 && m * k * n <= 0x1p38))) {
    return {};
  }
  return Fail(
      "found M = {}, K = {} and N = {}, expected each to be at least 1, with K up to 2^16, at most "
      "2^30 weights, 2^27 inputs or outputs, and 2^38 multiplications",
      M, format.K, format.N);
}

std::string_view Point::Class() const {
  const bool level4 = format.accuracy_level == 4;
  if (gather) return "gather";
  if (Nearest()) {
    const bool plain = prepared && format.bits != 3;
    return plain && !level4 && M >= 128 ? "prefill-0-bf16" : "peerless";
  }
  if (format.grouped) return "g_idx";
  if (M == 1) return level4 ? "decode-4" : "decode-0";
  if (M < 128) return level4 ? "batch-4" : "batch-0";
  return level4 ? "prefill-4" : format.type == kFloat ? "prefill-0" : "prefill-0-half";
}

std::optional<double> Point::Floor() const {
  // Several threads that decode at level 4 reach the memory's limit, whoever's kernel they run.
  const std::pair<std::string_view, double> floors[] = {{"decode-4", threads == 1 ? 1.4 : 1.1},
                                                        {"decode-0", 2.3},
                                                        {"batch-4", 1.5},
                                                        {"batch-0", 2},
                                                        {"prefill-4", 1.25},
                                                        {"prefill-0", 1.4},
                                                        {"prefill-0-half", 1.4},
                                                        {"prefill-0-bf16", 1.25},
                                                        {"g_idx", 1},
                                                        {"gather", 5}};
  for (const auto& [name, floor] : floors) {
    if (name == Class()) return floor;
  }
  return std::nullopt;
}

std::string_view Point::Extreme() const {
  if (gather) return "";
  return M > 4096 ? "tall" : format.N < 128 ? "narrow" : format.K < 128 ? "shallow" : "";
}

bool Point::Matches(const std::string& filter) const {
  return conformance::Matches(filter, Id()) || Class() == filter || Extreme() == filter ||
         Class().substr(0, Class().find('-')) == filter;
}

bool Point::has_usual_weights() const {
  return format.bits == 4 && format.block_size == 32 && bfloat16_scales &&
         format.zero_points == ZeroPoints::kAbsent && !format.grouped;
}

std::optional<Point> Point::Nearest() const {
  Point nearest = *this;
  if (!prepared) {
    nearest.prepared = true;
  } else if (format.bits == 3) {
    nearest.format.bits = 4;
  } else if (format.type == kBfloat16 && !gather) {
    nearest.format.type = kFloat16;
  } else {
    return std::nullopt;
  }
  return nearest;
}

bool Point::from_memory() const {
  return !gather && !format.grouped && M == 1 && weight_bytes() >= kLeastBytesFromMemory;
}

int64_t Point::Nodes(int64_t cache_bytes) const {
  if (gather) return 1;
  // ONNX Runtime dequantizes all of such weights in every call, which would take seconds.
  if (format.grouped) return 1;
  if (from_memory()) return std::min(CeilDiv(3 * cache_bytes, least_weight_bytes()), kMostNodes);
  const int64_t work = M * (format.K + kEdge) * (format.N + kEdge);
  return std::min(CeilDiv(kLeastWorkOfCall, work), kMostNodesOfShortCall);
}

int64_t Point::least_weight_bytes() const {
  const bool narrows = bfloat16_scales && format.type == kFloat;
  return weight_bytes() - (narrows ? format.N * format.scale_stride() / 2 : 0);
}

}  // namespace nbits::bench
