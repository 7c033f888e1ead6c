// Mutants of MatMulNBits that read from or write to the wrong place.

#include <algorithm>
#include <span>

#include "conformance/generate/storage.h"
#include "conformance/operators/matmul/mutants.h"

namespace nbits::conformance::model {
namespace {

using namespace exempt;  // NOLINT(google-build-using-namespace)
using P = const MatMul&;
using I = int64_t;

bool Packed(P p) { return p.zero_points == ZeroPoints::kPacked; }

ElementType OtherType(ElementType type) {
  return type == ElementType::kFloat16 ? ElementType::kBfloat16 : ElementType::kFloat16;
}

void AddCodes(MatMulMutantList& add) {
  add("high-bits-first", "takes the codes in a byte from the high bits first", {kEightBits}).code =
      [](P p, I n, I k) { return LoadCode(p, n, k ^ (8 / p.bits - 1)); };
  add("signed-codes", "reads codes as two's complement instead of subtracting the midpoint").code =
      [](P p, I n, I k) {
        return LoadCode(p, n, k) ^ (p.zero_points == ZeroPoints::kAbsent ? 1 << (p.bits - 1) : 0);
      };
  add("sign-extended-codes", "sign-extends 8-bit codes before it subtracts the zero point",
      {kBelowEightBits})
      .code = [](P p, I n, I k) { return static_cast<int8_t>(LoadCode(p, n, k)); };
  add("unpadded-columns", "steps between columns of B as if the last block were not stored whole",
      {kWhole})
      .code = [](P p, I n, I k) {
    return ReadBits(p.codes, n * RoundUp(p.K * p.bits, 8) + k * p.bits, p.bits);
  };
  add("split-halves", "takes the low and the high bits of bytes for the halves of 16 codes",
      {kEightBits})
      .code = [](P p, I n, I k) {
    return LoadCode(p, n, p.bits == 8 ? k : k / 16 * 16 + k % 8 * 2 + k % 16 / 8);
  };
  add("lanes-crossed",
      "swaps the middle quarters of every 64 codes, as an unpack within vector halves does")
      .code = [](P p, I n, I k) {
    return LoadCode(p, n, k / 16 % 4 == 1 ? k + 16 : k / 16 % 4 == 2 ? k - 16 : k);
  };
  add("straddling-codes", "loses the bits of a code that lie in the next byte",
      {{[](const FastPath& p) { return p.bits != 3; }, "only INT3 codes cross bytes"}})
      .code = [](P p, I n, I k) { return LoadCode(p, n, k) & 0xff >> k * p.bits % 8; };
  add("last-column-repeated",
      "fills the last, odd column of a pair with the codes of the one before")
      .code = [](P p, I n, I k) {
    return LoadCode(p, n == p.N - 1 && n % 2 == 0 && n > 0 ? n - 1 : n, k);
  };
  add("offsets-16-bit", "computes offsets into B in 16 bits").code = [](P p, I n, I k) {
    return LoadCode(p, 0, (n * p.blocks() * p.block_size + k) % (1 << 15));
  };
  add("offsets-32-bit", "computes offsets into B in 32 bits").code = [](P p, I n, I k) {
    return LoadCode(p, 0, static_cast<uint32_t>(n * p.blocks() * p.block_size + k));
  };
  add.last().needs_large = "it takes more than 2^32 weights";
  add("default-bits-8", "takes 8 for an omitted bits", {kNotFourBits}).code = [](P p, I n, I k) {
    if (Given(p.attributes, "bits")) return LoadCode(p, n, k);
    return static_cast<int>(ReadBits(p.codes, (n * p.code_stride() + k) * 8, 8));
  };
  add("stale-codes", "keeps the B of the first run although it is a graph input", {kInt3}).code =
      [](P p, I n, I k) { return LoadCode(*p.first, n, k); };
}

void AddBlocks(MatMulMutantList& add) {
  add("last-block-lost", "rounds the block count down, and loses a partial last block", {kWhole})
      .depth = [](P p) { return p.K / p.block_size * p.block_size; };
  add("through-padding", "multiplies through the padding of the last block", {kWhole}).depth =
      [](P p) { return p.blocks() * p.block_size; };
  add("through-vector-end", "multiplies on to the end of a vector of 8", {kWhole}).depth = [](P p) {
    return RoundUp(p.K, 8);
  };
  add("odd-term-lost", "takes terms in pairs, and loses an odd last one", {kWhole}).depth =
      [](P p) { return p.K / 2 * 2; };
  add("fourth-block-lost", "unrolls over four blocks, and loses the last of three that remain")
      .depth = [](P p) { return p.blocks() % 4 == 3 ? (p.blocks() - 1) * p.block_size : p.K; };
  add("no-large-blocks", "has no branch for blocks of 512 or more, and returns zeros", {kInt3})
      .depth = [](P p) { return p.block_size >= 512 ? 0 : p.K; };
  add("no-huge-blocks", "keeps block_size in 16 bits, and returns zeros").depth = [](P p) {
    return p.block_size >= 1 << 16 ? 0 : p.K;
  };
  add.last().needs_large = "it takes blocks of 2^16 or more";
  add("first-slab-only", "stops after a first slab of 1024 along K").depth = [](P p) {
    return std::min<I>(p.K, 1024);
  };
  add("slab-restarts-blocks", "counts blocks from 0 again in each slab of 256 along K").block =
      [](P p, I k) { return k % 256 / p.block_size; };
  add("blocks-of-32", "uses one scale for 32 codes although the blocks are of 16", {kInt3}).block =
      [](P p, I k) { return k / 32 * 32 / p.block_size; };
  add("block-starts-late", "gives the first code of a block the scale of the one before").block =
      [](P p, I k) { return std::max<I>(k - 1, 0) / p.block_size; };
  add("tail-keeps-scale", "gives a partial last block the scale of the one before", {kWhole})
      .block = [](P p, I k) {
    return std::min(k, std::max<I>(p.K - p.block_size, 0)) / p.block_size;
  };
}

void AddScales(MatMulMutantList& add) {
  add("scales-transposed", "indexes scales by block first and column second").scale =
      [](P p, I n, I g) { return LoadScale(p, 0, g * p.N + n); };
  add("scales-rounded-down", "steps between columns of scales by the whole blocks only", {kWhole})
      .scale = [](P p, I n, I g) { return LoadScale(p, 0, n * (p.K / p.block_size) + g); };
  add("scales-of-first-tile", "uses the scales of the first 16 columns for every tile").scale =
      [](P p, I n, I g) { return LoadScale(p, n % 16, g); };
  add("scales-mistyped", "reads scales as another floating type").scale = [](P p, I n, I g) {
    return ReadFloat(OtherType(p.type), p.scales, n * p.blocks() + g);
  };
  add("stale-scales", "reuses prepared weights after the scales have changed", {kInt3}).scale =
      [](P p, I n, I g) { return LoadScale(*p.first, n, g); };
  add("shared-by-B", "shares prepared weights between nodes that have only B in common", {kInt3})
      .scale = [](P p, I n, I g) { return LoadScale(p.fed[matmul::kScales] ? p : *p.first, n, g); };
  add("prepared-without-scales",
      "prepares a constant B without the scales that come as a graph input", {kInt3})
      .scale = [](P p, I n, I g) {
    return p.fed[matmul::kScales] && !p.fed[matmul::kB] ? 0 : LoadScale(p, n, g);
  };
}

void AddZeroPoints(MatMulMutantList& add) {
  const auto unless = [](auto spoils, auto wrong) {
    return
        [=](P p, I n, I g) -> float { return spoils(p) ? wrong(p, n, g) : LoadZeroPoint(p, n, g); };
  };
  const auto absent = [](P p) { return p.zero_points == ZeroPoints::kAbsent; };
  const auto floating = [](P p) { return p.zero_points == ZeroPoints::kFloating; };
  const auto midpoint = [](P p, I, I) { return 1 << (p.bits - 1); };

  add("default-zero-point-0", "uses 0 when zero points are absent").zero_point =
      unless(absent, [](P, I, I) { return 0; });
  add("default-zero-point-8", "keeps the 4-bit default zero point at other widths", {kFourBits})
      .zero_point = unless(absent, [](P, I, I) { return 8; });
  add("default-zero-point-low", "uses 2^(bits-1) - 1 when zero points are absent").zero_point =
      unless(absent, [](P p, I, I) { return (1 << (p.bits - 1)) - 1; });
  add("zero-points-unbroken",
      "treats packed zero points as one run, although each column starts a new byte",
      {kEightBits, kInt3})
      .zero_point =
      unless(Packed, [](P p, I n, I g) { return LoadZeroPoint(p, 0, n * p.blocks() + g); });
  add("zero-points-in-bytes", "reads packed zero points as one in each byte", {kEightBits, kInt3})
      .zero_point = unless(Packed, [](P p, I n, I g) {
    return ReadBits(p.zero_point_bytes, (n * p.blocks() + g) * 8, 8);
  });
  add("zero-points-as-floats", "reads packed zero points as floating values").zero_point = unless(
      Packed,
      [](P p, I n, I g) { return ReadFloat(p.type, p.zero_point_bytes, n * p.blocks() + g); });
  add("zero-points-high-first", "takes packed zero points from the high bits first",
      {kEightBits, kInt3})
      .zero_point = unless(
      Packed, [](P p, I n, I g) { return LoadZeroPoint(p, n, g ^ (8 / p.zero_point_bits() - 1)); });
  add("zero-points-in-nibbles", "reads packed zero points as 4-bit at every width", {kFourBits})
      .zero_point = unless(Packed, [](P p, I n, I g) {
    return ReadBits(p.zero_point_bytes, n * RoundUp(p.blocks() * 4, 8) + g * 4, 4);
  });
  add("zero-points-signed", "sign-extends 8-bit zero points", {kBelowEightBits}).zero_point =
      unless(Packed, [](P p, I n, I g) {
        return static_cast<int8_t>(static_cast<int>(LoadZeroPoint(p, n, g)));
      });
  add("zero-point-of-first-block", "uses the first zero point of a column for all of its blocks")
      .zero_point = [](P p, I n, I) { return LoadZeroPoint(p, n, 0); };
  add("decode-ignores-zero-points", "ignores supplied zero points on its single-row integer path",
      {kManyRows, kLevel0})
      .zero_point = unless([](P p) { return p.M == 1 && p.level4(); }, midpoint);
  add("floating-zero-points-ignored", "ignores floating zero points", {kInt3}).zero_point =
      unless(floating, midpoint);
  add("prepared-without-zero-points",
      "prepares a constant B without the zero points that come as a graph input", {kInt3})
      .zero_point =
      unless([](P p) { return p.fed[matmul::kZeroPoints] && !p.fed[matmul::kB]; }, midpoint);
  add("stale-zero-points", "reuses prepared weights after the zero points have changed", {kInt3})
      .zero_point = [](P p, I n, I g) { return LoadZeroPoint(*p.first, n, g); };
}

void AddActivations(MatMulMutantList& add) {
  add("column-major-A", "reads A as column-major", {kOneRow}).activation = [](P p, I m, I k) {
    return LoadActivation(p, 0, k * p.M + m);
  };
  add("first-batch-only", "uses the first matrix of A for the whole batch", {kOneRow}).activation =
      [](P p, I m, I k) {
        return LoadActivation(p, p.output_dims.size() > 2 ? m % p.output_dims.end()[-2] : m, k);
      };
  add("padded-rows", "steps between rows of A by K in whole blocks", {kOneRow, kWhole}).activation =
      [](P p, I m, I k) { return LoadActivation(p, 0, m * RoundUp(p.K, p.block_size) + k); };
  add("rows-of-first-slab", "reads the first 128 rows of A for every slab", {kOneRow}).activation =
      [](P p, I m, I k) { return LoadActivation(p, m % 128, k); };
  add("A-mistyped", "reads activations as another floating type").activation = [](P p, I m, I k) {
    return ReadFloat(OtherType(p.type), p.a, m * p.K + k);
  };
  add("stale-A", "keeps the activations that it converted in the first run").activation =
      [](P p, I m, I k) { return LoadActivation(*p.first, m, k); };
  add("tail-times-zero", "reads past the end of a row and multiplies by zero, which spreads NaN",
      {kWhole, kOneRow})
      .activation = [](P p, I m, I k) {
    const bool overreads = k == p.K - 1 && p.ragged();
    return LoadActivation(p, m, k) + (overreads ? 0 * LoadActivation(p, m, p.K) : 0);
  };
  add.last().makes_nan = true;
}

void AddBias(MatMulMutantList& add) {
  add("no-bias", "leaves out the bias").bias = [](P, I) { return 0.0f; };
  add("bias-by-counting", "counts its inputs, and finds the bias only if there are zero points")
      .bias = [](P p, I n) { return p.zero_points == ZeroPoints::kAbsent ? 0 : LoadBias(p, n); };
  add("bias-or-zero-points", "leaves out the bias when there are zero points").bias = [](P p, I n) {
    return p.zero_points == ZeroPoints::kAbsent ? LoadBias(p, n) : 0;
  };
  add("bias-of-first-tile", "uses the bias of the first 16 columns for every tile").bias =
      [](P p, I n) { return LoadBias(p, n % 16); };
  add("no-bias-in-tail", "leaves out the bias after the last whole vector of 8").bias =
      [](P p, I n) { return n >= p.N / 8 * 8 ? 0 : LoadBias(p, n); };
  add("bias-in-each-slab", "adds the bias again for each slab of 256 along K").bias = [](P p, I n) {
    return LoadBias(p, n) * CeilDiv(p.K, 256);
  };
  add("stale-bias", "keeps the bias of the first run although it is a graph input").bias =
      [](P p, I n) { return LoadBias(*p.first, n); };
}

void AddStores(MatMulMutantList& add) {
  const auto skipping = [](auto skips) {
    return [=](P p, I m, I n) { return skips(p, m, n) ? -1 : m * p.N + n; };
  };
  for (const I tile : {4, 16, 64}) {
    add(Format("whole-{}-columns", tile), "leaves the columns after its last whole tile unwritten")
        .place = skipping([=](P p, I, I n) { return p.N > tile && n >= p.N / tile * tile; });
    add(Format("whole-{}-rows", tile), "leaves the rows after its last whole tile unwritten",
        {kOneRow})
        .place = skipping([=](P p, I m, I) { return p.M > tile && m >= p.M / tile * tile; });
  }
  add("store-overruns", "stores a whole tile at the edge, over the start of the next row",
      {kOneRow})
      .place = [](P p, I m, I n) {
    return m * p.N + n + (n == p.N - 1 && p.N % 8 != 0 && m + 1 < p.M);
  };
  add("thread-remainder-lost",
      "divides 128 or more columns among two threads, and loses an odd one")
      .place = skipping([](P p, I, I n) { return p.N >= 128 && n >= p.N / 2 * 2; });
  add("rows-of-first-run", "computes only as many rows as the first run had", {kOneRow}).place =
      skipping([](P p, I m, I) { return m >= p.first->M; });
  add("column-major-Y", "writes Y as column-major", {kOneRow}).place = [](P p, I m, I n) {
    return n * p.M + m;
  };
  add("accumulates-into-Y", "adds to what the output held before").finish =
      [](P, float product, float bias, float old) { return product + bias + old; };
  add("output-always-matrix", "gives Y rank 2 whatever the rank of A").shape = [](P p) {
    return Dims{p.M, p.N};
  };
}

}  // namespace

void AddMatMulLayoutMutants(MatMulMutantList& add) {
  AddCodes(add);
  AddBlocks(add);
  AddScales(add);
  AddZeroPoints(add);
  AddActivations(add);
  AddBias(add);
  AddStores(add);
}

}  // namespace nbits::conformance::model
