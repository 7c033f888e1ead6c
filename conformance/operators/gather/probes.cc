#include "conformance/operators/gather/probes.h"

#include <algorithm>

#include "conformance/operators/gather/recipe.h"

namespace nbits::conformance {
namespace {

std::vector<Tensor> MakeProbes(const GatherRecipe& r, Random& random) {
  const int64_t slices = r.table[0];
  const int64_t count = std::clamp<int64_t>(
      (4 << 20) / std::max<int64_t>(ElementCount(r.table) / slices, 1), 3, 1024);
  Dims indices = {0, slices - 1, -1};
  while (std::ssize(indices) < count) indices.push_back(random.Between(0, slices - 1));
  const auto tensor = [&](const Dims& values) {
    return r.index_type == ElementType::kInt32
               ? Tensor::Of(r.index_type, {std::ssize(values)},
                            std::vector<int32_t>(values.begin(), values.end()))
               : Tensor::Of(r.index_type, {std::ssize(values)}, values);
  };
  return {tensor({indices.back()}), tensor(indices)};
}

}  // namespace

Result<Probes> GatherProbes(const Node& node) {
  const std::optional<Dims> table = node.input(gather::kData)->type.shape.and_then(KnownDims);
  if (!table) return Fail("the shape of its table is unknown");
  GatherRecipe r = {.format = NBITS_TRY(InferGather(node)).format,
                    .table = *table,
                    .zero_points = node.input(gather::kZeroPoints) != nullptr};
  r.table.back() *= 8 / r.format.bits;
  if (r.table[0] == 0) return Fail("its table is empty");
  if (node.input(gather::kIndices)->type.element == ElementType::kInt32) {
    r.index_type = ElementType::kInt32;
  }
  Features features = r.Info().features;
  for (const Feature* unknown : std::initializer_list<const Feature*>{
           &feature::kIndexCount, &feature::kIndexValues, &feature::kRank, &feature::kGatherValues,
           &feature::kUse, &feature::kGatherAttributes}) {
    features.Erase(*unknown);
  }
  return Probes{gather::kIndices, features, r.format.type,
                [r](Random& random) { return MakeProbes(r, random); }};
}

}  // namespace nbits::conformance
