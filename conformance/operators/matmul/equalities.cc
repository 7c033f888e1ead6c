#include "conformance/operators/matmul/equalities.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "conformance/generate/equality.h"
#include "reference/floating.h"
#include "reference/matmul_nbits.h"

namespace nbits::conformance {
namespace {

// A run of lost terms is found wherever it lies if it is no longer than this, as a vector is. A
// longer one must reach an end of K, or consist of whole blocks.
constexpr int64_t kLongestFreeRun = 16;
// Runs of whole blocks are tried up to this length, unless they reach an end of K.
constexpr int64_t kMostBlocksInARun = 32;
constexpr int64_t kMostCopiesOfTheBias = 256;
// Each element takes several arrays of K doubles, so longer sums are left unexplained.
constexpr int64_t kLongestSum = 1 << 18;

// Rounds each block of a row to whole multiples of 1/127 of its largest magnitude.
void Quantize(std::span<double> row, int64_t block_size) {
  for (int64_t first = 0; first < std::ssize(row); first += block_size) {
    const auto block = row.subspan(first, std::min(block_size, std::ssize(row) - first));
    double step = 0;
    for (const double a : block) step = std::max(step, std::abs(a) / 127);
    if (step == 0 || !std::isfinite(step)) continue;
    for (double& a : block) a = std::nearbyint(a / step) * step;
  }
}

// This is one wrong element, with the operands of its sum.
struct Sum {
  const MatMulProblem* problem;
  WrongElement element;
  std::vector<double> a;
  std::vector<double> w;
  std::vector<double> before;  // Entry k is the sum of the terms before k.
  double bias = 0;

  Sum(const MatMulProblem& p, const WrongElement& wrong)
      : problem(&p), element(wrong), w(reference::Column(p.weights, wrong.column)) {
    const int64_t row_bytes = p.format.K * FloatBytes(p.format.type);
    a = reference::LoadFloats(p.format.type, p.a.subspan(wrong.row * row_bytes, row_bytes));
    before.resize(a.size() + 1);
    for (size_t k = 0; k < a.size(); ++k) before[k + 1] = before[k] + a[k] * w[k];
    if (!p.bias.empty()) bias = reference::LoadFloat(p.format.type, p.bias, wrong.column);
  }

  double right() const { return before.back() + bias; }
  double Terms(int64_t first, int64_t end) const { return before[end] - before[first]; }
  double With(const std::vector<double>& activations, const std::vector<double>& weights) const {
    double sum = bias;
    for (size_t k = 0; k < a.size(); ++k) sum += activations[k] * weights[k];
    return sum;
  }
};

Equality SomeTerms(std::string_view verb, const MatMulFormat& f, int64_t first, int64_t end) {
  Equality equality = {Format("{} a run of neighbouring terms of their sums", verb)};
  const auto add = [&](const std::string& terms) {
    equality.details.push_back(Format("{} {}", verb, terms));
  };
  const bool starts_block = first % f.block_size == 0;
  const bool one_block = starts_block && end == std::min(first + f.block_size, f.K);
  if (end == f.K && starts_block) add("the products of the last blocks of K");
  if (one_block) add(Format("the product of the block that starts at k = {}", first));
  add(end == first + 1 ? Format("the term k = {}", first)
                       : Format("the terms k = {} to {}", first, end - 1));
  if (end == f.K) add("the last terms of their sums");
  return equality;
}

class Explainer {
 public:
  Explainer(const MatMulFormat& format, std::vector<Sum> sums)
      : f_(format), sums_(std::move(sums)) {
    // The sharpest element comes first, since it rejects the most predictions.
    std::ranges::sort(sums_, std::greater(), [](const Sum& s) {
      return std::abs(s.element.got - s.element.expected) / s.element.slack;
    });
    for (const Sum& sum : sums_) evidence_ += sum.element.Evidence();
  }

  std::vector<Equality> Run() {
    TryBias();
    TryPrecision();
    TryZeroPoints();
    TryRuns(-1, "lack");
    TryRuns(1, "count twice");
    TryScales();
    return std::move(found_);
  }

 private:
  template <class Predict>
  bool Fits(const Predict& predict) const {
    return std::ranges::all_of(sums_, [&](const Sum& s) { return s.element.Equals(predict(s)); });
  }

  // Reports an equality if any of the `tried` predictions fit. Its numbers stand only if one alone
  // did.
  void Report(const std::vector<Equality>& fitting, int64_t tried) {
    if (fitting.empty()) return;
    Equality& equality = found_.emplace_back(fitting[0]);
    if (fitting.size() > 1) equality.details.clear();
    equality.evidence = std::max(0.0, evidence_ - std::log2(static_cast<double>(tried)));
  }

  void TryBias() {
    std::vector<Equality> fitting;
    for (int64_t times = 0; times <= kMostCopiesOfTheBias && fitting.size() < 2; ++times) {
      const auto copies = static_cast<double>(times);
      if (times != 1 && Fits([&](const Sum& s) { return s.before.back() + copies * s.bias; })) {
        fitting.push_back(RepeatedBias(f_, times));
      }
    }
    Report(fitting, kMostCopiesOfTheBias);
  }

