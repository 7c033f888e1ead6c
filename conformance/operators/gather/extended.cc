// GatherBlockQuantized in the suite `extended`, which has the onnxruntime dialect.

#include <tuple>
#include <utility>

#include "conformance/generate/refusals.h"
#include "conformance/operators/gather/graphs.h"
#include "conformance/operators/gather/recipe.h"
#include "conformance/operators/gather/suites.h"

namespace nbits::conformance {
namespace {

using enum ElementType;
using enum GatherIndices;
using enum GatherAttributes;
using G = GatherRecipe;
using F = GatherFormat;

const std::vector<ElementType> kTypes = {kFloat, kFloat16, kBfloat16};
const std::vector<ElementType> kMinifloats = {kFloat8E4M3Fn, kFloat8E4M3Fnuz, kFloat8E5M2,
                                              kFloat8E5M2Fnuz, kFloat4E2M1};

// Crosses the tables that exporters write: INT4 and UINT4, with and without zero points.
Cross<G> Integers() {
  return Cross<G>().By(&F::data_type, {kInt4, kUint4}).By(&G::zero_points, {false, true});
}

Cross<G> Tables() {
  Cross<G> all = Integers();
  all.recipes.append_range(Cross<G>().By(&F::data_type, kMinifloats).recipes);
  return all;
}

// Draws the block size, and a length of a few blocks for the quantized axis. It is often odd.
void DrawBlocks(G& r, Random& random) {
  r.format.block_size = random.Pick({16, 32, 32, 128});
  r.table[r.quantize_axis()] = random.Between(2, 3) * r.format.block_size - random.Pick({0, 1, 6});
}

void DrawTypes(G& r, Random& random) {
  r.format.type = random.Pick({kFloat, kFloat, kFloat, kFloat16, kFloat16, kBfloat16});
  r.index_type = random.Pick({kInt32, kInt64});
}

void DrawBlocksAndTypes(G& r, Random& random) {
  DrawBlocks(r, random);
  DrawTypes(r, random);
}

// Crosses tables of rank 1 to 4 with every pair of axes.
Cross<G> ByAxes(const Cross<G>& cross) {
  std::vector<std::tuple<Dims, int, int>> layouts;
  for (const Dims& table : std::vector<Dims>{{9}, {5, 7}, {3, 5, 4}, {2, 3, 3, 5}}) {
    for (int pair = 0; pair < std::ssize(table) * std::ssize(table); ++pair) {
      layouts.emplace_back(table, pair / std::ssize(table), pair % std::ssize(table));
    }
  }
  return cross.By(layouts, [](G& r, const std::tuple<Dims, int, int>& layout) {
    std::tie(r.table, r.gather_axis, r.axes_after_blocks) = layout;
  });
}

void AddUsualLayout(Plan& plan) {
  // A row is so many blocks and so many more codes.
  const std::vector<std::pair<int, int>> lengths = {{0, 1}, {0, 6}, {1, -1}, {1, 0},
                                                    {1, 1}, {3, 0}, {4, 0},  {4, 3}};
  Tables()
      .By(&F::block_size, {16, 32, 128, 1024})
      .By(lengths,
          [](G& r, std::pair<int, int> length) {
            r.table = {5, length.first * r.format.block_size + length.second};
          })
      .By(&G::index_dims, {{1}, {6}})
      .Into(plan, "extended-tables", DrawTypes);
  Tables()
      .By(&F::type, kTypes)
      .By(&G::values, {G::Values::kDense, G::Values::kSpecial})
      .By(&G::table, {{7, 0}, {5, 4, 0}})
      .By(&G::index_dims, {{6}})
      .Into(plan, "extended-tables", DrawBlocks);
  Tables()
      .By(&G::index_dims, {{}, {2, 3}, {0}, {70}})
      .By(&G::indices, Range(kInRange, kFarOutside))
      .Into(plan, "extended-indices", DrawBlocksAndTypes);
  Tables()
      .By(&G::attributes, {kDefaults, kNegativeAxes})
      .By(&F::block_size, {32, 128})
      .By(&G::table, {{5, 256}, {5, 301}})
      .Into(plan, "extended-tables");
  Tables().By(&G::table, {{0, 32}, {3, 0}, {3, 0, 32}}).Into(plan, "extended-tables");
  Tables().By(&F::block_size, {1 << 20, int64_t{1} << 62}).Into(plan, "extended-tables");
  Tables().By(&G::empty_slots, {true}).Into(plan, "extended-tables");
  Tables()
      .By(&G::fed, {0, 1, 2, 3, 6, 10, 15})
      .By(&G::repeated, {true})
      .Into(plan, "extended-operands", DrawBlocksAndTypes);
  Integers().By(&G::graph, GatherSurroundings()).Into(plan, "extended-lookups", DrawBlocksAndTypes);

  // UINT8 tables gain BFLOAT16, and at 8 bits any quantize_axis.
  const auto bytes = Cross<G>().By(&G::zero_points, {false, true}).By(&G::index_dims, {{1}, {6}});
  bytes.By(&F::type, {kBfloat16})
      .By(&F::bits, {2, 4, 8})
      .By(&G::values, {G::Values::kDense, G::Values::kSpecial})
      .By(&G::table, {{7, 0}, {5, 4, 0}})
      .Into(plan, "extended-tables", DrawBlocks);
  bytes.By(&F::bits, {8})
      .By(&G::table, {{5, 3, 7}})
      .By(&G::axes_after_blocks, {1, 2})
      .Into(plan, "extended-axes", DrawBlocksAndTypes);
}

void AddOtherLayouts(Plan& plan) {
  const auto complete = [](G& r, Random& random) {
    DrawBlocksAndTypes(r, random);
    r.indices = random.Pick({kInRange, kInRange, kNegative, kJustOutside});
    r.attributes = random.Pick({kExplicit, kDefaults, kNegativeAxes});
  };
  ByAxes(Tables()).By(&G::index_dims, {{}, {2, 3}}).Into(plan, "extended-axes", complete);
  // The last axis is long enough for whole vectors, whichever axis has the blocks.
  Tables()
      .By(&G::table, {{3, 5, 67}, {3, 5, 128}})
      .By(&G::gather_axis, {0, 1, 2})
      .By(&G::axes_after_blocks, {1, 2})
      .By(&G::index_dims, {{19}})
      .Into(plan, "extended-axes", [](G& r, Random& random) {
        DrawTypes(r, random);
        r.format.block_size = 16;
        r.table[r.quantize_axis()] = random.Pick({32, 35});
      });

  const auto minifloats = Cross<G>().By(&F::data_type, kMinifloats).By(&G::index_dims, {{5}});
  ByAxes(minifloats).Into(plan, "extended-whole-axis", [](G& r, Random& random) {
    DrawTypes(r, random);
    r.format.block_size = 0;
    r.table[r.quantize_axis()] = random.Pick({1, 23, 64, 141});
  });
  ByAxes(minifloats)
      .By(&G::broadcast, {{0}, {1, 3}, {0, 1, 2, 3}})
      .Into(plan, "extended-broadcast", [](G& r, Random& random) {
        DrawBlocksAndTypes(r, random);
        if (random.OneIn(4)) r.format.block_size = 0;
      });
}

// These are the embedding tables of real models, and one whose rows have an odd length.
void AddLayers(Plan& plan) {
  const std::vector<std::pair<Dims, Dims>> tables_and_indices = {
      {{30'522, 384}, {2, 128}}, {{49'152, 576}, {1, 1}}, {{70'001, 131}, {1031}}};
  Cross<G> tables = Integers();
  tables.recipes.append_range(Cross<G>().By(&F::data_type, {kFloat8E4M3Fn, kFloat4E2M1}).recipes);
  tables
      .By(tables_and_indices,
          [](G& r, const std::pair<Dims, Dims>& sizes) { std::tie(r.table, r.index_dims) = sizes; })
      .Into(plan, "extended-layers", [](G& r, Random& random) {
        r.format.type = random.Pick({kFloat, kFloat16});
        r.format.block_size = random.Pick({32, 128});
      });
}

void AddRefusals(Plan& plan) {
  using namespace changes;  // NOLINT(google-build-using-namespace): the words of the tables below.
  using enum gather::Slot;
  using enum Rule;
  G twin = {.table = {5, 128}, .zero_points = true};
  twin.format.data_type = kInt4;
  const RefusalTable int4 = {plan, "gather-int4", twin, "extended-refusals", "extended-twins"};
  int4(kMalformed, kBits, "bits-8", "bits is 8.", Set("bits", 8));
  int4(kMalformed, kBlockSize, "block-size-0", "block_size is 0.",
       Both(Both(Set("block_size", 0), Put(kScales, kFloat, {5, 1})), KeepSlots(3)));
  int4(kMalformed, kBufferSize, "data-truncated", "data is a byte short of its shape.",
       Truncate(kData));
  int4(kMalformed, kGatherAxis, "gather-axis-2", "gather_axis is the rank.", Set("gather_axis", 2));
  int4(kMalformed, kQuantizeAxis, "quantize-axis-minus-3", "quantize_axis is below -rank.",
       Set("quantize_axis", -3));
  int4(kMalformed, kScalesShape, "scales-of-other-axis",
       "quantize_axis is 0, and the scales are those of axis 1.", Set("quantize_axis", 0));
  int4(kMalformed, kScalesShape, "scales-broadcast", "The scales have one row.",
       Both(Put(kScales, kFloat, {1, 4}), KeepSlots(3)));
  int4(kMalformed, kZeroPointsType, "zero-points-uint4", "The zero points are UINT4.",
       Put(kZeroPoints, kUint4, {5, 4}));
  int4(kMalformed, kZeroPointsShape, "zero-points-in-bytes",
       "The shape of the zero points counts bytes.", Put(kZeroPoints, kInt4, {5, 2}));

  twin.format.data_type = kFloat8E4M3Fn;
  const RefusalTable fp8 = {plan, "gather-fp8", twin, "extended-refusals", "extended-twins"};
  fp8(kMalformed, kZeroPointsType, "zero-points", "The node has zero points.",
      Put(kZeroPoints, kFloat8E4M3Fn, {5, 4}));
  fp8(kMalformed, kScalesShape, "scales-two-rows", "The scales have neither one row nor all.",
      Put(kScales, kFloat, {2, 4}));
  fp8(kMalformed, kScalesShape, "scales-one-block", "The scales have one block of the four.",
      Put(kScales, kFloat, {5, 1}));
  fp8(kMalformed, kBlockSize, "block-size-negative", "block_size is -32.", Set("block_size", -32));
}

}  // namespace

void PlanGatherExtended(Plan& plan) {
  plan.release = Release::k020;
  AddUsualLayout(plan);
  AddOtherLayouts(plan);
  AddLayers(plan);
  AddRefusals(plan);
}

}  // namespace nbits::conformance
