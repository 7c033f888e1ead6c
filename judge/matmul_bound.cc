// The names follow docs/error-bound.md.

#include "judge/matmul_bound.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <optional>
#include <ranges>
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

// Returns the most that underflow adds to one rounding. For the other types the term U covers it.
double Underflow(ElementType type) { return type == kFloat16 ? 0x1p-25 : 0; }

// Returns the type in which the accuracy level lets a kernel hold its operands.
ElementType LevelType(const MatMulFormat& f) {
  return f.accuracy_level == 2 ? kFloat16 : f.accuracy_level == 3 ? kBfloat16 : kFloat;
}

// This is the worst that a rounding to either of two types can do, beyond what FP32 does.
struct Rounding {
  Rounding(ElementType first, ElementType second) : types{first, second} {
    for (const ElementType type : types) {
      if (type != kFloat) u = std::max(u, UnitRoundoff(type));
      underflow = std::max(underflow, Underflow(type));
    }
  }

  bool Overflows(double x) const {
    return std::isinf(RoundTo(types[0], x)) || std::isinf(RoundTo(types[1], x));
  }

  ElementType types[2];
  double u = 0;  // This is 0 if both types are FLOAT.
  double underflow = 0;
};

// This is all that a kernel may do in one node, by the node's level and by the profile.
struct Permissions : Liberties {
  Permissions(const MatMulFormat& f, const Liberties& liberties)
      : Liberties(liberties),
        type(f.type),
        level_type(LevelType(f)),
        steps(narrow, computes_in_level_type ? level_type : kFloat),
        sums(sums_in_own_type ? type : kFloat,
             computes_in_level_type && level_type == kFloat16 ? kFloat16 : kFloat) {}

  ElementType type;
  ElementType level_type;
  Rounding steps;  // This applies to activations, each step of dequantizing, and results.
  Rounding sums;
};

// Returns the largest power of two that divides a finite x, or infinity for 0.
double Quantum(double x) {
  if (x == 0) return kInfinity;
  const auto bits = std::bit_cast<uint64_t>(x);
  const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1075;
  return reference::PowerOfTwo(exponent + std::countr_zero(bits | uint64_t{1} << 52));
}

