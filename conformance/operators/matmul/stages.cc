#include "conformance/operators/matmul/stages.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "conformance/generate/storage.h"

namespace nbits::conformance::model {
namespace {

Result<MatMul> Check(const Call& call) {
  const auto p = NBITS_TRY(CheckMatMul(call.node));
  MatMul checked = {p->weights,           p->M,    p->a, p->bias, p->output_dims,
                    call.node.attributes, call.fed};
  checked.fed.resize(matmul::kBias + 1);
  return checked;
}

}  // namespace

float LoadActivation(const MatMul& p, int64_t m, int64_t k) {
  return ReadFloat(p.type, p.a, m * p.K + k);
}

int LoadCode(const MatMul& p, int64_t n, int64_t k) {
  return ReadBits(p.codes, (n * p.blocks() * p.block_size + k) * p.bits, p.bits);
}

int64_t LoadGroup(const MatMul& p, int64_t k) {
  return p.grouped ? static_cast<int32_t>(ReadBits(p.g_idx, 32 * k, 32)) : k / p.block_size;
}

float LoadScale(const MatMul& p, int64_t n, int64_t block) {
  return ReadFloat(p.type, p.scales, n * p.blocks() + block);
}

float LoadZeroPoint(const MatMul& p, int64_t n, int64_t block) {
  if (p.zero_points == ZeroPoints::kAbsent) return 1 << (p.bits - 1);
  if (p.zero_points == ZeroPoints::kFloating) {
    return ReadFloat(p.zero_point_type(), p.zero_point_bytes, n * p.blocks() + block);
  }
  const int width = p.bits == 3 ? 8 : p.bits;
  return ReadBits(p.zero_point_bytes, n * RoundUp(p.blocks() * width, 8) + block * width, width);
}

float LoadBias(const MatMul& p, int64_t n) {
  return p.bias.empty() ? 0 : ReadFloat(p.type, p.bias, n);
}

float Dot(const MatMul&, Row a, const Column& column) {
  float sum = 0;
  for (size_t k = 0; k < a.size(); ++k) sum += a[k] * column.weights[k];
  return sum;
}

void QuantizeGroups(std::span<float> a, size_t length) {
  for (size_t k = 0; k < a.size(); k += length) {
    const auto group = a.subspan(k, std::min(length, a.size() - k));
    const float step = IntegerDot::LargestMagnitude(group) / 127;
    for (float& x : group) x = step == 0 ? 0 : std::nearbyint(x / step) * step;
  }
}

float IntegerDot::LargestMagnitude(Row group) {
  float most = 0;
  for (const float value : group) most = std::max(most, std::abs(value));
  return most;
}

float IntegerDot::operator()(const MatMul& p, Row a, const Column& column) const {
  if (!p.level4()) return Dot(p, a, column);
  const int64_t length = std::min(p.block_size, longest_group);
  float sum = 0;
  for (int64_t first = 0; first < std::ssize(a); first += length) {
    const int64_t end = std::min(first + length, std::ssize(a));
    const float unit = step(p, largest(a.subspan(first, end - first)));
    ForEachRun(p, first, end, [&](int64_t from, int64_t to) {
      double dot = 0;
      double pair = 0;
      double rounded = 0;
      double unrounded = 0;
      for (int64_t k = from; k < to && unit != 0; ++k) {
        const float q = round(a[k] / unit);
        pair += q * column.codes[k];
        if ((k - from) % 2 == 1 || k + 1 == to) dot = add_pair(dot, std::exchange(pair, 0));
        rounded += q;
        unrounded += a[k] / unit;
      }
      const float correction =
          column.zero_points[from] * static_cast<float>(total(rounded, unrounded));
      sum += (static_cast<float>(dot) - correction) * unit * column.scales[from];
    });
  }
  return sum;
}

Result<Tensor> MatMulStages::operator()(const Call& call, const Call& first, Bytes previous) const {
  MatMul p = NBITS_TRY(Check(call));
  MatMul first_p = NBITS_TRY(Check(first));
  p.first = first_p.first = &first_p;
  std::vector<uint8_t> y(previous.begin(), previous.end());
  const int64_t terms = depth(p);
  std::vector<float> a(p.M * terms);
  const auto row = [&](int64_t m) { return std::span(a).subspan(m * terms, terms); };
  for (int64_t m = 0; m < p.M; ++m) {
    for (int64_t k = 0; k < terms; ++k) row(m)[k] = activation(p, m, k);
    move(p, row(m));
  }

  const Dims dims = shape(p);
  y.resize(ElementCount(dims) * FloatBytes(p.type));
  const std::vector<uint8_t> before = y;
  const std::vector<float> blank(terms);
  Column column = {blank, blank, blank, blank};
  std::vector<int64_t> of_scale(terms);
  for (int64_t k = 0; k < terms; ++k) of_scale[k] = block(p, k);
  std::vector<int64_t> of_zero_point = of_scale;
  regroup_scales(p, of_scale);
  regroup_zero_points(p, of_zero_point);
  for (int64_t n = 0; n < p.N && p.M > 0; ++n) {
    for (int64_t k = 0; k < terms; ++k) {
      const bool same =
          k > 0 && of_scale[k] == of_scale[k - 1] && of_zero_point[k] == of_zero_point[k - 1];
      column.codes[k] = code(p, n, k);
      column.zero_points[k] = same ? column.zero_points[k - 1] : zero_point(p, n, of_zero_point[k]);
      column.scales[k] = same ? column.scales[k - 1] : scale(p, n, of_scale[k]);
      column.weights[k] = weight(p, column.codes[k], column.zero_points[k], column.scales[k]);
    }
    const float b = bias(p, n);
    for (int64_t m = 0; m < p.M; ++m) {
      const float old = ReadFloat(p.type, before, m * p.N + n);
      WriteFloat(p.type, finish(p, dot(p, row(m), column), b, old), y, place(p, m, n));
    }
  }
  return Tensor::Of(p.type, dims, std::move(y));
}

}  // namespace nbits::conformance::model
