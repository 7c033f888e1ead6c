#include <algorithm>
#include <cmath>

#include "conformance/generate/storage.h"
#include "conformance/operators/gather/mutants.h"

namespace nbits::conformance::model {
namespace {

using namespace exempt;  // NOLINT(google-build-using-namespace)
using P = const Gather&;
using I = int64_t;
constexpr ElementType kHalf = ElementType::kFloat16;

void AddIndices(GatherMutantList& add) {
  add("no-negative-indices", "does not count a negative index from the end").slice = [](P p, I i) {
    return i < 0 ? -1 : SliceOf(p, i);
  };
  add("no-negative-axis", "does not count a negative gather_axis from the end").slice = [](P p,
                                                                                           I i) {
    return Given(p.attributes, "gather_axis").value_or(0) < 0 ? -1 : SliceOf(p, i);
  };
  add("first-from-end-lost", "takes the index -rows to be out of range").slice = [](P p, I i) {
    return i == -p.slices ? -1 : SliceOf(p, i);
  };
  add("clamps-index", "clamps an index that is out of range").slice = [](P p, I i) {
    return SliceOf(p, std::max(std::min(i, p.slices - 1), -p.slices));
  };
  add("wraps-index", "wraps an index that is out of range").slice = [](P p, I i) {
    return p.slices == 0 ? -1 : SliceOf(p, i % p.slices);
  };
  add("follows-index", "follows an index that is one past the end").slice = [](P p, I i) {
    return i == p.slices ? i : SliceOf(p, i);
  };
  add("index-32-bit", "cuts INT64 indices to 32 bits").index = [](P p, I i) {
    return static_cast<int32_t>(LoadIndex(p, i));
  };
  add("index-16-bit", "cuts valid indices to 16 bits").slice = [](P p, I i) {
    return SliceOf(p, i) < 0 ? -1 : SliceOf(p, i) % (1 << 16);
  };
  add("indices-mistyped", "reads INT64 indices as INT32", {kOneRow}).index = [](P p, I i) {
    return i == 0 ? LoadIndex(p, 0) : static_cast<int32_t>(ReadBits(p.indices, 32 * i, 32));
  };
  add("stale-indices", "keeps the indices of the first run").index = [](P p, I i) {
    return LoadIndex(*p.first, i);
  };
  add("first-chunk-of-indices", "reads the first 64 indices for every chunk", {kOneRow}).index =
      [](P p, I i) { return LoadIndex(p, i % 64); };
  add("partly-zeroed", "writes only part of the zero slice, leaving the previous run's output")
      .filler = [](P p, I at, float old) { return at < p.data_stride() / 2 ? 0 : old; };
  add("negative-zero-slice", "fills the slice of an index out of range with -0").filler =
      [](P, I, float) { return -0.0f; };
}

void AddLayout(GatherMutantList& add) {
  add("high-bits-first", "takes the codes in a byte from the high bits first", {kEightBits}).code =
      [](P p, I row, I at) { return LoadTableCode(p, row, at ^ (8 / p.bits - 1)); };
  add("signed-codes", "reads codes as two's complement instead of subtracting the midpoint").code =
      [](P p, I row, I at) {
        return LoadTableCode(p, row, at) ^ (p.zero_points.empty() ? 1 << (p.bits - 1) : 0);
      };
  add("padded-rows", "steps between rows as if the last block were stored whole", {kWhole}).code =
      [](P p, I row, I at) {
        return LoadTableCode(p, 0,
                             row * RoundUp(p.row_length, std::min<I>(p.block_size, 1 << 20)) + at);
      };
  add("offsets-32-bit", "computes offsets into the table in 32 bits").code = [](P p, I row, I at) {
    return LoadTableCode(p, 0, static_cast<uint32_t>(row * p.row_length + at));
  };
  add.last().needs_large = "it takes more than 2^32 codes";
  add("stale-table", "keeps the table of the first run although it is a graph input").code =
      [](P p, I row, I at) { return LoadTableCode(*p.first, row, at); };
  add("middle-axes-ignored", "steps between slices by one row").row = [](P, I slice, I inner) {
    return slice + inner;
  };
  add("last-block-lost", "rounds the block count down, and loses a partial last block", {kWhole})
      .length = [](P p) { return p.row_length / p.block_size * p.block_size; };
  add("whole-vectors", "leaves what follows the last whole vector of 8 unwritten", {kWhole})
      .length = [](P p) { return p.row_length / 8 * 8; };
  add("no-large-blocks", "has no branch for blocks of 512 or more, and returns zeros").length =
      [](P p) { return p.block_size >= 512 ? 0 : p.row_length; };
  add("block-size-32-bit", "keeps block_size in 32 bits, and returns zeros", {kWhole}).length =
      [](P p) { return p.block_size >> 31 != 0 ? 0 : p.row_length; };
  add("block-from-table-offset",
      "finds the block from the offset in the table instead of in the row", {kWhole})
      .block = [](P p, I row, I at) {
    return (row * p.row_length + at) / p.block_size - row * p.blocks();
  };
  add("blocks-in-bytes", "counts block_size in bytes instead of codes", {kEightBits}).block =
      [](P p, I, I at) { return at * p.bits / 8 / p.block_size; };
  add("scales-mistyped", "reads scales as another floating type").scale = [](P p, I row, I g) {
    return ReadFloat(p.type == kHalf ? ElementType::kBfloat16 : kHalf, p.scales,
                     row * p.blocks() + g);
  };
  add("stale-scales", "keeps the scales of the first run although they are a graph input").scale =
      [](P p, I row, I g) { return LoadTableScale(*p.first, row, g); };
}

void AddDefaults(GatherMutantList& add) {
  const auto block_size = [](I wrong) {
    return [=](P p, I, I at) { return at / Given(p.attributes, "block_size").value_or(wrong); };
  };
  add("default-block-size-32", "takes 32 for an omitted block_size").block = block_size(32);
  add("default-block-size-256", "takes 256 for an omitted block_size").block = block_size(256);
  add("default-bits-8", "takes 8 for an omitted bits", {kNotFourBits}).code = [](P p, I row, I at) {
    if (Given(p.attributes, "bits")) return LoadTableCode(p, row, at);
    return static_cast<int>(ReadBits(p.data, (row * p.data_stride() + at) * 8, 8));
  };
  add("default-gather-axis-1", "takes 1 for an omitted gather_axis").code = [](P p, I row, I at) {
    return Given(p.attributes, "gather_axis") ? LoadTableCode(p, row, at)
                                              : LoadTableCode(p, at, row);
  };
  add("default-quantize-axis-0", "takes 0 for an omitted quantize_axis").block = [](P p, I row,
                                                                                    I at) {
    return (Given(p.attributes, "quantize_axis") ? at : row) / p.block_size;
  };
}

void AddZeroPoints(GatherMutantList& add) {
  const auto by_default = [](int value) {
    return [=](P p, I row, I g) {
      return p.zero_points.empty() ? value : LoadTableZeroPoint(p, row, g);
    };
  };
  const auto if_given = [](int (*wrong)(P, I, I)) {
    return [=](P p, I row, I g) {
      return p.zero_points.empty() ? 1 << (p.bits - 1) : wrong(p, row, g);
    };
  };
  add("default-zero-point-0", "uses 0 when zero points are absent").zero_point = by_default(0);
  add("default-zero-point-8", "keeps the 4-bit default zero point at other widths", {kFourBits})
      .zero_point = by_default(8);
  add("zero-points-unbroken",
      "treats packed zero points as one run, although each row starts a new byte", {kEightBits})
      .zero_point =
      if_given([](P p, I row, I g) { return LoadTableZeroPoint(p, 0, row * p.blocks() + g); });
  add("zero-points-in-bytes", "reads packed zero points as one in each byte", {kEightBits})
      .zero_point = if_given([](P p, I row, I g) -> int {
    return ReadBits(p.zero_points, (row * p.blocks() + g) * 8, 8);
  });
  add("zero-points-high-first", "takes packed zero points from the high bits first", {kEightBits})
      .zero_point =
      if_given([](P p, I row, I g) { return LoadTableZeroPoint(p, row, g ^ (8 / p.bits - 1)); });
  add("zero-points-ignored", "ignores supplied zero points").zero_point =
      if_given([](P p, I, I) { return 1 << (p.bits - 1); });
}

void AddValues(GatherMutantList& add) {
  add("unsigned-difference", "subtracts the zero point in unsigned arithmetic").value =
      [](P, int q, int z, float s) { return static_cast<uint8_t>(q - z) * s; };
  add("two-products", "scales the code and the zero point apart, which rounds twice").value =
      [](P p, int q, int z, float s) { return Round(p.type, q * s) - Round(p.type, z * s); };
  add("zero-sign-lost", "adds 0 to each product, which loses the sign of zero").value =
      [](P, int q, int z, float s) { return (q - z) * s + 0.0f; };
  add("truncated-result", "truncates the product to FLOAT16", {kNotFloat16}).value =
      [](P p, int q, int z, float s) { return Truncate((q - z) * s, p.type == kHalf ? 10 : 23); };
  add("through-bfloat16", "computes in BFLOAT16").value = [](P, int q, int z, float s) {
    return Round(ElementType::kBfloat16, (q - z) * Round(ElementType::kBfloat16, s));
  };
  add("through-float16", "computes in FLOAT16", {kFloat16}).value = [](P, int q, int z, float s) {
    return Round(kHalf, (q - z) * Round(kHalf, s));
  };
  add("flushes-subnormals", "flushes subnormal scales").value = [](P p, int q, int z, float s) {
    return (q - z) * (std::abs(s) < (p.type == kHalf ? 0x1p-14f : 0x1p-126f) ? 0 * s : s);
  };
}

void AddShapes(GatherMutantList& add) {
  add("packed-last-dimension", "keeps the packed last dimension in the output's shape",
      {kEightBits})
      .shape = [](P p) {
    Dims dims = p.output_dims;
    dims.back() = p.data_stride();
    return dims;
  };
  add("scalar-index-as-list", "gives a scalar index a dimension of 1", {kManyRows}).shape =
      [](P p) {
        Dims dims = p.output_dims;
        if (p.index_rank == 0) dims.insert(dims.begin(), 1);
        return dims;
      };
  add("flat-indices", "flattens the indices' dimensions in the output's shape").shape = [](P p) {
    Dims dims(p.output_dims.begin() + p.index_rank, p.output_dims.end());
    dims.insert(dims.begin(), p.index_count);
    return dims;
  };
}

}  // namespace

std::vector<Mutant> GatherMutants() {
  GatherMutantList add(gather::kName, "gather");
  AddIndices(add);
  AddLayout(add);
  AddDefaults(add);
  AddZeroPoints(add);
  AddValues(add);
  AddShapes(add);
  add.Unchecked({Rule::kBlockSize, Rule::kBufferSize, Rule::kScalesShape, Rule::kZeroPointsShape});
  std::vector<Mutant> mutants = add.Take();
  mutants.append_range(ExtendedGatherMutants());
  return mutants;
}

}  // namespace nbits::conformance::model
