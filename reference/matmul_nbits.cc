#include "reference/matmul_nbits.h"

#include <bit>

#include "reference/floating.h"
#include "reference/packed.h"

namespace nbits::reference {

int64_t GroupOf(const MatMulWeights& w, int64_t k) {
  // The shift is k / block_size.
  return w.grouped ? LoadElement<int32_t>(w.g_idx, k)
                   : k >> std::countr_zero<uint64_t>(w.block_size);
}

double Scale(const MatMulWeights& w, int64_t n, int64_t block) {
  return LoadFloat(w.type, w.scales, n * w.blocks() + block);
}

double ZeroPoint(const MatMulWeights& w, int64_t n, int64_t block) {
  if (w.zero_points == ZeroPoints::kAbsent) return 1 << (w.bits - 1);
  const Bytes column = w.zero_point_bytes.subspan(n * w.zero_point_stride());
  if (w.zero_points == ZeroPoints::kFloating) return LoadFloat(w.zero_point_type(), column, block);
  return LoadPacked(column, w.zero_point_bits(), block);
}

std::vector<double> Column(const MatMulWeights& w, int64_t n) {
  const Bytes codes = w.codes.subspan(n * w.code_stride());
  std::vector<double> scales(w.blocks());
  std::vector<double> zero_points(w.blocks());
  for (int64_t block = 0; block < w.blocks(); ++block) {
    scales[block] = Scale(w, n, block);
    zero_points[block] = ZeroPoint(w, n, block);
  }
  std::vector<double> column(w.K);
  for (int64_t k = 0; k < w.K; ++k) {
    const int64_t group = GroupOf(w, k);
    column[k] = (LoadPacked(codes, w.bits, k) - zero_points[group]) * scales[group];
  }
  return column;
}

Status Run(const Checked<MatMulProblem>& problem, MutableBytes y) {
  NBITS_TRY(CheckOutput(*problem, y));
  if (y.empty()) return {};
  const MatMulWeights& w = problem->weights;
  const std::vector<double> a = LoadFloats(w.type, problem->a);
  for (int64_t n = 0; n < w.N; ++n) {
    const std::vector<double> column = Column(w, n);
    const double bias = problem->bias.empty() ? 0 : LoadFloat(w.type, problem->bias, n);
    for (int64_t m = 0; m < problem->M; ++m) {
      double sum = 0;
      for (int64_t k = 0; k < w.K; ++k) sum += a[m * w.K + k] * column[k];
      StoreFloat(w.type, sum + bias, y, m * w.N + n);
    }
  }
  return {};
}

}  // namespace nbits::reference
