#include "conformance/operators/matmul/graphs.h"

#include <tuple>
#include <utility>

#include "conformance/generate/surroundings.h"
#include "conformance/operators/gather/recipe.h"

namespace nbits::conformance {

using enum ElementType;
using enum Surroundings;
using enum matmul::Slot;

namespace {

// Under kOtherK the second node's K is so much less.
constexpr int64_t kShorter = 3;

}  // namespace

bool FitsItsSurroundings(const MatMulRecipe& r) {
  const MatMulFormat& f = r.format;
  // The error of a neighbour is known only for finite data. Other runtimes read no encoded B.
  if (f.encoded || r.values != MatMulValues::kExact || ElementCount(r.rows) == 0) return false;
  if (f.K == 0 || f.N == 0) return false;
  // The surroundings up to kScaled have one node, and leave its operands alone. Those after
  // kOtherBias read B in a second way, for which only the core dialect has rules here.
  if (r.dequantized_from != kUnknown && r.graph > kScaled) return false;
  if (r.dialect() != Dialect::kCore && r.graph > kOtherBias) return false;
  switch (r.graph) {
    case kChain:
      // The second node's input must be known exactly.
      return f.type == kFloat && f.accuracy_level == 0 && f.K <= 4096 &&
             f.mixed_zero_point_type == kUnknown;
    case kOtherK:
      return f.K > kShorter && CeilDiv(f.K - kShorter, f.block_size) == f.blocks();
    case kOtherBits:
      return f.K % f.block_size == 0 && f.block_size >= 32 && f.block_size <= 4096;
    case kOtherBlock:
      return f.K % (2 * f.block_size) == 0;
    case kTiedTable:
      return f.type != kBfloat16 && f.zero_points != ZeroPoints::kFloating && !r.flat_scales &&
             !r.flat_zero_points;
    default:
      return true;
  }
}

std::optional<MatMulPartner> PartnerOf(const MatMulRecipe& r) {
  MatMulRecipe other = r;
  other.graph = kAlone;
  if (const auto shared = SlotsSharedWithPartner(r.graph, kA)) return MatMulPartner{other, *shared};
  if (r.use == Use::kShared) {
    other.use = Use::kOnce;
    other.fed = 0;
    return MatMulPartner{other, Only(kA) | Only(kB) | Only(kBias)};
  }
  MatMulFormat& f = other.format;
  const auto owning = [&](Slots own) { return MatMulPartner{other, ~own}; };
  switch (r.graph) {
    case kChain:
      std::swap(f.K, f.N);
      return MatMulPartner{other, Only(kA)};
    case kOtherZeroPoints:
      f.zero_points =
          f.zero_points == ZeroPoints::kAbsent ? ZeroPoints::kPacked : ZeroPoints::kAbsent;
      f.mixed_zero_point_type = kUnknown;
      return owning(Only(kZeroPoints));
    case kOtherScales:
      return owning(Only(kScales));
    case kOtherBias:
      other.bias = true;
      return owning(Only(kBias));
    case kOtherLevel:
      f.accuracy_level = 4 - f.accuracy_level;
      return owning(0);
    case kOtherK:
      f.K -= kShorter;
      return owning(Only(kA));
    case kOtherBits: {
      // B and the scales keep their shapes.
      const int bits = f.bits == 4 ? 8 : 4;
      f.K = f.K * f.bits / bits;
      f.block_size = f.block_size * f.bits / bits;
      f.bits = bits;
      return owning(Only(kA) | Only(kZeroPoints));
    }
    case kOtherBlock:
      f.block_size *= 2;
      return MatMulPartner{other, Only(kA) | Only(kBias)};
    default:
      return std::nullopt;
  }
}

void TieEmbeddings(const MatMulRecipe& r, Case& c) {
  const MatMulFormat& f = r.format;
  const std::vector<std::string> operands = c.model.graph.nodes[0].inputs;
  Random random(c.info.id + " indices");
  std::vector<Tensor> indices(c.data_sets.size());
  for (Tensor& tensor : indices) {
    tensor = Tensor::Of(kInt64, {3}, Dims{f.N - 1, random.Between(0, f.N - 1), 0});
  }
  DeclareInput("indices", indices, c);
  const std::string table = AddReshape(c, operands[kB], {f.N, f.code_stride()});
  std::string rows = "embeddings";
  if (r.graph == kTied) {
    rows = AddNode(c, "Cast", {AddNode(c, "Gather", {table, "indices"})},
                   {{"to", std::to_underlying(f.type)}});
  } else {
    graph::GraphNode lookup = {.op_type = std::string(gather::kName),
                               .domain = std::string(graph::kMicrosoftDomain),
                               .inputs = {table, "indices", operands[kScales]},
                               .outputs = {rows},
                               .attributes = {{"bits", f.bits}, {"block_size", f.block_size}}};
    if (f.zero_points == ZeroPoints::kPacked) lookup.inputs.push_back(operands[kZeroPoints]);
    c.model.graph.nodes.push_back(lookup);
  }
  c.model.graph.outputs.push_back({rows, {{f.type}}});
}

Features FeaturesOfTiedTable(const MatMulRecipe& r) {
  const MatMulFormat& f = r.format;
  const GatherRecipe lookup = {.format = {f.bits, f.block_size, f.type},
                               .table = {f.N, f.blocks() * f.block_size},
                               .index_dims = {3},
                               .zero_points = f.zero_points == ZeroPoints::kPacked,
                               .attributes = GatherAttributes::kDefaults,
                               .repeated = true};
  return lookup.Info().features;
}

void PlanMatMulGraphs(Plan& plan) {
  using M = MatMulRecipe;
  using F = MatMulFormat;
  plan.release = Release::k020;
  const auto add = [&](const std::string& group, const Cross<M>& cross) {
    for (M r :
         cross.By(&F::accuracy_level, {0, 4}).By(&M::graph, Range(kAddBias, kTiedTable)).recipes) {
      Random random(group + r.Id());
      r.format.block_size = random.Pick({32, 32, 64, 128});
      r.format.zero_points = random.Pick({ZeroPoints::kAbsent, ZeroPoints::kPacked});
      r.bias = random.OneIn(3);
      if (!FitsItsSurroundings(r)) r.format.block_size = 32;
      if (FitsItsSurroundings(r)) plan.Add(group, r);
    }
  };
  const auto set_sizes = [](M& r, const std::tuple<Dims, int64_t, int64_t>& sizes) {
    std::tie(r.rows, r.format.K, r.format.N) = sizes;
  };
  // With as many rows as columns, a fusion can take one for the other.
  const std::vector<std::tuple<Dims, int64_t, int64_t>> small = {
      {{1}, 256, 72}, {{4}, 64, 64}, {{2, 5}, 128, 37}, {{32}, 64, 32}};
  add("graphs-products", Cross<M>()
                             .By(&F::type, {kFloat, kFloat16, kBfloat16})
                             .By(&F::bits, {2, 4, 8})
                             .By(small, set_sizes));
  // Runtimes prepare and share weights in other ways once they are large.
  const std::vector<std::tuple<Dims, int64_t, int64_t>> large = {{{1, 3}, 1024, 1024}};
  add("graphs-large-products", Cross<M>().By(large, set_sizes));
}

}  // namespace nbits::conformance
