#include "conformance/operators/gather/graphs.h"

#include <algorithm>

#include "conformance/generate/surroundings.h"

namespace nbits::conformance {

using enum Surroundings;

std::vector<Surroundings> GatherSurroundings() {
  return {kAddBias,   kResidual,      kScaled,   kReshaped,        kParallel,
          kTwoInputs, kIfOuter,       kIfShared, kIfInner,         kIfNested,
          kFunction,  kConstantNodes, kExternal, kOtherZeroPoints, kOtherScales};
}

bool FitsItsSurroundings(const GatherRecipe& r) {
  // The error of a neighbour is known only for finite data.
  return std::ranges::contains(GatherSurroundings(), r.graph) && r.values == GatherValues::kDense &&
         !r.out_of_range() && ElementCount(r.table) > 0 && ElementCount(r.index_dims) > 0;
}

std::optional<GatherPartner> PartnerOf(const GatherRecipe& r) {
  GatherRecipe other = r;
  other.graph = kAlone;
  if (const auto shared = SlotsSharedWithPartner(r.graph, gather::kIndices)) {
    return GatherPartner{other, *shared};
  }
  if (r.graph == kOtherScales) return GatherPartner{other, ~Only(gather::kScales)};
  if (r.graph != kOtherZeroPoints) return std::nullopt;
  other.zero_points = !r.zero_points;
  return GatherPartner{other, ~Only(gather::kZeroPoints)};
}

void PlanGatherGraphs(Plan& plan) {
  using G = GatherRecipe;
  plan.release = Release::k020;
  Cross<G>()
      .By(&GatherFormat::type, {ElementType::kFloat, ElementType::kFloat16})
      .By(&GatherFormat::bits, {2, 4, 8})
      .By(&G::index_dims, {{1}, {2, 6}})
      .By(&G::graph, GatherSurroundings())
      .Into(plan, "graphs-lookups", [](G& r, Random& random) {
        r.format.block_size = random.Pick({32, 32, 64, 128});
        r.table = {50, r.format.block_size * random.Between(2, 3)};
        r.zero_points = random.OneIn(2);
      });
}

}  // namespace nbits::conformance
