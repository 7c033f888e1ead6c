// The MatMulNBits cases of the suite `layers`: the shapes of real models, and ragged neighbours.
//
// Runtimes choose a kernel by M, K, N or a product of them, and only the large one may be wrong. So
// each range of sizes climbs a ladder of rows, and has shapes that leave a remainder under every
// usual tile size, panel size and number of threads.

#include <utility>
#include <vector>

#include "conformance/generate/sizes.h"
#include "conformance/operators/matmul/recipe.h"
#include "conformance/operators/matmul/suites.h"

namespace nbits::conformance {
namespace {

using enum ElementType;

struct Layer {
  int64_t K;
  int64_t N;
  std::vector<int64_t> rows;
};

// A million weights to a few million: encoders, and the smallest language models.
std::vector<Layer> SmallLayers() {
  return {
      {1024, 1024, {1, 2, 8, 35, 128, 512}},
      {768, 3072, {1, 3, 16, 64, 197, 577}},
      {3072, 768, {1, 4, 13, 32, 256, 523}},
      {896, 4864, {1, 5, 24, 77}},
      {2048, 2048, {1, 6, 17, 131}},
      {4096, 1024, {1, 7, 48, 263}},
      {1184, 1031, {1, 2, 11, 23, 59, 167, 1031}},
      {1061, 2207, {1, 3, 19, 47, 383}},
      {4448, 521, {1, 5, 29, 107, 599}},
      {8288, 263, {1, 2, 7, 35, 71, 521}},
      {16'509, 131, {1, 3, 13, 41, 149, 527}},
  };
}

// Ten to twenty million: attention in models of 7 and 8 billion weights.
std::vector<Layer> MediumLayers() {
  return {
      {4096, 4096, {1, 4, 16, 32, 128}},
      {2048, 8192, {1, 8, 64}},
      {4192, 4139, {1, 2, 7, 23, 83, 281}},
      {1184, 16'427, {1, 5, 19, 139}},
  };
}

// Forty to seventy million: their feed-forward layers.
std::vector<Layer> LargeLayers() {
  return {
      {4096, 11'008, {1, 8}}, {4096, 14'336, {1, 32}},    {14'336, 4096, {1, 4}},
      {18'944, 3584, {1}},    {4192, 14'447, {1, 2, 11}}, {14'624, 4139, {1, 5, 59, 263}},
  };
}

// These are the heads that map to a vocabulary.
std::vector<Layer> Heads() {
  return {
      {768, 30'522, {1, 17, 131}}, {768, 50'257, {1, 7, 47}}, {896, 151'936, {1, 4}},
      {2048, 128'256, {1}},        {1184, 65'579, {1, 3}},
  };
}

// In a thin giant, M or N is beyond 2^15 or 2^16 and the rest is small.
std::vector<Layer> ThinGiants() {
  return {
      {64, 32'808, {1, 16, 67}}, {160, 65'579, {1, 5, 35}}, {32, 66'071, {527}},
      {64, 16, {32'801}},        {160, 37, {65'579}},       {32, 128, {66'048}},
  };
}

// The settings that are not crossed take their values in turn. The lists have coprime lengths, so
// all of their combinations come up.
constexpr int64_t kBlockSizes[] = {32, 128, 32, 64, 32, 16, 128, 32, 256, 64, 32};
constexpr ZeroPoints kZeroPoints[] = {ZeroPoints::kAbsent, ZeroPoints::kPacked, ZeroPoints::kAbsent,
                                      ZeroPoints::kPacked, ZeroPoints::kFloating};
constexpr bool kBiases[] = {true, false, true};

// Adds every `every`-th pair of a shape and a number of rows, at both levels.
void AddLayers(Plan& plan, const std::string& group, const std::vector<Layer>& layers,
               ElementType type, int bits, uint64_t every) {
  uint64_t turn = Random(Format("{} {} {}", group, Name(type), bits)).Bits() % 1000;
  uint64_t position = turn;
  for (const auto& [K, N, ladder] : layers) {
    for (const int64_t M : ladder) {
      if (++position % every != 0) continue;
      for (const int level : {0, 4}) {
        ++turn;
        // A model gives its activations a batch dimension, and a test of a kernel does not.
        plan.Add(group,
                 MatMulRecipe{.format = {.K = K,
                                         .N = N,
                                         .bits = bits,
                                         .block_size = kBlockSizes[turn % std::size(kBlockSizes)],
                                         .accuracy_level = level,
                                         .type = type,
                                         .zero_points = kZeroPoints[turn % std::size(kZeroPoints)]},
                              .rows = turn % 7 == 0 ? Dims{1, M} : Dims{M},
                              .bias = kBiases[turn % std::size(kBiases)],
                              .values = MatMulValues::kLayer});
      }
    }
  }
}

// A corner is beyond all likely thresholds of one kind at once: the first in N and in weights, the
// second in K. So only here are the usual formats crossed in full with the levels and with a ladder
// whose steps are about four times apart. K is whole blocks, as the fastest kernels require.
void AddCorners(Plan& plan, ElementType type, int bits, uint64_t every) {
  uint64_t position = Random(Format("corners {} {}", Name(type), bits)).Bits() % 1000;
  for (const auto& [least_K, N] : {std::pair(2049, 32'771), {14'336, 1031}}) {
    for (const int64_t block_size : {32, 64, 128}) {
      for (const int64_t M : {1, 7, 31, 127, 527}) {
        if (++position % every != 0) continue;
        for (const int level : {0, 4}) {
          const bool packed = (position / every + level / 4) % 2 == 0;
          const MatMulFormat format = {
              .K = Indivisible(CeilDiv(least_K, block_size)) * block_size,
              .N = N,
              .bits = bits,
              .block_size = block_size,
              .accuracy_level = level,
              .type = type,
              .zero_points = packed ? ZeroPoints::kPacked : ZeroPoints::kAbsent};
          plan.Add(
              "layers-corners",
              MatMulRecipe{
                  .format = format, .rows = {M}, .bias = true, .values = MatMulValues::kLayer});
        }
      }
    }
  }
}

}  // namespace

void PlanMatMulLayers(Plan& plan) {
  plan.release = Release::k020;
  for (const ElementType type : {kFloat, kFloat16, kBfloat16}) {
    for (const int bits : {4, 8, 2, 3}) {
      // INT3 exists only as an encoded value, which few runtimes read.
      const uint64_t every = bits == 3 ? 7 : 1;
      AddLayers(plan, "layers-small", SmallLayers(), type, bits, every);
      AddLayers(plan, "layers-medium", MediumLayers(), type, bits, every);
      AddLayers(plan, "layers-large", LargeLayers(), type, bits, every);
      AddLayers(plan, "layers-heads", Heads(), type, bits, every);
      AddLayers(plan, "layers-thin", ThinGiants(), type, bits, every);
      // Corners are dear, so only the kernels that most models use get all of them.
      if (bits != 3) AddCorners(plan, type, bits, bits == 4 && type != kBfloat16 ? 1 : 3);
    }
  }
}

}  // namespace nbits::conformance
