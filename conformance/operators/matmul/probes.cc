#include "conformance/operators/matmul/probes.h"

#include <utility>

#include "conformance/operators/matmul/recipe.h"
#include "reference/floating.h"

namespace nbits::conformance {
namespace {

// A dense row meets every weight, but its bound is loose. A sparse row pins a few weights down.
std::vector<double> Activations(int64_t K, int64_t dense_rows, int64_t sparse_rows,
                                Random& random) {
  constexpr int kNonzeros = 4;
  std::vector<double> a(dense_rows * K);
  for (double& value : a) value = random.Bell();
  a.resize((dense_rows + sparse_rows) * K);
  for (int64_t m = dense_rows; m < dense_rows + sparse_rows; ++m) {
    for (int i = 0; i < kNonzeros; ++i) {
      const int64_t anywhere = random.Between(0, K - 1);
      a[m * K + (i == 0 && m % 2 == 0 ? K - 1 : anywhere)] = random.SignedSignificand();
    }
  }
  return a;
}

// Kernels for one row and for several are seldom the same.
std::vector<Tensor> MakeProbes(const MatMulRecipe& r, Random& random) {
  std::vector<Tensor> probes;
  for (const auto& [dense, sparse] : {std::pair(1, 0), {0, 1}, {2, 15}}) {
    probes.push_back(reference::FloatTensor(r.format.type, {dense + sparse, r.format.K},
                                            Activations(r.format.K, dense, sparse, random)));
  }
  return probes;
}

}  // namespace

Result<Probes> MatMulProbes(const Node& node) {
  const MatMulRecipe r = {.format = NBITS_TRY(InferMatMul(node)).format,
                          .bias = node.input(matmul::kBias) != nullptr};
  if (r.format.type == ElementType::kUnknown) return Fail("the type of A is unknown");
  Features features = r.Info().features;
  for (const Feature* unknown : std::initializer_list<const Feature*>{
           &feature::kM, &feature::kRank, &feature::kMatMulValues, &feature::kUse,
           &feature::kMatMulAttributes, &feature::kScalesShape, &feature::kZeroPointsShape}) {
    features.Erase(*unknown);
  }
  return Probes{matmul::kA, features, r.format.type,
                [r](Random& random) { return MakeProbes(r, random); }};
}

}  // namespace nbits::conformance
