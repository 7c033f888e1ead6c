#include "conformance/operators/matmul/probes.h"

#include <algorithm>

#include "conformance/operators/matmul/probe_rows.h"
#include "conformance/operators/matmul/recipe.h"

namespace nbits::conformance {
namespace {

// A batch of a prompt has this many rows: more than 512, and no multiple of a usual tile.
constexpr int64_t kPromptRows = 527;
// Kernels for a few rows are seldom those for one or for many.
constexpr int64_t kSmallerBatches[] = {3, 17, 67};
constexpr int64_t kTermsInSmallerBatches = 256;
// The rows that sweep K hold at most so many activations, zeros included. So they grow longer than
// is sharp only where K is beyond 2^15.
constexpr int64_t kMostActivations = 1 << 26;

// docs/command.md states what these guarantee.
std::vector<Tensor> MakeProbes(const MatMulFormat& f, Random& random) {
  const int64_t most_rows = std::max<int64_t>(kMostActivations / f.K, 1);
  const int64_t length = std::max(MostTermsUnderRelaxed(f.type), CeilDiv(f.K, most_rows));
  std::vector<Tensor> probes;
  const auto add = [&](int64_t rows, const std::vector<RowKind>& sweep) {
    std::vector<RowKind> kinds = PrecisionRows(f);
    // Those rows have one activation in a block, which 8 bits keep exactly. So these share a block.
    kinds.push_back({RowKind::Fill::kFullPrecision, 0, std::min<int64_t>(f.K, 4)});
    kinds.push_back({RowKind::Fill::kPeaked, 0, f.K});
    kinds.append_range(sweep);
    probes.append_range(Batches(f, kinds, {rows}, 1, random));
  };

  // Each single row reads some neighbouring weights of one block.
  std::vector<RowKind> blocks;
  for (int64_t g = 0; g < f.blocks(); g += CeilDiv(f.blocks(), most_rows)) {
    const int64_t in_block = std::min(f.block_size, f.K - g * f.block_size);
    const int64_t count = std::min(length, in_block);
    const int64_t offset = random.Between(0, in_block - count);
    blocks.push_back({RowKind::Fill::kSigns, g * f.block_size + offset, count});
  }
  blocks.append_range(Sweep(f.K, std::max(kTermsInSmallerBatches, length)));
  add(1, blocks);
  for (const int64_t rows : kSmallerBatches) {
    add(rows, Sweep(f.K, std::max(kTermsInSmallerBatches, length)));
  }
  add(kPromptRows, Sweep(f.K, length));
  return probes;
}

}  // namespace

Result<Probes> MatMulProbes(const Node& node) {
  MatMulRecipe r = {.format = NBITS_TRY(InferMatMul(node)).format,
                    .bias = node.input(matmul::kBias) != nullptr};
  if (r.format.grouped) r.groups = Groups::kUneven;
  if (r.format.K == 0 || r.format.N == 0) return Fail("it has no weights");
  if (r.format.type == ElementType::kUnknown) return Fail("the type of A is unknown");
  Features features = r.Info().features;
  for (const Feature* unknown : std::initializer_list<const Feature*>{
           &feature::kM, &feature::kRank, &feature::kMatMulValues, &feature::kUse,
           &feature::kMatMulAttributes, &feature::kScalesShape, &feature::kZeroPointsShape,
           &feature::kGroups, &feature::kGIdxLength}) {
    features.Erase(*unknown);
  }
  return Probes{matmul::kA, features, r.format.type,
                [r](Random& random) { return MakeProbes(r.format, random); }};
}

}  // namespace nbits::conformance