  void TryPrecision() {
    using enum ElementType;
    for (const ElementType type : {kFloat16, kBfloat16, kInt8}) {
      const bool fits = Fits([&](const Sum& s) {
        std::vector<double> narrow = s.a;
        if (type == kInt8) {
          Quantize(narrow, f_.block_size);
        } else {
          for (double& a : narrow) a = reference::RoundTo(type, a);
        }
        return s.With(narrow, s.w);
      });
      if (fits) Report({NarrowedActivations(type)}, 1);
    }
  }

  void TryZeroPoints() {
    const bool fits = Fits([](const Sum& s) {
      MatMulWeights weights = s.problem->weights;
      weights.zero_points = ZeroPoints::kAbsent;
      return s.With(s.a, reference::Column(weights, s.element.column));
    });
    if (fits) Report({{"are those of the same node without its zero points"}}, 1);
  }

  // Tries the right value plus `sign` times a run of its terms.
  void TryRuns(double sign, std::string_view verb) {
    std::vector<Equality> fitting;
    int64_t tried = 0;
    const auto attempt = [&](int64_t first, int64_t end) {
      ++tried;
      if (fitting.size() < 2 &&
          Fits([&](const Sum& s) { return s.right() + sign * s.Terms(first, end); })) {
        fitting.push_back(SomeTerms(verb, f_, first, end));
      }
    };
    for (int64_t first = 0; first < f_.K; ++first) {
      const int64_t free_end = first == 0 ? f_.K : std::min(first + kLongestFreeRun, f_.K);
      for (int64_t end = first + 1; end <= free_end; ++end) attempt(first, end);
      if (free_end < f_.K) attempt(first, f_.K);
      if (first % f_.block_size != 0) continue;
      for (int64_t blocks = 1; blocks <= kMostBlocksInARun; ++blocks) {
        const int64_t end = first + blocks * f_.block_size;
        if (end > free_end && end < f_.K) attempt(first, end);
      }
    }
    Report(fitting, tried);
  }

  void TryScales() {
    for (const int64_t distance : {-1, 1}) {
      std::vector<Equality> fitting;
      for (int64_t block = 0; block < f_.blocks(); ++block) {
        const int64_t from = block + distance;
        if (from < 0 || from == f_.blocks()) continue;
        const int64_t first = block * f_.block_size;
        const bool fits = Fits([&](const Sum& s) {
          const auto scale = [&](int64_t g) {
            return reference::Scale(s.problem->weights, s.element.column, g);
          };
          const double product = s.Terms(first, std::min(first + f_.block_size, f_.K));
          return s.right() + product * (scale(from) / scale(block) - 1);
        });
        if (fits) fitting.push_back(BorrowedScale(f_, block, from));
      }
      Report(fitting, 2 * f_.blocks());
    }
  }

  const MatMulFormat f_;
  std::vector<Sum> sums_;
  double evidence_ = 0;
  std::vector<Equality> found_;
};

}  // namespace

std::vector<Equality> MatMulEqualities(std::span<const WrongCall> calls) {
  std::vector<MatMulProblem> problems;
  problems.reserve(calls.size());
  std::vector<Sum> sums;
  for (const auto& [call, elements] : calls) {
    const Result<Checked<MatMulProblem>> problem = CheckMatMul(call);
    if (!problem || (*problem)->format.K > kLongestSum) return {};
    problems.push_back(**problem);
    for (const WrongElement& element : elements) sums.emplace_back(problems.back(), element);
  }
  if (sums.empty()) return {};
  return Explainer(problems[0].format, std::move(sums)).Run();
}

Result<Tensor> ActivationsAtLevel4(const Node& call) {
  const auto problem = NBITS_TRY(CheckMatMul(call));
  const MatMulFormat& f = problem->format;
  std::vector<double> a = reference::LoadFloats(f.type, problem->a);
  for (int64_t m = 0; m < problem->M; ++m) {
    Quantize(std::span(a).subspan(m * f.K, f.K), f.block_size);
  }
  return reference::FloatTensor(f.type, *KnownDims(*call.input(matmul::kA)->type.shape), a);
}

Equality LostTerms(const MatMulFormat& format, int64_t first_k, int64_t end_k) {
  return SomeTerms("lack", format, first_k, end_k);
}

Equality BorrowedScale(const MatMulFormat& format, int64_t block, int64_t from_block) {
  const std::string scale =
      Format("with the scale of the block {}", from_block < block ? "before" : "after");
  return {"take one block " + scale,
          {Format("take the block that starts at k = {} {}", block * format.block_size, scale)}};
}

Equality RepeatedBias(const MatMulFormat& format, int64_t times) {
  if (times == 0) return {"lack the bias"};
  Equality equality = {"hold the bias more than once", {Format("hold the bias {} times", times)}};
  for (int64_t panel = 16; panel < format.K; panel *= 2) {
    if (CeilDiv(format.K, panel) != times) continue;
    equality.details.push_back(Format("hold the bias once for each panel of {} along K", panel));
  }
  if (times == format.blocks()) equality.details.emplace_back("hold the bias once for each block");
  return equality;
}

Equality NarrowedActivations(ElementType type) {
  return {.phrase = type == ElementType::kInt8
                        ? "are sums of activations quantized by block, so it computes in INT8"
                        : Format("are sums of activations rounded to {}", Name(type)),
          .lower_precision = true};
}

}  // namespace nbits::conformance
