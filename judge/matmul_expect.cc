#include "judge/matmul_expect.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "judge/matmul_bound.h"
#include "reference/floating.h"

namespace nbits::judge {
namespace {

std::string_view AsText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Returns, for each of `count` items, the first item that has the same bytes. parts(i) gives the
// bytes of item i, as an array of string views.
template <class Parts>
std::vector<int64_t> FirstEqual(int64_t count, const Parts& parts) {
  const auto hash = [&](int64_t i) {
    size_t sum = 0;
    for (const std::string_view part : parts(i))
      sum = 31 * sum + std::hash<std::string_view>()(part);
    return sum;
  };
  const auto equal = [&](int64_t i, int64_t j) { return parts(i) == parts(j); };
  std::unordered_set<int64_t, decltype(hash), decltype(equal)> seen(0, hash, equal);
  std::vector<int64_t> first(count);
  for (int64_t i = 0; i < count; ++i) first[i] = *seen.insert(i).first;
  return first;
}

std::vector<int64_t> FirstEqualColumns(const MatMulWeights& w, Bytes bias) {
  return FirstEqual(w.N, [&](int64_t n) {
    const auto part = [&](Bytes all) {
      const size_t stride = all.size() / w.N;
      return AsText(all.subspan(n * stride, stride));
    };
    return std::array{part(w.codes), part(w.scales), part(w.zero_point_bytes), part(bias)};
  });
}

bool ShareWeights(const Checked<MatMulProblem>& x, const Checked<MatMulProblem>& y) {
  const auto places = [](const MatMulProblem& p) {
    const MatMulWeights& w = p.weights;
    return std::array{w.codes.data(), w.scales.data(), w.zero_point_bytes.data(), w.g_idx.data(),
                      p.bias.data()};
  };
  return x->format == y->format && places(*x) == places(*y);
}

// This is one row of one problem, and the places of its results.
struct RowOfY {
  Bytes a;
  MutableBytes values;
  std::span<double> tolerances;
};

void Fill(const MatMulProblem& problem, std::span<const RowOfY> rows, const Liberties& liberties) {
  const MatMulWeights& w = problem.weights;
  const std::vector<int64_t> first_row =
      FirstEqual(std::ssize(rows), [&](int64_t m) { return std::array{AsText(rows[m].a)}; });
  const std::vector<int64_t> first_column = FirstEqualColumns(w, problem.bias);
  std::vector<const RowOfY*> distinct;
  std::vector<Bytes> activations;
  for (int64_t m = 0; m < std::ssize(rows); ++m) {
    if (first_row[m] != m) continue;
    distinct.push_back(&rows[m]);
    activations.push_back(rows[m].a);
  }
  std::vector<int64_t> columns;
  for (int64_t n = 0; n < w.N; ++n) {
    if (first_column[n] == n) columns.push_back(n);
  }

  ForEachAnswer(w, problem.bias, activations, columns, liberties, [&](const Answer& answer) {
    reference::StoreFloat(w.type, answer.value, distinct[answer.row]->values, answer.n);
    distinct[answer.row]->tolerances[answer.n] = answer.tolerance;
  });

  const auto copy_columns = [&]<class Element>(const RowOfY& row) {
    for (int64_t n = 0; n < w.N; ++n) {
      StoreElement(LoadElement<Element>(row.values, first_column[n]), row.values, n);
      row.tolerances[n] = row.tolerances[first_column[n]];
    }
  };
  for (int64_t m = 0; m < std::ssize(rows); ++m) {
    if (first_row[m] != m) {
      std::ranges::copy(rows[first_row[m]].values, rows[m].values.begin());
      std::ranges::copy(rows[first_row[m]].tolerances, rows[m].tolerances.begin());
    } else if (FloatBytes(w.type) == 4) {
      copy_columns.operator()<uint32_t>(rows[m]);
    } else {
      copy_columns.operator()<uint16_t>(rows[m]);
    }
  }
}

}  // namespace

std::vector<Expectation> ExpectAll(std::span<const Checked<MatMulProblem>> problems,
                                   const Liberties& liberties) {
  std::vector<Expectation> expected;
  for (const auto alike : problems | std::views::chunk_by(ShareWeights)) {
    std::vector<RowOfY> rows;
    for (const Checked<MatMulProblem>& p : alike) {
      const MatMulFormat& f = p->format;
      const int64_t width = FloatBytes(f.type);
      std::vector<uint8_t> values(p->output_bytes());
      std::vector<double> tolerances(p->M * f.N);
      for (int64_t m = 0; m < p->M && f.N > 0; ++m) {
        rows.push_back({p->a.subspan(m * f.K * width, f.K * width),
                        std::span(values).subspan(m * f.N * width, f.N * width),
                        std::span(tolerances).subspan(m * f.N, f.N)});
      }
      // The tensors take over the vectors' memory, so the rows still point into it.
      expected.push_back({Tensor::Of(f.type, p->output_dims, std::move(values)),
                          Tensor::Of(ElementType::kDouble, p->output_dims, std::move(tolerances)),
                          ErrorPerAddend(f, liberties)});
    }
    if (!rows.empty()) Fill(*alike.front(), rows, liberties);
  }
  return expected;
}

}  // namespace nbits::judge
