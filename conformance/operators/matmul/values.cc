#include "conformance/operators/matmul/values.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <limits>
#include <utility>

#include "conformance/generate/draft.h"
#include "reference/floating.h"

namespace nbits::conformance {
namespace {

using reference::PowerOfTwo;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

int FloorLog2(int64_t x) {
  return std::bit_width(static_cast<uint64_t>(std::max<int64_t>(x, 1))) - 1;
}

// A canvas starts as ordinary data: bell-shaped activations, random codes and zero points, and
// weights below 2. A pattern then paints over the parts that it cares about.
struct Canvas : MatMulData {
  Canvas(const MatMulFormat& format, int64_t rows, Random& source)
      : f(format), M(rows), random(source) {
    a.resize(M * f.K);
    scales.resize(f.N * f.blocks());
    zero_points.resize(f.N * f.blocks());
    bias.resize(f.N);
    codes = random.Noise(f.N * f.code_stride());
    Activations([&](int64_t, int64_t) { return random.Bell(); });
    Scales([&](int64_t, int64_t) { return unit() * random.Significand() / 2; });
    Scale(scales, [&] { return random.Pick({0.5, 1.0, 2.0}); });
    Zeros([&](int64_t, int64_t) {
      return floating() ? (random.Significand() - 1) * top() : random.Between(0, top());
    });
    for (double& value : bias) value = 4 * random.SignedSignificand();
  }

  int top() const { return (1 << f.bits) - 1; }
  double unit() const { return PowerOfTwo(-f.bits); }
  bool floating() const { return f.zero_points == ZeroPoints::kFloating; }
  bool half() const { return f.type == ElementType::kFloat16; }
  double zero_point(int64_t n, int64_t k) const {
    return zero_points[n * f.blocks() + (g_idx.empty() ? k / f.block_size : g_idx[k])];
  }

  template <class Paint>
  void Activations(const Paint& paint) {
    for (int64_t i = 0; i < M * f.K; ++i) a[i] = paint(i / f.K, i % f.K);
  }
  template <class Paint>
  void Scales(const Paint& paint) {
    for (int64_t i = 0; i < f.N * f.blocks(); ++i)
      scales[i] = paint(i / f.blocks(), i % f.blocks());
  }
  template <class Paint>
  void Zeros(const Paint& paint) {
    for (int64_t i = 0; i < f.N * f.blocks(); ++i) {
      const bool absent = f.zero_points == ZeroPoints::kAbsent;
      zero_points[i] = absent ? 1 << (f.bits - 1) : paint(i / f.blocks(), i % f.blocks());
    }
  }
  void WholeZeros() {
    Zeros([&](int64_t, int64_t) { return random.Between(0, top()); });
  }
  template <class Paint>
  void Codes(const Paint& paint) {
    for (int64_t i = 0; i < f.N * f.K; ++i) SetCode(i / f.K, i % f.K, paint(i / f.K, i % f.K));
  }
  void SetCode(int64_t n, int64_t k, double code) {
    StorePacked(static_cast<int>(code), f.bits, MutableBytes(codes).subspan(n * f.code_stride()),
                k);
  }
  template <class Factor>
  static void Scale(std::vector<double>& values, const Factor& factor) {
    for (double& value : values) value *= factor();
  }
  void Rescale(int a_exponent, int scale_exponent) {
    Scale(a, [&] { return PowerOfTwo(a_exponent); });
    Scale(scales, [&] { return PowerOfTwo(scale_exponent); });
    Scale(bias, [&] { return PowerOfTwo(a_exponent + scale_exponent); });
  }
  // Every weight of a column is 2^exponent, negative in odd columns.
  void EqualWeights(int exponent) {
    Zeros([&](int64_t, int64_t) { return 1 << (f.bits - 1); });
    Codes([](int64_t, int64_t) { return 0; });
    Scales(
        [&](int64_t n, int64_t) { return (n % 2 == 0 ? -2 : 2) * unit() * PowerOfTwo(exponent); });
  }

