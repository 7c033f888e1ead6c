#include "conformance/operators/matmul/suites.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "conformance/generate/sizes.h"
#include "conformance/operators/matmul/graphs.h"
#include "conformance/operators/matmul/recipe.h"

namespace nbits::conformance {
namespace {

using enum ElementType;
using enum ZeroPoints;
using enum MatMulValues;
using M = MatMulRecipe;
using F = MatMulFormat;

// Until a group draws its sizes, K only says whether the last block is to be whole or ragged. The
// two numbers seed those draws, so they cannot change.
enum Depth : int64_t { kWhole = 0, kRagged = 1 };

// Until it is drawn, this block size stands for any but 32.
constexpr int64_t kOtherBlock = 0;

// Crosses every type, width and level, which is what kernels are usually specialized for.
Cross<M> Kernels(const std::vector<int>& bits = {2, 3, 4, 8}) {
  return Cross<M>()
      .By(&F::type, {kFloat, kFloat16, kBfloat16})
      .By(&F::bits, bits)
      .By(&F::accuracy_level, {0, 4});
}

// Crosses those with one row and several, and with a whole last block and a ragged one.
Cross<M> Paths(const std::vector<int>& bits = {2, 3, 4, 8}) {
  return Kernels(bits).By(&M::rows, {{1}, {3}}).By(&F::K, {kWhole, kRagged});
}

// Replaces the Depth in K by a real size, and draws N and the number of several rows.
void DrawSizes(M& r, Random& random, int64_t least_blocks) {
  F& f = r.format;
  if (f.bits == 3) f.block_size = 32;
  const bool big = f.block_size > 256;
  const int64_t blocks = least_blocks + random.Between(0, big ? 1 : 4);
  const int64_t any = random.Between(2, f.block_size - 2);
  f.K = blocks * f.block_size -
        (f.K == kWhole ? 0 : random.Pick<int64_t>({1, any, any, any, f.block_size - 1}));
  f.N = big ? random.Pick({3, 4}) : random.Pick({3, 5, 8, 9, 16, 17, 19, 32, 35});
  if (r.rows[0] > 1) r.rows[0] = big ? 3 : random.Pick({3, 4, 5, 7, 9, 17});
}

void DrawOptions(M& r, Random& random) {
  r.format.zero_points = random.Pick({kAbsent, kPacked, kAbsent, kPacked, kFloating});
  r.bias = random.OneIn(3);
}

void DrawUsualBlock(M& r, Random& random) {
  r.format.block_size = random.Pick({16, 32, 32, 64, 128});
}

void AddFormats(Plan& plan) {
  const auto formats = Paths()
                           .By(&F::block_size, PowersOfTwo(4, 12))
                           .By(&F::zero_points, {kAbsent, kPacked, kFloating})
                           .By(&M::bias, {false, true});
  const auto complete = [](M& r, Random& random) {
    const int64_t least_blocks = random.Between(1, 2);
    DrawSizes(r, random, least_blocks);
    r.flat_zero_points = random.OneIn(2);
    r.values = random.Pick({kExact, kExact, kDense});
  };
  Cross<M> tensors = formats.By(&M::flat_scales, {false, true});
  std::erase_if(tensors.recipes, [](const M& r) { return r.format.bits == 3; });
  tensors.Into(plan, "matmul-formats", complete);
  Cross<M> encoded = formats.By(&F::encoded, {true});
  std::erase_if(encoded.recipes,
                [](const M& r) { return r.format.bits == 3 && r.format.block_size != 32; });
  encoded.Into(plan, "matmul-encoded", complete);
}

void AddOperands(Plan& plan) {
  Cross<M> subsets = Kernels({2, 4, 8})
                         .By(&M::rows, {{1}, {3}})
                         .By(&F::zero_points, {kAbsent, kPacked, kFloating})
                         .By(&M::fed, Range<Slots>(0, Only(matmul::kBias + 1) - 1));
  std::erase_if(subsets.recipes, [](const M& r) {
    return r.fed & Only(matmul::kGIdx) ||
           (r.fed & Only(matmul::kZeroPoints) && r.format.zero_points == kAbsent);
  });
  subsets.Into(plan, "matmul-operands", [](M& r, Random& random) {
    DrawUsualBlock(r, random);
    r.format.K = random.Between(kWhole, kRagged);
    DrawSizes(r, random, 1);
    r.bias = r.fed & Only(matmul::kBias) || random.OneIn(2);
    r.use = Use::kRepeated;
  });

  const auto complete = [](M& r, Random& random) {
    DrawUsualBlock(r, random);
    DrawOptions(r, random);
    DrawSizes(r, random, 2);
  };
  Paths().By(&M::use, Range(Use::kRepeated, Use::kShared)).Into(plan, "matmul-reuse", complete);
  Paths()
      .By(&F::encoded, {true})
      .By(&M::fed, {0, Only(matmul::kBias), Only(matmul::kA) | Only(matmul::kBias)})
      .Into(plan, "matmul-operands", [&](M& r, Random& random) {
        complete(r, random);
        r.bias = true;
        r.use = Use::kRepeated;
      });
  Paths().By(&M::attributes, {M::Attributes::kDefaults}).Into(plan, "matmul-defaults", complete);
  Paths().By(&M::empty_slots, {true}).Into(plan, "matmul-defaults", complete);
  Kernels().By(&M::attributes, {M::Attributes::kPrepacked}).Into(plan, "matmul-defaults");
}

void AddValues(Plan& plan) {
  Paths()
      .By(&M::values, Range(kDense, kNanColumn))
      .By(&F::zero_points, {kAbsent, kPacked, kFloating})
      .By(&F::block_size, {32, kOtherBlock})
      .Into(plan, "matmul-values", [](M& r, Random& random) {
        if (r.format.block_size == kOtherBlock)
          r.format.block_size = random.Pick({16, 64, 128, 256});
        DrawSizes(r, random, r.values == kSmallTerms ? 12 : 2);
        r.format.N = std::min<int64_t>(r.format.N, r.format.K > 512 ? 5 : 19);
        r.bias = random.OneIn(4);
      });
}

void AddDepths(Plan& plan) {
  const auto base = Cross<M>()
                        .By(&F::bits, {2, 3, 4, 8})
                        .By(&F::accuracy_level, {0, 4})
                        .By(&M::rows, {{1}, {4}})
                        .By(&M::values, {kExact, kProbe});
  const auto complete = [](M& r, Random& random) {
    DrawOptions(r, random);
    r.format.type = random.Pick({kFloat, kFloat, kFloat16, kBfloat16});
    r.format.N = r.format.K > 512 ? random.Pick({2, 3, 5}) : random.Pick({2, 5, 8, 17});
  };
  // K is so many blocks and so many more codes.
  std::vector<std::pair<int, int>> depths = {{0, 1}, {0, 2},  {0, 3},  {0, 7},
                                             {0, 9}, {1, -1}, {2, -1}, {1, 8}};
  for (const int blocks : {1, 2, 3, 4, 5, 6, 7, 8, 16}) {
    depths.emplace_back(blocks, 0);
    depths.emplace_back(blocks, 1);
  }
  base.By(&F::block_size, PowersOfTwo(4, 8))
      .By(depths,
          [](M& r, std::pair<int, int> depth) {
            r.format.K = depth.first * r.Normalized().format.block_size + depth.second;
          })
      .Into(plan, "matmul-depths", complete);
  Paths().By(&F::N, {6}).Into(plan, "matmul-depths", [](M& r, Random& random) {
    DrawOptions(r, random);
    r.format.K = r.format.K == kWhole ? 2176 : 2203;
  });
  base.By(&F::block_size, {16, 32, 128})
      .By(&F::K, {1023, 1024, 1025, 2049, 4096, 4304, 8200})
      .Into(plan, "matmul-depths", complete);
}

void AddTiles(Plan& plan) {
  const Dims edges = {1,  2,  3,  4,  5,  6,  7,  8,   9,   12,  13,  15,  16,  17,
                      31, 32, 33, 63, 64, 65, 97, 127, 128, 129, 255, 256, 257, 520};
  const auto set_rows = [](M& r, int64_t rows) { r.rows = {rows}; };
  const auto complete = [](M& r, Random& random) {
    DrawOptions(r, random);
    r.format.block_size = random.Pick({16, 32, 32, 64});
    r.format.K =
        r.rows[0] * r.format.N > 4096 ? random.Pick({32, 35}) : random.Pick({32, 35, 64, 80});
  };
  Cross<M>()
      .By(edges, set_rows)
      .By(&F::N, edges)
      .Into(plan, "matmul-tiles", [&](M& r, Random& random) {
        r.format.bits = random.Pick({2, 4, 4, 8});
        r.format.accuracy_level = random.Pick({0, 4});
        complete(r, random);
      });
  Kernels().By(edges, set_rows).By(&F::N, {19}).Into(plan, "matmul-tiles", complete);
  Kernels().By(&M::rows, {{1}, {5}}).By(&F::N, edges).Into(plan, "matmul-tiles", complete);
  Paths().By(&F::N, {131, 263}).Into(plan, "matmul-tiles", [](M& r, Random& random) {
    DrawOptions(r, random);
    r.format.K = r.format.K == kWhole ? 160 : 147;
  });
  // Long in every direction at once, for kernels that block along K only when M is large.
  Kernels()
      .By(&M::rows, {{18}, {67}})
      .By(&F::K, {1100, 2080})
      .Into(plan, "matmul-tiles", [](M& r, Random& random) {
        DrawUsualBlock(r, random);
        DrawOptions(r, random);
        r.format.N = r.rows[0] == 18 ? 35 : 9;
      });
}

void AddRanks(Plan& plan) {
  Kernels()
      .By(&M::rows, {{},
                     {0},
                     {2, 0},
                     {0, 3},
                     {1, 1},
                     {2, 3},
                     {3, 1},
                     {3, 1, 2},
                     {2, 1, 3, 1, 2},
                     {1, 1, 1, 1, 1, 1, 2}})
      .By(&F::K, {64, 41})
      .Into(plan, "matmul-ranks", DrawOptions);
}

void PlanFull(Plan& plan) {
  plan.release = Release::k010;
  AddFormats(plan);
  AddOperands(plan);
  AddValues(plan);
  AddDepths(plan);
  AddTiles(plan);
  AddRanks(plan);
  PlanMatMulRefusals(plan);
}

void PlanLarge(Plan& plan) {
  plan.release = Release::k010;
  const auto widths = Cross<M>().By(&F::bits, {2, 4, 8});
  const auto kernels = widths.By(&F::accuracy_level, {0, 4});
  kernels.By(&F::block_size, PowersOfTwo(13, 31))
      .Into(plan, "large-blocks", [](M& r, Random& random) {
        DrawOptions(r, random);
        F& f = r.format;
        f.K = f.block_size <= 1 << 17 ? f.block_size + random.Between(1, 99)
                                      : random.Between(33, 300);
        f.N = f.block_bytes() > 1 << 30 ? 1 : 2;
        r.rows = {random.Pick({1, 3})};
        r.values = random.Pick({kExact, kProbe});
      });
  // 2^19 products of 255 * 127 pass 2^32, and they do with the codes centred too.
  Kernels({8})
      .By(&M::rows, {{1}, {3}})
      .By(&F::K, {1 << 19, (1 << 19) - 3})
      .Into(plan, "large-sums", [](M& r, Random&) {
        r.format.block_size = 1 << 19;
        r.values = kExtreme;
      });
  kernels.By(&M::rows, {{1}, {5}}).Into(plan, "large-vocabulary", [](M& r, Random& random) {
    DrawOptions(r, random);
    r.format.K = 96;
    r.format.N = random.Pick({128256, 151937});
  });
  // More than 2^32 weights. At 4 bits B is also beyond 2^31 bytes.
  for (const auto& [bits, level, rows] : {std::tuple(2, 0, 2), {4, 4, 1}}) {
    plan.Add("large-weights", M{.format = {.K = 4096,
                                           .N = (1 << 20) + 3,
                                           .bits = bits,
                                           .block_size = 256,
                                           .accuracy_level = level,
                                           .type = kFloat},
                                .rows = {rows}});
  }
}

}  // namespace

void PlanMatMul(SuiteName suite, Plan& plan) {
  switch (suite) {
    case SuiteName::kFull:
      return PlanFull(plan);
    case SuiteName::kLayers:
      return PlanMatMulLayers(plan);
    case SuiteName::kGraphs:
      return PlanMatMulGraphs(plan);
    case SuiteName::kLarge:
      return PlanLarge(plan);
    case SuiteName::kExtended:
      return PlanMatMulExtended(plan);
  }
}

}  // namespace nbits::conformance
