// The names follow docs/error-bound.md.

#include "judge/matmul_bound.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <span>

#include "reference/floating.h"
#include "reference/matmul_nbits.h"

namespace nbits::judge {
namespace {

using reference::RoundTo;
using enum ElementType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kU = 0x1p-24;

double UnitRoundoff(ElementType type) { return reference::FloatFormat::Of(type).unit_roundoff(); }

// The most that underflow adds to one rounding. For the other types the term U covers it.
double Underflow(ElementType type) { return type == kFloat16 ? 0x1p-25 : 0; }

// The largest power of two that divides a finite x. Infinity for 0.
double Quantum(double x) {
  if (x == 0) return kInfinity;
  const auto bits = std::bit_cast<uint64_t>(x);
  const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1075;
  return reference::PowerOfTwo(exponent + std::countr_zero(bits | uint64_t{1} << 52));
}

double Largest(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

// What the bound needs of one row of A.
struct Row {
  Row(std::span<const double> values, const MatMulFormat& f, bool quantized, bool whole_row)
      : a(values), d(quantized ? f.K : 0), block_sums(f.blocks()) {
    const double row_largest = Largest(a);
    int64_t nonzeros = 0;
    for (int64_t g = 0, k = 0; g < f.blocks(); ++g) {
      const auto block = a.subspan(k, std::min(f.block_size, f.K - k));
      const double half_step = (whole_row ? row_largest : Largest(block)) / 254;
      for (const double value : block) {
        if (quantized) d[k] = std::min(std::abs(value), half_step);
        block_sums[g] += Moved(k++);
        finite = finite && std::isfinite(value);
        nonzeros += value != 0;
        quantum = std::min(quantum, Quantum(value));
      }
    }
    roundings = static_cast<double>(std::min(f.K + f.blocks(), 4 * nonzeros) + 8);
  }

  // A: the most that an activation's magnitude can be after it has been moved.
  double Moved(int64_t k) const { return std::abs(a[k]) + (d.empty() ? 0 : d[k]); }

  std::span<const double> a;
  std::vector<double> d;           // Empty without quantization.
  std::vector<double> block_sums;  // Of A.
  double roundings = 0;            // n
  double quantum = kInfinity;
  bool finite = true;
};

// What the bound needs of one column of W.
struct Column {
  Column(const MatMulWeights& weights, int64_t n, ElementType narrow)
      : w(reference::Column(weights, n)) {
    const ElementType type = weights.type;
    if (type != kFloat || narrow != kFloat) r.resize(w.size());
    for (int64_t g = 0; g < weights.blocks(); ++g) {
      const double s = std::abs(reference::Scale(weights, n, g));
      const double zero_point = reference::ZeroPoint(weights, n, g);
      const double c = (1 << weights.bits) + std::abs(zero_point);
      const int64_t first = g * weights.block_size;
      const int64_t length = std::min(weights.block_size, weights.K - first);
      blocks.push_back({s, c, static_cast<double>(length)});
      quantum = std::min(quantum, Quantum(s));
      exact = exact && Quantum(zero_point) >= 1;
      overflows = overflows || s * c >= 0x1p127 || std::isinf(RoundTo(narrow, s * c));
      if (r.empty()) continue;

      const double before_rounding = 4 * kU * s * c;
      const double in_narrow =
          narrow == kFloat ? 0 : 4 * (UnitRoundoff(narrow) * s + Underflow(narrow)) * c;
      for (int64_t k = first; k < first + length; ++k) {
        exact = exact && RoundTo(type, w[k]) == w[k];
        r[k] = std::max({RoundTo(type, w[k] + before_rounding) - w[k],
                         w[k] - RoundTo(type, w[k] - before_rounding), in_narrow});
        overflows = overflows || std::isinf(r[k]);
      }
    }
  }

  struct Block {
    double s;
    double c;
    double length;
  };

  std::vector<double> w;
  std::vector<double> r;  // How far rounding can move each weight. Empty if it cannot.
  std::vector<Block> blocks;
  double quantum = kInfinity;  // Of the scales.
  bool exact = true;           // The zero points are integers, and T holds every weight.
  bool overflows = false;
};

// The sums over k for one element.
struct Sums {
  Sums(const Row& row, const Column& column) {
    const int64_t K = std::ssize(column.w);
    for (int64_t k = 0; k < K; ++k) {
      const double A = row.Moved(k);
      p += row.a[k] * column.w[k];
      Q += A * std::abs(column.w[k]);
      if (!row.d.empty()) D += row.d[k] * std::abs(column.w[k]);
      if (!column.r.empty() && A != 0) R += A * column.r[k];
    }
    for (size_t g = 0; g < column.blocks.size(); ++g) {
      const auto [s, c, length] = column.blocks[g];
      S += row.block_sums[g] * s * c;
      V += row.block_sums[g] * std::max(1.0, s) * c;
      U += (length * (1 + s) + row.block_sums[g]) * c;
    }
  }

  double p = 0;  // a w
  double Q = 0;  // A |w|
  double D = 0;  // d |w|
  double R = 0;  // A r
  double S = 0;  // A |s| c
  double V = 0;  // A max(1, |s|) c
  double U = 0;  // (1 + A + |s|) c
};

// Whether every intermediate value is a whole number, at most 2^24, of one power of two.
bool IsExact(const Row& row, const Column& column, const Sums& sums, double bias) {
  const double quantum = std::min(row.quantum * column.quantum, Quantum(bias));
  return row.d.empty() && column.exact &&
         std::min({row.quantum, column.quantum, quantum}) >= 0x1p-100 &&
         sums.S + std::abs(bias) <= 0x1p24 * quantum;
}

// E, the bound on the error before the last rounding.
double ErrorBound(const Row& row, const Column& column, const Sums& sums, double bias,
                  ElementType type, const Liberties& liberties) {
  const bool narrow = liberties.narrow != kFloat;
  if (!narrow && IsExact(row, column, sums, bias)) return 0;
  double E =
      row.roundings * kU * (sums.S + sums.R + std::abs(bias)) + sums.D + sums.R + 0x1p-118 * sums.U;

  const double terms = sums.Q + sums.R + std::abs(bias);
  if (narrow) {
    E += 4 * UnitRoundoff(liberties.narrow) * terms + 2 * Underflow(liberties.narrow) * sums.U;
  }
  if (liberties.sums_in_own_type && type != kFloat) {
    E += row.roundings * (UnitRoundoff(type) * terms + Underflow(type));
  }
  if (liberties.quantizes_rows && !row.d.empty()) E += 3 * UnitRoundoff(kBfloat16) * terms;
  return E;
}

double Tolerance(const Row& row, const Column& column, std::optional<double> optional_bias,
                 ElementType type, const Liberties& liberties) {
  if (!row.finite && !row.d.empty()) return kInfinity;
  const Sums sums(row, column);
  const double bias = optional_bias.value_or(0);
  const double y = sums.p + bias;
  if (!std::isfinite(y)) return 0;

  const double E = ErrorBound(row, column, sums, bias, type, liberties);
  double low = y - E;
  double high = y + E;
  if (RoundTo(type, low) == kInfinity || RoundTo(type, high) == -kInfinity) return 0;
  if (column.overflows || sums.V + std::abs(bias) >= 0x1p127) return kInfinity;
  if (liberties.sums_in_own_type && std::isinf(RoundTo(type, sums.Q + E))) return kInfinity;

  if (optional_bias && type != kFloat) {
    // The product may be rounded to T first. The addition is then exact only if that did nothing.
    const double least = RoundTo(type, sums.p - E);
    const double most = RoundTo(type, sums.p + E);
    const double slack = E == 0 && least == sums.p ? 0 : kU;
    low = std::min(low, least + bias - slack * std::abs(least + bias));
    high = std::max(high, most + bias + slack * std::abs(most + bias));
    if (std::isinf(least) || std::isinf(most)) return kInfinity;
  }
  const double expected = RoundTo(type, y);
  if (std::isinf(expected)) return kInfinity;
  return std::max(expected - RoundTo(type, low), RoundTo(type, high) - expected);
}

}  // namespace

std::vector<double> Tolerances(const Checked<MatMulProblem>& problem, const Liberties& liberties) {
  const MatMulWeights& w = problem->weights;
  const std::vector<double> a = reference::LoadFloats(w.type, problem->a);
  std::vector<Row> rows;
  rows.reserve(problem->M);
  for (int64_t m = 0; m < problem->M; ++m) {
    rows.emplace_back(std::span(a).subspan(m * w.K, w.K), w,
                      w.accuracy_level == 4 || liberties.quantizes_always,
                      liberties.quantizes_rows);
  }
  std::vector<double> tolerances(problem->M * w.N);
  for (int64_t n = 0; n < w.N && problem->M > 0; ++n) {
    const Column column(w, n, liberties.narrow);
    std::optional<double> bias;
    if (!problem->bias.empty()) bias = reference::LoadFloat(w.type, problem->bias, n);
    for (int64_t m = 0; m < problem->M; ++m) {
      tolerances[m * w.N + n] = Tolerance(rows[m], column, bias, w.type, liberties);
    }
  }
  return tolerances;
}

}  // namespace nbits::judge
