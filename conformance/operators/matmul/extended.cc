// MatMulNBits in the suite `extended`: the onnxruntime dialect, and the DequantizeLinear form.

#include <tuple>

#include "conformance/generate/refusals.h"
#include "conformance/operators/matmul/recipe.h"
#include "conformance/operators/matmul/suites.h"

namespace nbits::conformance {
namespace {

using enum ElementType;
using enum MatMulValues;
using enum ZeroPoints;
using enum matmul::Slot;
using M = MatMulRecipe;
using F = MatMulFormat;

// These are A's leading dimensions, K and N.
using Sizes = std::tuple<Dims, int64_t, int64_t>;
void SetSizes(M& r, const Sizes& sizes) { std::tie(r.rows, r.format.K, r.format.N) = sizes; }

const std::vector<ElementType> kTypes = {kFloat, kFloat16, kBfloat16};
const std::vector<ZeroPoints> kZeroPointForms = {kAbsent, kPacked, kFloating};

// These reach the edges of tiles in each direction, and more groups than a byte can number.
const std::vector<Sizes> kEdgeSizes = {
    {{}, 96, 7},     {{0}, 64, 5},    {{2, 3}, 70, 33}, {{1}, 9, 3},      {{5}, 16, 1},
    {{1}, 160, 263}, {{33}, 131, 65}, {{130}, 64, 19},  {{18}, 1100, 35}, {{2}, 4203, 3}};

// These are layers of real models, under decoding and under a prompt.
const std::vector<Sizes> kLayerSizes = {
    {{1, 1}, 2048, 2048}, {{1, 128}, 384, 1536}, {{67}, 1536, 576}, {{1}, 11008, 131}};

// Crosses every type and width with one row and several.
Cross<M> Paths(const std::vector<int>& bits = {2, 4, 8}) {
  return Cross<M>().By(&F::type, kTypes).By(&F::bits, bits).By(&M::rows, {{1}, {3}});
}

// Draws the block size, a K of a few blocks, N, and the number of several rows.
void DrawSizes(M& r, Random& random) {
  F& f = r.format;
  f.block_size = random.Pick({16, 32, 32, 64, 128});
  const int64_t any = random.Between(1, f.block_size - 1);
  const int64_t blocks = r.values == kSmallTerms ? 12 : random.Between(2, 5);
  f.K = blocks * f.block_size - random.Pick<int64_t>({0, 0, 1, any});
  f.N = f.K > 512 ? random.Pick({3, 4}) : random.Pick({3, 5, 8, 9, 16, 19, 35});
  if (r.rows[0] > 1) r.rows[0] = random.Pick({3, 4, 5, 9, 17});
}

void DrawOptions(M& r, Random& random) {
  r.format.zero_points = random.Pick(kZeroPointForms);
  r.bias = random.OneIn(3);
}

void DrawSizesAndOptions(M& r, Random& random) {
  DrawSizes(r, random);
  DrawOptions(r, random);
}

void AddGroups(Plan& plan) {
  const auto scatter = [](M& r, Random& random) {
    r.groups = random.Pick({Groups::kShuffled, Groups::kUneven});
    r.g_idx_length = random.Pick({GIdxLength::kK, GIdxLength::kPadded});
  };
  const auto complete = [&](M& r, Random& random) {
    DrawSizesAndOptions(r, random);
    scatter(r, random);
  };
  const auto both_levels = [](const Cross<M>& cross) {
    return cross.By(&F::accuracy_level, {0, 4});
  };
  both_levels(Paths())
      .By(&F::zero_points, kZeroPointForms)
      .By(&M::groups, Range(Groups::kOrdered, Groups::kUneven))
      .By(&M::g_idx_length, {GIdxLength::kK, GIdxLength::kPadded})
      .Into(plan, "extended-g_idx", [](M& r, Random& random) {
        DrawSizes(r, random);
        r.bias = random.OneIn(3);
        r.flat_scales = random.OneIn(6);
        r.flat_zero_points = random.OneIn(6);
        r.values = random.Pick({kExact, kExact, kDense});
      });
  both_levels(Paths({4}))
      .By(&M::values, Range(kProbe, kNanColumn))
      .Into(plan, "extended-g_idx-values", complete);

  const auto kernels = both_levels(Cross<M>().By(&F::bits, {2, 4, 8}));
  const Slots weights = Only(kB) | Only(kScales) | Only(kZeroPoints);
  kernels.By(&M::rows, {{1}, {3}})
      .By(&M::fed, {Only(kA), Only(kA) | Only(kGIdx), Only(kGIdx), Only(kA) | weights,
                    Only(kA) | Only(kScales), Only(kA) | Only(kGIdx) | weights})
      .By(&M::use, Range(Use::kRepeated, Use::kShared))
      .Into(plan, "extended-g_idx-operands", complete);
  kernels.By(kEdgeSizes, SetSizes)
      .By(&F::block_size, {16, 32, 256})
      .Into(plan, "extended-g_idx-sizes", [&](M& r, Random& random) {
        DrawOptions(r, random);
        scatter(r, random);
        r.format.type = random.Pick({kFloat, kFloat, kFloat16});
      });
  both_levels(Cross<M>().By(&F::type, {kFloat, kFloat16}).By(&M::rows, {{1}, {3}}))
      .By(&M::graph, Range(Surroundings::kAddBias, Surroundings::kOtherBias))
      .Into(plan, "extended-g_idx-graphs", complete);
  both_levels(Cross<M>().By(kLayerSizes, SetSizes))
      .By(&F::zero_points, {kAbsent, kPacked})
      .Into(plan, "extended-layers", [](M& r, Random& random) {
        r.format.block_size = random.Pick({32, 128});
        r.groups = Groups::kShuffled;
        r.values = kLayer;
      });
}

void AddLevels(Plan& plan) {
  const auto new_levels = [](const Cross<M>& cross) {
    return cross.By(&F::accuracy_level, {1, 2, 3});
  };
  new_levels(Paths())
      .By(&M::values, Range(kExact, kNanColumn))
      .Into(plan, "extended-levels", DrawSizesAndOptions);
  new_levels(Paths({3, 4}))
      .By(&F::encoded, {true})
      .Into(plan, "extended-levels", DrawSizesAndOptions);
  new_levels(Paths({4}))
      .By(&M::groups, {Groups::kShuffled})
      .By(&M::values, {kExact, kDense})
      .Into(plan, "extended-levels", DrawSizesAndOptions);
  new_levels(Cross<M>().By(kEdgeSizes, SetSizes)).Into(plan, "extended-levels", DrawOptions);
  new_levels(Cross<M>().By(kLayerSizes, SetSizes))
      .By(&M::values, {kLayer})
      .Into(plan, "extended-layers");
}

void AddMixedZeroPoints(Plan& plan) {
  Cross<M> mixed = Paths()
                       .By(&F::zero_points, {kFloating})
                       .By(&F::mixed_zero_point_type, kTypes)
                       .By(&F::accuracy_level, {0, 4})
                       .By(&M::values, {kExact, kDense, kProbe, kExtreme});
  std::erase_if(mixed.recipes,
                [](const M& r) { return r.format.mixed_zero_point_type == r.format.type; });
  mixed.Into(plan, "extended-zero-points", [](M& r, Random& random) {
    DrawSizes(r, random);
    r.bias = random.OneIn(3);
    r.flat_zero_points = random.OneIn(4);
    if (random.OneIn(6)) r.groups = Groups::kShuffled;
    if (random.OneIn(4)) {
      r.fed |= Only(kZeroPoints);
      r.use = Use::kRepeated;
    }
  });
}

void AddEmptyWeights(Plan& plan) {
  const std::vector<Sizes> sizes = {{{1}, 0, 5},  {{3}, 0, 19},    {{2, 3}, 0, 4}, {{0}, 0, 4},
                                    {{1}, 64, 0}, {{2, 3}, 41, 0}, {{3}, 0, 0}};
  Cross<M>()
      .By(&F::type, kTypes)
      .By(&F::accuracy_level, {0, 4})
      .By(sizes, SetSizes)
      .By(&M::bias, {false, true})
      .Into(plan, "extended-empty", [](M& r, Random& random) {
        r.format.bits = random.Pick({2, 4, 4, 8});
        r.format.zero_points = random.Pick({kAbsent, kPacked});
        r.use = random.Pick({Use::kOnce, Use::kOnce, Use::kResized});
      });
}

void AddDequantized(Plan& plan) {
  const auto spellings = [](const Cross<M>& cross) {
    return cross.By(std::vector{kInt4, kUint4, kInt8, kUint8}, [](M& r, ElementType type) {
      r.dequantized_from = type;
      r.format.bits = BitWidth(type);
    });
  };
  const auto draw_zero_points = [](M& r, Random& random) {
    r.format.zero_points = random.Pick({kAbsent, kPacked});
  };
  const auto complete = [&](M& r, Random& random) {
    DrawSizes(r, random);
    draw_zero_points(r, random);
  };
  // At 4 bits an odd N makes every other row of the weights start in the middle of a byte.
  spellings(Paths({4}))
      .By(&F::zero_points, {kAbsent, kPacked})
      .By(&F::block_size, {16, 32, 64, 128, 256})
      .By(&F::N, {7, 16})
      .Into(plan, "extended-dequantize", [](M& r, Random& random) {
        const int64_t blocks = random.Between(1, 4);
        r.format.K = blocks * r.format.block_size - random.Pick({0, 0, 1, 6});
        r.values = random.Pick({kExact, kDense});
      });
  spellings(Cross<M>().By(&F::type, kTypes).By(&M::values, Range(kProbe, kNanColumn)))
      .Into(plan, "extended-dequantize-values", complete);
  spellings(Cross<M>().By(kEdgeSizes, SetSizes))
      .Into(plan, "extended-dequantize-sizes", [&](M& r, Random& random) {
        draw_zero_points(r, random);
        r.use = random.Pick({Use::kOnce, Use::kResized});
      });
  spellings(Cross<M>().By(&F::type, {kFloat, kFloat16}).By(&M::rows, {{1}, {3}}))
      .By(&M::graph, Range(Surroundings::kAddBias, Surroundings::kScaled))
      .Into(plan, "extended-dequantize-graphs", complete);
  spellings(Cross<M>().By(kLayerSizes, SetSizes))
      .By(&M::values, {kLayer})
      .Into(plan, "extended-layers", draw_zero_points);
}

void AddRefusals(Plan& plan) {
  using namespace changes;  // NOLINT(google-build-using-namespace): the words of the table below.
  M twin = {.rows = {2}, .groups = Groups::kShuffled};
  twin.format.K = 70;
  const RefusalTable add = {plan, "matmul-extended", twin, "extended-refusals", "extended-twins"};
  // The twin has three groups, and padding up to k = 96.
  const auto with_entry = [](int64_t length, int32_t last) -> Change {
    std::vector<int32_t> g_idx(length);
    g_idx.back() = last;
    return [=](Draft& d) { d.runs[0][kGIdx] = Tensor::Of(kInt32, {length}, g_idx); };
  };
  const Rule rule = Rule::kGIdx;
  add(kMalformed, rule, "g_idx-too-large", "An entry of g_idx is the number of groups.",
      with_entry(70, 3));
  add(kMalformed, rule, "g_idx-negative", "An entry of g_idx is -1.", with_entry(70, -1));
  add(kMalformed, rule, "g_idx-huge", "An entry of g_idx is 2^30.", with_entry(70, 1 << 30));
  add(kOutside, rule, "g_idx-padding", "An entry of g_idx beyond K names no group.",
      with_entry(96, 3));
  add(kMalformed, rule, "g_idx-short", "g_idx is one entry short of K.", with_entry(69, 0));
  add(kOutside, rule, "g_idx-long", "g_idx is longer than K, and shorter than the blocks.",
      with_entry(75, 0));
  add(kOutside, rule, "g_idx-rank-2", "g_idx has the shape [1, K].", Put(kGIdx, kInt32, {1, 70}));
  add(kMalformed, rule, "g_idx-int64", "g_idx is INT64.", Put(kGIdx, kInt64, {70}));
  add(kMalformed, Rule::kFeatureCount, "K-negative", "K is -1.", Set("K", -1));
  add(kMalformed, Rule::kBShape, "K-0", "K is 0, and the tensors are not empty.", Set("K", 0));
  add(kOutside, Rule::kAccuracyLevel, "level-5", "accuracy_level is 5.", Set("accuracy_level", 5));
  add(kMalformed, Rule::kZeroPointsType, "zero-points-double", "The zero points are DOUBLE.",
      Put(kZeroPoints, kDouble, {3, 3}));
}

}  // namespace

void PlanMatMulExtended(Plan& plan) {
  plan.release = Release::k020;
  AddGroups(plan);
  AddLevels(plan);
  AddMixedZeroPoints(plan);
  AddEmptyWeights(plan);
  AddDequantized(plan);
  AddRefusals(plan);
}

}  // namespace nbits::conformance
