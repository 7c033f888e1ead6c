#include "conformance/operators/gather/suites.h"

#include <tuple>
#include <utility>

#include "conformance/generate/sizes.h"
#include "conformance/operators/gather/graphs.h"
#include "conformance/operators/gather/recipe.h"

namespace nbits::conformance {
namespace {

using enum ElementType;
using enum GatherIndices;
using enum GatherAttributes;
using G = GatherRecipe;

// Until a group draws its sizes, the table's last dimension only says whether the last block is to
// be whole or ragged. The two numbers seed those draws, so they cannot change.
enum RowLength : int64_t { kWhole = 0, kRagged = 1 };

// Crosses every type, width and form of zero points.
Cross<G> Kernels() {
  return Cross<G>()
      .By(&GatherFormat::type, {kFloat, kFloat16})
      .By(&GatherFormat::bits, {2, 4, 8})
      .By(&G::zero_points, {false, true});
}

// Crosses those with one index and several, and with a whole last block and a ragged one.
Cross<G> Paths() {
  return Kernels().By(&G::index_dims, {{1}, {6}}).By(&G::table, {{7, kWhole}, {7, kRagged}});
}

void DrawRows(G& r, Random& random) {
  r.format.block_size = random.Pick({16, 32, 128});
  r.table.back() = random.Between(2, 5) * r.format.block_size - (r.table.back() == kRagged ? 4 : 0);
}

void AddBlocks(Plan& plan) {
  // A row is so many blocks, and so many more bytes.
  std::vector<std::pair<int, int>> lengths = {{0, 1}, {0, 3}, {1, -1}};
  for (const int blocks : {1, 2, 3, 4, 5}) {
    lengths.emplace_back(blocks, 0);
    lengths.emplace_back(blocks, 1);
  }
  Kernels()
      .By(&GatherFormat::block_size, PowersOfTwo(4, 12))
      .By(lengths,
          [](G& r, std::pair<int, int> length) {
            r.table = {3, length.first * r.format.block_size + length.second * 8 / r.format.bits};
          })
      .Into(plan, "gather-blocks",
            [](G& r, Random& random) { r.index_type = random.Pick({kInt32, kInt64}); });
  Kernels()
      .By(&GatherFormat::block_size, PowersOfTwo(13, 62))
      .By(&G::index_dims, {{1}, {3}})
      .Into(plan, "gather-blocks");
}

void AddShapes(Plan& plan) {
  Kernels()
      .By(&G::index_type, {kInt32, kInt64})
      .By(&G::index_dims, {{}, {1}, {6}, {2, 3}, {3, 1, 2}, {0}, {2, 0}, {70}})
      .By(&G::indices, Range(kInRange, kFarOutside))
      .By(&G::table, {{7, kWhole}, {7, kRagged}, {3, 2, kWhole}, {3, 2, kRagged}})
      .Into(plan, "gather-indices", DrawRows);
  Kernels()
      .By(&G::table, {{1, kWhole},
                      {300, kRagged},
                      {4, 1, kWhole},
                      {3, 3, kRagged},
                      {3, 2, 3, kWhole},
                      {2, 1, 2, 1, 2, kRagged},
                      {0, kWhole},
                      {3, 0, kWhole}})
      .By(&G::attributes, Range(kExplicit, kNegativeAxes))
      .Into(plan, "gather-tables", DrawRows);
  Paths().By(&G::attributes, Range(kDefaults, kNegativeAxes)).Into(plan, "gather-tables", DrawRows);
  Kernels().By(&G::table, {{3, 0}}).Into(plan, "gather-tables");
  Kernels()
      .By(&GatherFormat::block_size, {16})
      .By(&G::table, {{66000, 16}, {66000, 4}})
      .By(&G::index_dims, {{1}, {9}})
      .Into(plan, "gather-tables");
  Kernels()
      .By(&G::index_dims, {{1100}})
      .By(&G::table, {{7, kRagged}})
      .Into(plan, "gather-tables", DrawRows);
  Paths().By(&G::empty_slots, {true}).Into(plan, "gather-tables", DrawRows);
}

void AddValues(Plan& plan) {
  Paths()
      .By(&G::fed, Range<Slots>(0, 15))
      .By(&G::indices, {kInRange, kJustOutside})
      .By(&G::repeated, {true})
      .Into(plan, "gather-operands", DrawRows);
  Paths()
      .By(&G::values, {G::Values::kSpecial})
      .By(&G::indices, Range(kInRange, kFarOutside))
      .Into(plan, "gather-values", [](G& r, Random& random) {
        r.table = {5, 4, r.table.back()};
        DrawRows(r, random);
      });
}

void PlanFull(Plan& plan) {
  plan.release = Release::k010;
  AddBlocks(plan);
  AddShapes(plan);
  AddValues(plan);
  PlanGatherRefusals(plan);

  plan.release = Release::k020;
  // The default block size can only show in a row of several blocks.
  Paths().By(&G::attributes, {kDefaults}).Into(plan, "gather-defaults", [](G& r, Random& random) {
    r.format.block_size = 128;
    r.table.back() = random.Between(2, 3) * 128 - (r.table.back() == kRagged ? 4 : 0);
  });
}

// These are the embedding tables of real models under the batches of decoding and of a prompt, and
// thin giants, in which one size is beyond 2^15 or 2^16.
void PlanLayers(Plan& plan) {
  plan.release = Release::k020;
  const std::vector<std::pair<Dims, Dims>> tables_and_indices = {
      {{30'522, 384}, {8, 128}},  {{30'522, 768}, {1, 512}},  {{50'257, 768}, {1}},
      {{49'152, 576}, {2, 1031}}, {{32'000, 4096}, {1, 527}}, {{151'936, 896}, {1, 1}},
      {{128'256, 1060}, {3, 47}}, {{262'147, 132}, {4139}},   {{300, 32}, {32'801}},
      {{70'001, 20}, {66'071}},   {{9, 32'808}, {1}},         {{5, 66'084}, {7}}};
  Cross<G>()
      .By(&GatherFormat::type, {kFloat, kFloat16})
      .By(&GatherFormat::bits, {2, 4, 8})
      .By(tables_and_indices,
          [](G& r, const std::pair<Dims, Dims>& sizes) { std::tie(r.table, r.index_dims) = sizes; })
      .Into(plan, "layers-tables", [](G& r, Random& random) {
        r.format.block_size = random.Pick({32, 32, 64, 128});
        r.zero_points = random.OneIn(2);
        r.index_type = random.Pick({kInt64, kInt64, kInt32});
      });
}

void PlanLarge(Plan& plan) {
  plan.release = Release::k010;
  for (const int bits : {2, 4, 8}) {
    plan.Add("large-weights", G{.format = {bits, 256, kFloat16},
                                .table = {(1 << 20) + 3, 4096},
                                .index_dims = {9},
                                .zero_points = bits != 8});
  }
}

}  // namespace

void PlanGather(SuiteName suite, Plan& plan) {
  switch (suite) {
    case SuiteName::kFull:
      return PlanFull(plan);
    case SuiteName::kLayers:
      return PlanLayers(plan);
    case SuiteName::kGraphs:
      return PlanGatherGraphs(plan);
    case SuiteName::kLarge:
      return PlanLarge(plan);
    case SuiteName::kExtended:
      return PlanGatherExtended(plan);
  }
}

}  // namespace nbits::conformance
