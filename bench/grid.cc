#include "bench/grid.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "base/random.h"
#include "conformance/generate/id_words.h"

namespace nbits::bench {
namespace {

using enum ElementType;

// The first three kinds of weights have 4 bits in blocks of 32, as most real models do.
enum class Weights {
  kUsual,       // They are symmetric, with scales that are exact in BFLOAT16.
  kAnyScales,   // They are symmetric, with scales that use every bit of their type.
  kZeroPoints,  // They have such scales, and zero points.
  kBlock128,    // They are like the usual ones, in blocks of 128.
  kDrawn,       // The bits, the block size, the zero points, the scales and the type are drawn.
};
using enum Weights;

// Random shapes go through this list, so half of them have 4 bits in blocks of 32, as in the grid.
constexpr Weights kCycle[] = {kUsual, kDrawn, kAnyScales,  kBlock128,
                              kUsual, kDrawn, kZeroPoints, kDrawn};

struct Layer {
  int64_t M, K, N;
  Weights weights = kUsual;
  bool quick = false;  // `--quick` has it.
};

// K and N are from language, vision and embedding models.
constexpr Layer kDecode[] = {{1, 4096, 4096, kUsual, true}, {1, 4096, 11008, kBlock128},
                             {1, 11008, 4096, kUsual},      {1, 6656, 256, kDrawn},
                             {1, 896, 4864, kAnyScales},    {1, 4304, 1152, kDrawn, true},
                             {1, 384, 1536, kZeroPoints},   {1, 2048, 128256, kDrawn}};

constexpr Layer kBatch[] = {
    {2, 4096, 4096, kUsual},          {4, 4096, 4096, kDrawn},       {16, 4096, 4096, kUsual, true},
    {64, 4096, 4096, kBlock128},      {4, 4096, 11008, kUsual},      {32, 4096, 11008, kDrawn},
    {8, 11008, 4096, kBlock128},      {48, 11008, 4096, kUsual},     {4, 6656, 256, kAnyScales},
    {16, 6656, 256, kDrawn},          {4, 896, 4864, kUsual, true},  {24, 896, 4864, kDrawn},
    {48, 896, 4864, kBlock128, true}, {8, 4304, 1152, kDrawn, true}, {32, 4304, 1152, kZeroPoints},
    {16, 384, 1536, kZeroPoints},     {96, 384, 1536, kUsual},       {4, 2048, 128256, kDrawn}};

constexpr Layer kPrefill[] = {{128, 4096, 4096, kUsual},         {512, 4096, 4096, kBlock128},
                              {128, 4096, 11008, kDrawn},        {128, 11008, 4096, kAnyScales},
                              {512, 6656, 256, kBlock128, true}, {128, 896, 4864, kUsual, true},
                              {128, 4304, 1152, kDrawn},         {512, 384, 1536, kZeroPoints}};

// These are a router among experts, a classifier's head, low-rank adapters, and small layers that
// are applied to every pixel or sample.
constexpr Layer kExtremeLayers[] = {
    {1, 4096, 8, kUsual},          {512, 4096, 8, kUsual, true}, {32, 768, 2, kDrawn},
    {128, 2048, 64, kBlock128},    {1, 64, 4096, kUsual},        {16, 16, 4096, kDrawn},
    {256, 32, 1024, kUsual, true}, {256, 32, 1024, kDrawn},      {20000, 16, 16, kAnyScales, true},
    {8192, 128, 384, kDrawn}};

Point MakePoint(const Layer& layer, int level) {
  Point point = {
      {.K = layer.K, .N = layer.N, .block_size = 32, .accuracy_level = level, .type = kFloat},
      layer.M};
  MatMulFormat& f = point.format;
  point.bfloat16_scales = layer.weights == kUsual || layer.weights == kBlock128;
  if (layer.weights == kZeroPoints) f.zero_points = ZeroPoints::kPacked;
  if (layer.weights == kBlock128) f.block_size = 128;
  if (layer.weights != kDrawn) return point;

  Random random(Format("{} {} {} {}", layer.K, layer.N, layer.M, level));
  f.zero_points = random.Pick({ZeroPoints::kAbsent, ZeroPoints::kPacked});
  f.bits = random.Pick({2, 4, 4, 8});
  const auto whole_row = std::max<int64_t>(16, std::bit_ceil<uint64_t>(layer.K));
  f.block_size = random.Pick<int64_t>({16, 64, 64, 128, 128, 256, whole_row});
  if (random.OneIn(6)) f.zero_points = ZeroPoints::kFloating;
  // Prefill in 16 bits at level 0 is a class with points of its own.
  if (random.OneIn(3) && (layer.M < 128 || level == 4)) f.type = kFloat16;
  point.bfloat16_scales = f.zero_points == ZeroPoints::kAbsent && random.OneIn(2);
  return point;
}

void AddBothLevels(const Layer& layer, std::vector<Point>& points) {
  for (const int level : {4, 0}) points.push_back(MakePoint(layer, level));
}

void AddMatMul(bool quick, std::vector<Point>& points) {
  for (const auto layers :
       std::initializer_list<std::span<const Layer>>{kDecode, kBatch, kPrefill, kExtremeLayers}) {
    for (const Layer& layer : layers) {
      if (!quick || layer.quick) AddBothLevels(layer, points);
    }
  }
  for (const Layer& layer : kPrefill) {
    if (quick && !layer.quick) continue;
    Point point = MakePoint(layer, 0);
    point.format.type = kFloat16;
    points.push_back(point);
    point.format.type = kBfloat16;
    point.bfloat16_scales = false;
    points.push_back(point);
  }
}

void AddPeerless(std::vector<Point>& points) {
  for (const int64_t M : {1, 128}) {
    for (const int level : {4, 0}) {
      const Point plain = MakePoint({M, 4096, 4096, kAnyScales}, level);
      points.emplace_back(plain).prepared = false;
      MatMulFormat& int3 = points.emplace_back(plain).format;
      int3.encoded = true;
      int3.bits = 3;
      if (M == 1 || level == 4) points.emplace_back(plain).format.type = kBfloat16;
    }
  }
}

void AddGather(bool quick, std::vector<Point>& points) {
  const auto add = [&](const Layer& layer, int bits, ElementType type) {
    if (quick && !layer.quick) return;
    Point& point = points.emplace_back(MakePoint(layer, 0));
    point.gather = true;
    point.format.bits = bits;
    point.format.type = type;
  };
  add({1, 4096, 32000, kUsual}, 4, kFloat);
  add({128, 4096, 32000, kUsual, true}, 4, kFloat);
  add({4096, 2048, 128256, kUsual}, 4, kFloat16);
  add({4096, 4096, 32000, kZeroPoints}, 4, kFloat);
  add({128, 2048, 128256, kBlock128}, 8, kFloat);
  add({512, 4096, 32000, kZeroPoints, true}, 8, kFloat16);
  add({128, 2048, 128256, kAnyScales}, 2, kFloat);
  add({4096, 4096, 32000, kBlock128}, 2, kFloat16);
}

// Draws from 1 to 2^exponent, so that each doubling is equally likely.
int64_t LogUniform(int exponent, Random& random) {
  return std::llround(std::exp2((random.Significand() - 1) * exponent));
}

// A shape that would take too much time or memory is drawn again.
Layer DrawShape(Weights weights, Random& random) {
  while (true) {
    const int64_t M = LogUniform(15, random);
    int64_t K = LogUniform(15, random);
    int64_t N = LogUniform(18, random);
    // XNNPACK and llama.cpp need whole blocks, and llama.cpp repacks columns in eights.
    if (weights == kUsual || weights == kBlock128) {
      K = RoundUp(K, weights == kUsual ? 32 : 128);
      N = N > 8 ? RoundUp(N, 8) : N;
    }
    if (M * K * N <= int64_t{1} << 32 && M * std::max(K, N) <= 1 << 24 && K * N <= 1 << 28)
      return {M, K, N, weights};
  }
}

}  // namespace

std::vector<Point> Grid(bool quick) {
  std::vector<Point> points;
  AddMatMul(quick, points);
  if (!quick) AddPeerless(points);
  AddGather(quick, points);
  return points;
}

std::vector<Point> RandomPoints(int shapes, uint64_t seed) {
  std::vector<Point> points;
  Random random(seed);
  for (int i = 0; i < shapes; ++i)
    AddBothLevels(DrawShape(kCycle[i % std::size(kCycle)], random), points);
  return points;
}

Result<std::vector<Point>> PointsOfShape(std::string_view shape) {
  const Dims dims = conformance::IdReader(shape).TakeShape("").value_or(Dims());
  if (dims.size() != 3 || shape.contains('-'))
    return Fail("found the shape '{}', expected MxKxN, such as 16x4096x4096", shape);
  std::vector<Point> points;
  AddBothLevels({dims[0], dims[1], dims[2]}, points);
  NBITS_TRY(points[0].CheckSize());
  return points;
}

std::vector<Point> OnThreads(std::span<const Point> points, std::span<const int> threads) {
  std::vector<Point> all;
  for (const int count : std::set(threads.begin(), threads.end())) {
    for (const Point& point : points) all.emplace_back(point).threads = count;
  }
  return all;
}

}  // namespace nbits::bench