bool IsAllZeros(Bytes bytes) {
  return bytes[0] == 0 && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

// This is what the bound needs of one row of A. A zero adds nothing to any sum over k, so only the
// other activations are kept, and a sparse row is cheap.
struct Row {
  struct Term {
    int64_t k;
    double a;
    double d;  // Quantization or rounding may move the activation by this much.

    double A() const { return std::abs(a) + d; }
  };
  struct Block {
    int64_t g;
    double sum;  // This is the sum of A over the block or, with g_idx, over the group.
  };

  Row(Bytes bytes, const MatMulWeights& f, const Permissions& may)
      : quantized(f.accuracy_level == 4 || may.quantizes_always) {
    const int64_t width = FloatBytes(f.type);
    for (int64_t first = 0; first < f.K; first += f.block_size) {
      const int64_t length = std::min(f.block_size, f.K - first);
      if (IsAllZeros(bytes.subspan(first * width, length * width))) continue;
      for (int64_t k = first; k < first + length; ++k) {
        const double a = reference::LoadFloat(f.type, bytes, k);
        if (a != 0) terms.push_back({k, a, 0});
      }
    }
    if (quantized) {
      // With g_idx, the activations that share a step may be a block or a group.
      Quantize([&](const Term& term) { return may.quantizes_rows ? 0 : term.k / f.block_size; });
    }
    const auto group_of = [&](const Term& term) { return reference::GroupOf(f, term.k); };
    if (f.grouped) {
      std::ranges::stable_sort(terms, {}, group_of);
      if (quantized) Quantize(group_of);
    }
    for (Term& term : terms) {
      if (blocks.empty() || blocks.back().g != group_of(term))
        blocks.push_back({group_of(term), 0});
      if (may.level_type != kFloat && std::isfinite(term.a)) {
        const double moved = std::abs(RoundTo(may.level_type, term.a) - term.a);
        term.d += moved;
        rounded = rounded || moved > 0;
        overflows = overflows || std::isinf(moved);
      }
      blocks.back().sum += term.A();
      finite = finite && std::isfinite(term.a);
      quantum = std::min(quantum, Quantum(term.a));
    }
    if (f.grouped) std::ranges::sort(terms, {}, &Term::k);
    // With g_idx, each k may have another scale than the one before.
    const int64_t rescalings = f.grouped ? f.K : f.blocks();
    roundings = static_cast<double>(std::min(f.K + rescalings, 4 * std::ssize(terms)) + 8);
  }

  // Lets each run of terms with the same key be quantized with one step.
  template <class Key>
  void Quantize(const Key& key) {
    const auto same = [&](const Term& x, const Term& y) { return key(x) == key(y); };
    for (const std::span<Term> run : terms | std::views::chunk_by(same)) {
      double largest = 0;
      for (const Term& term : run) largest = std::max(largest, std::abs(term.a));
      for (Term& term : run) term.d = std::max(term.d, std::min(std::abs(term.a), largest / 254));
    }
  }

  bool quantized;
  std::vector<Term> terms;
  std::vector<Block> blocks;
  double roundings = 0;  // This is n.
  double quantum = kInfinity;
  bool finite = true;
  bool rounded = false;    // The level's type does not hold every activation.
  bool overflows = false;  // An activation is beyond its range.
};

// This is what the bound needs of one column of W.
struct Column {
  // `lengths` has the number of weights in each block or group.
  Column(const MatMulWeights& weights, int64_t n, std::span<const int64_t> lengths,
         const Permissions& may)
      : w(reference::Column(weights, n)) {
    not_finite = std::ranges::count_if(w, [](double x) { return !std::isfinite(x); });
    for (int64_t g = 0; g < weights.blocks(); ++g) {
      const double s = std::abs(reference::Scale(weights, n, g));
      const double zero_point = reference::ZeroPoint(weights, n, g);
      const double c = (1 << weights.bits) + std::abs(zero_point);
      blocks.push_back({s, c});
      if (lengths[g] == 0) continue;
      U += static_cast<double>(lengths[g]) * (1 + s) * c;
      quantum = std::min(quantum, Quantum(s));
      exact = exact && Quantum(zero_point) >= 1 &&
              (weights.mixed_zero_point_type == kUnknown ||
               RoundTo(may.type, zero_point) == zero_point);
      overflows = overflows || s * c >= 0x1p127 || may.steps.Overflows(s * c);
    }
    if (may.type != kFloat || may.level_type != kFloat || may.steps.u > 0) Round(weights, n, may);
  }

  // Finds how far the permitted roundings can move each weight.
  void Round(const MatMulWeights& weights, int64_t n, const Permissions& may) {
    r.resize(w.size());
    for (int64_t k = 0; k < weights.K; ++k) {
      const int64_t g = reference::GroupOf(weights, k);
      const auto [s, c] = blocks[g];
      // A runtime may cast zero points of another type to T first, which moves the weight by this.
      double cast = 0;
      if (weights.mixed_zero_point_type != kUnknown) {
        const double zero_point = reference::ZeroPoint(weights, n, g);
        cast = s * std::abs(RoundTo(may.type, zero_point) - zero_point);
      }
      const double before_rounding = 4 * kU * s * c + cast;
      const auto allow = [&](const auto& round) {
        exact = exact && round(w[k]) == w[k];
        r[k] = std::max(
            {r[k], round(w[k] + before_rounding) - w[k], w[k] - round(w[k] - before_rounding)});
      };
      r[k] = may.steps.u == 0 ? 0 : 4 * (may.steps.u * s + may.steps.underflow) * c;
      r[k] = std::max(r[k], cast);  // The kernel need not round the weight afterwards.
      allow([&](double x) { return RoundTo(may.type, x); });
      if (may.level_type != kFloat) {
        allow([&](double x) { return RoundTo(may.level_type, x); });
        allow([&](double x) { return RoundTo(may.level_type, RoundTo(may.type, x)); });
      }
      overflows = overflows || std::isinf(r[k]);
    }
  }

  struct Block {
    double s;
    double c;
  };

  std::vector<double> w;
  std::vector<double> r;  // Rounding can move each weight so far. This is empty if it cannot.
  std::vector<Block> blocks;
  double quantum = kInfinity;  // This is the quantum of the scales.
  bool exact = true;           // The zero points are integers, and T holds every weight.
  bool overflows = false;
  int64_t not_finite = 0;  // So many weights are infinite or NaN.
  double U = 0;            // This is the part of U that does not depend on the row.
};

// These are the sums over k for one element.
struct Sums {
  Sums(const Row& row, const Column& column) : U(column.U) {
    for (const Row::Term& term : row.terms) {
      const double w = column.w[term.k];
      p += term.a * w;
      Q += term.A() * std::abs(w);
      D += term.d * std::abs(w);
      if (!column.r.empty()) R += term.A() * column.r[term.k];
    }
    // The zeros were left out, but zero times a weight that is not finite is NaN.
    const auto not_finite = [&](const Row::Term& term) { return !std::isfinite(column.w[term.k]); };
    if (column.not_finite > 0 && std::ranges::count_if(row.terms, not_finite) < column.not_finite) {
      p = std::numeric_limits<double>::quiet_NaN();
    }
    for (const auto& [g, sum] : row.blocks) {
      const auto [s, c] = column.blocks[g];
      S += sum * s * c;
      V += sum * std::max(1.0, s) * c;
      U += sum * c;
    }
  }

  double p = 0;  // a w
  double Q = 0;  // A |w|
  double D = 0;  // d |w|
  double R = 0;  // A r
  double S = 0;  // A |s| c
  double V = 0;  // A max(1, |s|) c
  double U;      // (1 + A + |s|) c
};

// Returns whether every intermediate value is a whole number, at most 2^24, of one power of two.
bool IsExact(const Row& row, const Column& column, const Sums& sums, double bias) {
  const double quantum = std::min(row.quantum * column.quantum, Quantum(bias));
  return !row.quantized && !row.rounded && column.exact &&
         std::min({row.quantum, column.quantum, quantum}) >= 0x1p-100 &&
         sums.S + std::abs(bias) <= 0x1p24 * quantum;
}

// Returns E, the bound on the error before the last rounding.
double ErrorBound(const Row& row, const Column& column, const Sums& sums, double bias,
                  const Permissions& may) {
  const bool narrow = may.steps.u > 0;
  if (!narrow && IsExact(row, column, sums, bias)) return 0;
  double E =
      row.roundings * kU * (sums.S + sums.R + std::abs(bias)) + sums.D + sums.R + 0x1p-118 * sums.U;

  const double terms = sums.Q + sums.R + std::abs(bias);
  if (narrow) E += 4 * may.steps.u * terms + 2 * may.steps.underflow * sums.U;
  if (may.sums.u > 0) E += row.roundings * (may.sums.u * terms + may.sums.underflow);
  if (may.quantizes_rows && row.quantized) E += 3 * UnitRoundoff(kBfloat16) * terms;
  return E;
}

double Tolerance(const Row& row, const Column& column, const Sums& sums,
                 std::optional<double> optional_bias, const Permissions& may) {
  if ((!row.finite && row.quantized) || row.overflows) return kInfinity;
  const ElementType type = may.type;
  const double bias = optional_bias.value_or(0);
  const double y = sums.p + bias;
  if (!std::isfinite(y)) return 0;

  const double E = ErrorBound(row, column, sums, bias, may);
  double low = y - E;
  double high = y + E;
  bool product_overflows = false;
  if (optional_bias && type != kFloat) {
    // The product may be rounded to T first. The addition is then exact only if that did nothing.
    const double least = RoundTo(type, sums.p - E);
    const double most = RoundTo(type, sums.p + E);
    const double slack = E == 0 && least == sums.p ? 0 : kU;
    if (std::isfinite(least)) low = std::min(low, least + bias - slack * std::abs(least + bias));
    if (std::isfinite(most)) high = std::max(high, most + bias + slack * std::abs(most + bias));
    product_overflows = std::isinf(least) || std::isinf(most);
  }
  if (may.level_type != kFloat &&
      (column.overflows ||
       (may.computes_in_level_type && may.steps.Overflows(sums.Q + E + std::abs(bias))))) {
    return kInfinity;
  }
  if (RoundTo(type, low) == kInfinity || RoundTo(type, high) == -kInfinity) return 0;
  if (product_overflows || column.overflows || sums.V + std::abs(bias) >= 0x1p127) return kInfinity;
  if (may.sums_in_own_type && may.sums.Overflows(sums.Q + E)) return kInfinity;
  const double expected = RoundTo(type, y);
  if (std::isinf(expected)) return kInfinity;
  return std::max(expected - RoundTo(type, low), RoundTo(type, high) - expected);
}

}  // namespace

