#include "conformance/operators/gather/probes.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "conformance/generate/model_kernel.h"
#include "conformance/operators/gather/recipe.h"

namespace nbits::conformance {
namespace {

// The output of one batch has about so many elements.
constexpr int64_t kBatchElements = 4 << 20;
// All outputs of a case are in memory at once, so a huge table is sampled.
constexpr int64_t kMostElements = 64 << 20;

// Returns a single index, the indices at the edges, and then batches that have each slice once, in
// a random order.
std::vector<Tensor> MakeProbes(const GatherRecipe& r, Random& random) {
  const int64_t slices = r.slices();
  std::vector<Dims> batches = {{random.Between(0, slices - 1)}, {0, slices - 1, -1, -slices}};
  Dims order(slices);
  for (int64_t i = 0; i < slices; ++i) {
    order[i] = i;
    std::swap(order[i], order[random.Between(0, i)]);
  }
  const int64_t slice_size = std::max<int64_t>(r.SliceSize(), 1);
  order.resize(std::min(slices, CeilDiv(kMostElements, slice_size)));
  for (const auto batch : order | std::views::chunk(CeilDiv(kBatchElements, slice_size))) {
    batches.emplace_back(batch.begin(), batch.end());
  }
  std::vector<Tensor> probes;
  probes.reserve(batches.size());
  for (const Dims& values : batches) {
    probes.push_back(r.index_type == ElementType::kInt32
                         ? Tensor::Of(r.index_type, {std::ssize(values)},
                                      std::vector<int32_t>(values.begin(), values.end()))
                         : Tensor::Of(r.index_type, {std::ssize(values)}, values));
  }
  return probes;
}

}  // namespace

Result<Probes> GatherProbes(const Node& node) {
  const std::optional<Dims> table = node.input(gather::kData)->type.shape.and_then(KnownDims);
  if (!table) return Fail("the shape of its table is unknown");
  GatherRecipe r = {.format = NBITS_TRY(InferGather(node)).format,
                    .table = *table,
                    .zero_points = node.input(gather::kZeroPoints) != nullptr};
  if (r.format.data_type == ElementType::kUint8) r.table.back() *= 8 / r.format.bits;
  const auto axis = [&](std::string_view name) {
    const int64_t given = model::Given(node.attributes, name)
                              .value_or(*gather::kSchema.FindAttribute(name)->default_value);
    return static_cast<int>(given < 0 ? given + r.rank() : given);
  };
  r.gather_axis = axis("gather_axis");
  r.axes_after_blocks = r.rank() - 1 - axis("quantize_axis");
  const Dims full = r.ScaleDims();
  const Dims found = node.input(gather::kScales)->type.shape.and_then(KnownDims).value_or(full);
  for (int i = 0; i < r.rank(); ++i) {
    if (found[i] != full[i]) r.broadcast.push_back(i);
  }
  if (r.slices() == 0) return Fail("its table is empty");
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