  const MatMulFormat& f;
  int64_t M;
  Random& random;
  std::span<const int32_t> g_idx;
};

void Exact(Canvas& c) {
  // The bits that a sum of 24 leaves for activations and scales together.
  const int room = std::clamp(21 - c.f.bits - FloorLog2(c.f.K), 0, 6);
  c.WholeZeros();
  c.Activations([&](int64_t, int64_t) {
    const double sign = c.random.Sign();
    return sign * c.random.Between(1, 1 << (room - room / 2));
  });
  // A 16-bit type holds every weight only if the scale is a power of two.
  c.Scales([&](int64_t, int64_t) {
    return c.unit() / 8 *
           (c.f.type == ElementType::kFloat ? c.random.Between(1, 1 << room / 2)
                                            : 1 << c.random.Between(0, room / 2));
  });
  for (double& value : c.bias) value = std::floor(value * 8) / 8;
}

void Probe(Canvas& c) {
  const int64_t last_block = (c.f.blocks() - 1) * c.f.block_size;
  const int64_t edges[] = {c.f.K - 1, 0, last_block, std::max<int64_t>(last_block - 1, 0)};
  std::ranges::fill(c.a, 0);
  for (int64_t m = 0; m < c.M; ++m) {
    const int64_t k = m < std::ssize(edges) ? edges[m] : c.random.Between(0, c.f.K - 1);
    c.a[m * c.f.K + k] = c.random.SignedSignificand();
  }
  c.Scale(c.bias, [] { return 0.125; });
}

void OddScales(Canvas& c) {
  constexpr double kFactors[] = {-1, 0, -2, 0x1p-12, -0.0, 1, -0x1p-12};
  c.Scales([&](int64_t n, int64_t g) {
    // Each third column is of one kind throughout, so that no other block drowns it.
    const int64_t kind = n % 3 == 0 ? n : n + g;
    return kFactors[kind % std::ssize(kFactors)] * c.unit() * c.random.Significand();
  });
}

void Extreme(Canvas& c) {
  c.Activations([&](int64_t m, int64_t) {
    return m % 3 == 2 ? c.random.Sign() : m % 3 == 0 ? 1 : -1;
  });
  c.Codes([&](int64_t n, int64_t) {
    return n % 3 == 0 || (n % 3 == 2 && c.random.OneIn(2)) ? c.top() : 0;
  });
  c.Zeros([&](int64_t n, int64_t) {
    // A floating zero point need not lie among the codes.
    const double beyond = c.floating() ? c.top() + 1 : 0;
    return n % 3 == 0 ? -beyond : c.top() + beyond;
  });
  c.Scale(c.scales, [&] { return PowerOfTwo(-std::max(2, FloorLog2(c.f.K) - 11)); });
}

void OneSign(Canvas& c) {
  c.Zeros([&](int64_t, int64_t) { return c.top(); });
  c.Codes([&](int64_t, int64_t) { return c.random.Between(0, c.top() / 4); });
  // The first of a block makes the step 1/32. The rest lie just below or above an odd multiple, so
  // that truncating, rounding up or dropping a bit all err the same way by nearly a whole step.
  c.Activations([&](int64_t m, int64_t k) {
    const double rest = 2 * c.random.Between(0, 3) + (m % 4 < 2 ? 0.9375 : 1.0625);
    return (k % c.f.block_size == 0 ? 127 : rest) / (m % 2 == 0 ? 32 : -32);
  });
}

void Outlier(Canvas& c) {
  c.WholeZeros();
  const int64_t k = c.random.Between(0, c.f.K - 1);
  for (int64_t m = 0; m < c.M; m += 2) c.a[m * c.f.K + k] = 1024 * c.random.SignedSignificand();
  for (int64_t n = 0; n < c.f.N; n += 2) c.SetCode(n, k, c.zero_point(n, k));
}

void Cancel(Canvas& c) {
  // The first half of a row adds up to about 2^18, and the second takes it away again.
  const int64_t half = c.f.K / 2;
  const double term = PowerOfTwo(11 - FloorLog2(half));
  c.EqualWeights(7);
  c.Activations([&](int64_t m, int64_t k) {
    return k < half ? term : k < 2 * half ? (k == half ? m % 4 - term : -term) : 3;
  });
}

void SmallTerms(Canvas& c) {
  c.EqualWeights(0);
  const double first = 32 * static_cast<double>(std::min<int64_t>(c.f.block_size, 64));
  c.Activations([&](int64_t m, int64_t k) { return k == 0 ? first * (1 + m % 3) : 0.0625; });
}

void Balanced(Canvas& c) {
  c.Zeros([&](int64_t, int64_t) { return c.top() - c.random.Between(0, 1); });
  c.Codes([&](int64_t n, int64_t k) { return c.zero_point(n, k); });
  c.Scale(c.bias, [] { return 0x1p-8; });
}

void Zeros(Canvas& c) {
  c.Activations([&](int64_t m, int64_t k) {
    const bool zero = m % 3 == 1 || (m + k / c.f.block_size) % 2 == 0;
    return zero ? c.random.Sign() * 0.0 : c.random.Bell();
  });
}

void Large(Canvas& c) { c.half() ? c.Rescale(14, c.f.bits - 19) : c.Rescale(60, -34); }

void Small(Canvas& c) { c.half() ? c.Rescale(-20, 13) : c.Rescale(-66, 36); }

void Subnormal(Canvas& c) { c.half() ? c.Rescale(-12, -7) : c.Rescale(-128, 0); }

void Overflow(Canvas& c) {
  const int limit = reference::FloatFormat::Of(c.f.type).max_exponent();
  c.EqualWeights(4);
  c.Activations([&](int64_t m, int64_t) {
    return c.random.Significand() * PowerOfTwo(m % 2 == 0 ? limit - 1 : -4 - FloorLog2(c.f.K));
  });
}

void NanRow(Canvas& c) {
  // A kernel that reads past the end of a row, or before its start, meets these next.
  for (int64_t m = std::min<int64_t>(1, c.M - 1); m >= 0 && m < c.M; m += 4) {
    c.a[m * c.f.K] = c.a[m * c.f.K + c.f.K - 1] = m % 8 == 5 ? -kInfinity : kNan;
  }
}

void NanColumn(Canvas& c) {
  for (int64_t n = std::min<int64_t>(1, c.f.N - 1); n < c.f.N; n += 3) {
    c.scales[n * c.f.blocks()] = n % 6 == 4 ? kInfinity : kNan;
    if (n + 1 < c.f.N) c.bias[n + 1] = -kInfinity;
  }
}

// Scales are powers of two and zero points whole numbers, so that dense sums are exact.
void Layer(Canvas& c) {
  constexpr int64_t kPeriod = 16;
  c.WholeZeros();
  c.Scales([&](int64_t n, int64_t g) {
    // Each block is loud in some columns, where it stands out from a loose bound's sum.
    const double loudness = (n + g) % kPeriod == 0 ? 8 : 1;
    // One column in a period gives up exact sums, to show scales that lose precision.
    const double factor = n % kPeriod == 7 ? c.random.Significand() : c.random.Pick({1.0, 2.0});
    return c.random.Sign() * loudness * factor * c.unit();
  });
  for (double& value : c.bias) value = std::floor(value * 8);
}

struct Pattern {
  std::string_view name;
  std::string_view purpose;
  void (*paint)(Canvas&);
};

// These are in the order of the enum MatMulValues.
constexpr Pattern kPatterns[] = {
    {"exact", "Small whole numbers, whose sums are exact: at level 0 every term counts.", Exact},
    {"dense", "Bell-shaped activations and scales that need the whole significand.",
     [](Canvas&) {}},
    {"probe", "One activation in each row, at an edge first, reads single weights.", Probe},
    {"oddscales", "Negative, zero and tiny scales.", OddScales},
    {"extreme", "The largest products, all of one sign, and the farthest zero points.", Extreme},
    {"onesign", "Errors of quantizing the activations add up and cannot cancel.", OneSign},
    {"outlier", "One huge activation must not cost other blocks and rows their precision.",
     Outlier},
    {"cancel", "Partial sums pass 65504 and later cancel.", Cancel},
    {"smallterms", "A long run of small terms follows a large one.", SmallTerms},
    {"balanced", "Codes equal their zero points, so every product is 0.", Balanced},
    {"zeros", "Blocks and rows of A are all zero.", Zeros},
    {"large", "Large activations meet tiny scales.", Large},
    {"small", "Tiny activations meet large scales.", Small},
    {"subnormal", "Activations or results are subnormal.", Subnormal},
    {"overflow", "The results of every other row overflow the type.", Overflow},
    {"nanrow", "NaN or infinity in a row of A reaches that row of Y and no other.", NanRow},
    {"nancolumn", "A non-finite scale or bias reaches its column of Y and no other.", NanColumn},
    {"layer", "Exact dense rows and sparse ones keep every term in sight at any size.", Layer},
};
static_assert(kPatterns[std::to_underlying(MatMulValues::kLayer)].paint == Layer,
              "a new pattern goes last");

}  // namespace

std::span<const Word> MatMulValueWords() {
  static const std::vector<Word> kWords = [] {
    std::vector<Word> words;
    for (const Pattern& pattern : kPatterns) words.emplace_back(words.size(), pattern.name);
    return words;
  }();
  return kWords;
}

std::string_view Purpose(MatMulValues values) {
  return kPatterns[std::to_underlying(values)].purpose;
}

MatMulData MakeMatMulData(MatMulValues values, const MatMulFormat& format, int64_t M,
                          Random& random, std::span<const int32_t> g_idx) {
  Canvas canvas(format, M, random);
  canvas.g_idx = g_idx;
  kPatterns[std::to_underlying(values)].paint(canvas);
  for (int64_t n = 0; format.encoded && n < format.N; ++n) {
    for (int64_t k = format.K; k < format.blocks() * format.block_size; ++k)
      canvas.SetCode(n, k, 0);
  }
  return std::move(static_cast<MatMulData&>(canvas));
}

}  // namespace nbits::conformance