void ForEachAnswer(const MatMulWeights& w, Bytes bias, std::span<const Bytes> rows,
                   std::span<const int64_t> columns, const Liberties& liberties,
                   const std::function<void(const Answer&)>& visit) {
  if (rows.empty() || columns.empty()) return;
  const Permissions may(w, liberties);
  std::vector<int64_t> lengths(w.blocks());
  for (int64_t k = 0; k < w.K; ++k) ++lengths[reference::GroupOf(w, k)];
  std::vector<Row> prepared;
  prepared.reserve(rows.size());
  for (const Bytes row : rows) prepared.emplace_back(row, w, may);
  for (const int64_t n : columns) {
    const Column column(w, n, lengths, may);
    std::optional<double> b;
    if (!bias.empty()) b = reference::LoadFloat(w.type, bias, n);
    for (size_t i = 0; i < rows.size(); ++i) {
      const Sums sums(prepared[i], column);
      visit({i, n, sums.p + b.value_or(0), Tolerance(prepared[i], column, sums, b, may)});
    }
  }
}

std::vector<double> Tolerances(const Checked<MatMulProblem>& problem, const Liberties& liberties) {
  const MatMulWeights& w = problem->weights;
  const int64_t row_bytes = w.K * FloatBytes(w.type);
  std::vector<Bytes> rows(problem->M);
  for (int64_t m = 0; m < problem->M; ++m) rows[m] = problem->a.subspan(m * row_bytes, row_bytes);
  std::vector<int64_t> columns(w.N);
  std::ranges::iota(columns, 0);
  std::vector<double> tolerances(problem->M * w.N);
  ForEachAnswer(w, problem->bias, rows, columns, liberties, [&](const Answer& answer) {
    tolerances[answer.row * w.N + answer.n] = answer.tolerance;
  });
  return tolerances;
}

double ErrorPerAddend(const MatMulFormat& format, const Liberties& liberties) {
  const auto n = static_cast<double>(format.K + (format.grouped ? format.K : format.blocks()) + 8);
  const Permissions may(format, liberties);
  return n * (kU + (may.sums_in_own_type ? std::max(kU, may.sums.u) : 0)) +
         4 * std::max(kU, may.steps.u);
}

}  // namespace nbits::judge
