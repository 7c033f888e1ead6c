// A scalar MatMulNBits in FP32, cut into stages that can each be replaced. As it stands it is
// correct. Other correct kernels and all mutants are made from it.

#ifndef NBITS_CONFORMANCE_OPERATORS_MATMUL_STAGES_H_
#define NBITS_CONFORMANCE_OPERATORS_MATMUL_STAGES_H_

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "conformance/generate/model_kernel.h"
#include "schema/matmul_nbits.h"

namespace nbits::conformance::model {

// This is one run of one node.
struct MatMul : MatMulWeights {
  int64_t M;
  Bytes a;
  Bytes bias;
  Dims output_dims;
  std::vector<Attribute> attributes;  // These are as the node has them.
  std::vector<bool> fed;  // This says for each slot whether the operand is a graph input.
  const MatMul* first;    // This is the model's first call, which may be this one.

  bool level4() const { return accuracy_level == 4; }
  bool ragged() const { return K % block_size != 0; }
};

// This holds everything about the weights of one column, for each k that is summed.
struct Column {
  std::vector<float> codes;
  std::vector<float> zero_points;
  std::vector<float> scales;
  std::vector<float> weights;
};
using Row = std::span<const float>;

// These are the correct stages.
float LoadActivation(const MatMul& p, int64_t m, int64_t k);
int LoadCode(const MatMul& p, int64_t n, int64_t k);
int64_t LoadGroup(const MatMul& p, int64_t k);  // Without g_idx this is the block.
float LoadScale(const MatMul& p, int64_t n, int64_t block);
float LoadZeroPoint(const MatMul& p, int64_t n, int64_t block);
float LoadBias(const MatMul& p, int64_t n);
float Dot(const MatMul& p, Row a, const Column& column);

// Calls visit(from, to) for each longest run of the k from `first` to `end` that are in one group.
void ForEachRun(const MatMul& p, int64_t first, int64_t end, const auto& visit) {
  while (first < end) {
    int64_t next = p.grouped ? first + 1 : end;
    while (next < end && LoadGroup(p, next) == LoadGroup(p, first)) ++next;
    visit(std::exchange(first, next), next);
  }
}

// Rounds each run of `length` activations to whole multiples of 1/127 of its largest magnitude.
void QuantizeGroups(std::span<float> a, size_t length);

// This is another correct `dot` stage, which quantizes activations at level 4 in replaceable steps.
struct IntegerDot {
  // At most so many activations share a quantization step.
  int64_t longest_group = 1 << 30;
  // Returns the step for a group whose largest magnitude is given. A step of 0 drops the group.
  float (*step)(const MatMul& p, float largest) = [](const MatMul&, float largest) {
    return largest < 0x1p-119f ? 0 : largest / 127;
  };
  float (*largest)(Row group) = LargestMagnitude;
  float (*round)(float steps) = [](float steps) { return __builtin_nearbyintf(steps); };
  // Adds two neighbouring products.
  double (*add_pair)(double sum, double pair) = [](double sum, double pair) { return sum + pair; };
  // Returns the sum of a group's activations in steps, which the zero point is multiplied by.
  double (*total)(double rounded, double unrounded) = [](double rounded, double) {
    return rounded;
  };

  static float LargestMagnitude(Row group);
  // Falls back on Dot at level 0.
  float operator()(const MatMul& p, Row a, const Column& column) const;
};

struct MatMulStages {
  template <class Result, class... Args>
  using Stage = std::function<Result(const MatMul&, Args...)>;

  Stage<int64_t> depth = [](const MatMul& p) { return p.K; };  // How many terms are summed.
  Stage<float, int64_t, int64_t> activation = LoadActivation;
  Stage<void, std::span<float>> move = [](const MatMul&, std::span<float>) {};  // Edits a row.
  Stage<int, int64_t, int64_t> code = LoadCode;
  Stage<int64_t, int64_t> block = LoadGroup;
  // Edits the groups of all k, once for the scales and once for the zero points.
  using Regroup = Stage<void, std::span<int64_t>>;
  Regroup regroup_scales = [](const MatMul&, std::span<int64_t>) {};
  Regroup regroup_zero_points = [](const MatMul&, std::span<int64_t>) {};
  Stage<float, int64_t, int64_t> scale = LoadScale;
  Stage<float, int64_t, int64_t> zero_point = LoadZeroPoint;
  Stage<float, float, float, float> weight = [](const MatMul&, float q, float z, float s) {
    return (q - z) * s;
  };
  Stage<float, Row, const Column&> dot = Dot;
  Stage<float, int64_t> bias = LoadBias;
  // Takes the product, the bias and what the output held before. The store rounds its result.
  Stage<float, float, float, float> finish = [](const MatMul&, float product, float b, float) {
    return product + b;
  };
  // Returns the index at which element (m, n) is stored, or a negative one for nowhere.
  Stage<int64_t, int64_t, int64_t> place = [](const MatMul& p, int64_t m, int64_t n) {
    return m * p.N + n;
  };
  Stage<Dims> shape = [](const MatMul& p) { return p.output_dims; };

  // This makes the stages a model::Kernel.
  Result<Tensor> operator()(const Call& call, const Call& first, Bytes previous) const;
};

}  // namespace nbits::conformance::model

#endif  // NBITS_CONFORMANCE_OPERATORS_MATMUL_STAGES_H_
