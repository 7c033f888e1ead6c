#include "bench/grid.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/random.h"
#include "conformance/generate/id_words.h"

namespace nbits::bench {
namespace {

using enum ElementType;

// K and N, from language, vision and embedding models.
constexpr std::pair<int64_t, int64_t> kShapes[] = {{4096, 4096}, {4096, 11008}, {11008, 4096},
                                                   {6656, 256},  {896, 4864},   {4304, 1152},
                                                   {384, 1536},  {2048, 128256}};

// A usual point has 4 bits in blocks of 32, as most real models do. Any other draws its format.
Point MakePoint(int64_t K, int64_t N, int64_t M, int level, bool usual, Random& random) {
  Point point = {{.K = K, .N = N, .block_size = 32, .accuracy_level = level, .type = kFloat}, M};
  MatMulFormat& f = point.format;
  f.zero_points = random.Pick({ZeroPoints::kAbsent, ZeroPoints::kPacked});
  point.threads = random.Pick({1, 2, 2});
  if (usual) return point;
  f.bits = random.Pick({2, 4, 4, 8});
  const auto whole_row = static_cast<int64_t>(std::bit_ceil<uint64_t>(K));
  f.block_size = random.Pick<int64_t>({16, 64, 64, 128, 128, 256, whole_row});
  if (random.OneIn(6)) f.zero_points = ZeroPoints::kFloating;
  // Prefill in 16 bits at level 0 is a class with points of its own.
  if (random.OneIn(3) && (M < 128 || level == 4)) f.type = kFloat16;
  return point;
}

void AddMatMul(bool quick, std::vector<Point>& points) {
  for (size_t shape = 0; shape < std::size(kShapes); ++shape) {
    const auto [K, N] = kShapes[shape];
    int turn = static_cast<int>(shape);
    for (const int64_t M : {1, 4, 16, 128, 512}) {
      for (const int level : {0, 4}) {
        Random random(Format("{} {} {} {}", K, N, M, level));
        Point point = MakePoint(K, N, M, level, (turn + level / 4) % 2 == 0, random);
        if (quick && (K * N > 50'000'000 || M * K * N > 3'000'000'000 || (M > 1 && shape % 2 == 1)))
          continue;
        points.push_back(point);
        if (M < 128 || level != 0) continue;
        point.format.type = kFloat16;
        points.push_back(point);
      }
      ++turn;
    }
  }
}

void AddPeerless(std::vector<Point>& points) {
  for (const int64_t M : {1, 128}) {
    for (const int level : {0, 4}) {
      const Point usual = {
          {.K = 4096, .N = 4096, .block_size = 32, .accuracy_level = level, .type = kFloat}, M};
      const auto add = [&](const Point& nearest) -> Point& {
        points.push_back(nearest);
        points.back().nearest = std::make_shared<Point>(nearest);
        return points.back();
      };
      add(usual).prepared = false;
      Point encoded = usual;
      encoded.format.encoded = true;
      add(encoded).format.bits = 3;
      Point half = usual;
      half.format.type = kFloat16;
      add(half).format.type = kBfloat16;
    }
  }
}

void AddGather(bool quick, std::vector<Point>& points) {
  for (const auto& [rows, length] : {std::pair(32000, 4096), {128256, 2048}}) {
    for (const int64_t indices : {1, 128, 4096}) {
      for (const int bits : {2, 4, 8}) {
        for (const ElementType type : {kFloat, kFloat16}) {
          Random random(Format("{} {} {} {}", rows, indices, bits, Name(type)));
          Point point = MakePoint(length, rows, indices, 0, true, random);
          point.format.bits = bits;
          point.format.type = type;
          point.format.block_size = random.Pick({32, 128});
          point.gather = true;
          if (!quick || (rows == 32000 && indices > 1 && (bits == 4) == (type == kFloat)))
            points.push_back(point);
        }
      }
    }
  }
}

// In order of threads, so that each peer is started only once for each count.
std::vector<Point> Finished(std::vector<Point> points, int most_threads) {
  for (Point& point : points) point.threads = std::min(point.threads, most_threads);
  std::ranges::stable_sort(points, {}, &Point::threads);
  return points;
}

}  // namespace

std::string Point::Id() const {
  constexpr const char* kZeroPoints[] = {"", "-zp", "-fzp"};
  const MatMulFormat& f = format;
  const std::string sizes = gather ? Format("t{}x{}-x{}", f.N, f.K, M)
                                   : Format("l{}-m{}-k{}-n{}", f.accuracy_level, M, f.K, f.N);
  return Format("{}-{}-b{}-bs{}-{}{}{}{}-t{}", gather ? "gather" : "matmul",
                conformance::ShortName(f.type), f.bits, f.block_size, sizes,
                kZeroPoints[std::to_underlying(f.zero_points)], f.encoded ? "-encoded" : "",
                prepared ? "" : "-unprepared", threads);
}

std::string Point::Class() const {
  if (gather) return "gather";
  if (nearest) return "peerless";
  if (M == 1) return Format("decode-{}", format.accuracy_level);
  if (M < 128) return "batch";
  return format.accuracy_level == 4 ? "prefill-4"
         : format.type == kFloat    ? "prefill-0"
                                    : "prefill-0-half";
}

std::vector<Point> Grid(bool quick, int most_threads) {
  std::vector<Point> points;
  AddMatMul(quick, points);
  AddPeerless(points);
  AddGather(quick, points);
  return Finished(std::move(points), most_threads);
}

std::vector<Point> RandomPoints(int shapes, uint64_t seed, int most_threads) {
  std::vector<Point> points;
  Random random(seed);
  for (int shape = 0; shape < shapes; ++shape) {
    const int64_t K = random.Between(16, 384) * 16;
    const int64_t N = random.Between(256, 6144);
    for (const int level : {0, 4}) {
      for (const auto& [least, most] : {std::pair(1, 1), {2, 64}, {128, 400}}) {
        const int64_t M = random.Between(least, most);
        points.push_back(MakePoint(K, N, M, level, shape % 2 == 0, random));
        if (M >= 128 && level == 0 && shape % 3 == 0) points.back().format.type = kFloat16;
      }
    }
  }
  return Finished(std::move(points), most_threads);
}

}  // namespace nbits::bench
