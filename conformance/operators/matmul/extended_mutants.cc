// Mutants of MatMulNBits that get a rule of the onnxruntime dialect wrong.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "conformance/generate/storage.h"
#include "conformance/operators/matmul/mutants.h"

namespace nbits::conformance::model {
namespace {

using enum ElementType;
using P = const MatMul&;
using I = int64_t;

void AddGroups(MatMulMutantList& add) {
  const auto with_g_idx = [](I (*wrong)(P, I)) {
    return [=](P p, I k) { return p.grouped ? wrong(p, k) : LoadGroup(p, k); };
  };
  add("g_idx-ignored", "ignores g_idx").block =
      with_g_idx([](P p, I k) { return k / p.block_size; });
  add("g_idx-once-per-block", "gives a whole block the group of its first k").block =
      with_g_idx([](P p, I k) { return LoadGroup(p, k / p.block_size * p.block_size); });
  add("g_idx-once-per-byte", "gives all codes of a byte the group of the first").block =
      with_g_idx([](P p, I k) { return LoadGroup(p, k - k % (8 / p.bits)); });
  add("g_idx-mistyped", "reads g_idx as INT64").block =
      with_g_idx([](P p, I k) { return LoadGroup(p, 2 * k % p.K); });
  add("g_idx-8-bit", "keeps the entries of g_idx in 8 bits").block =
      with_g_idx([](P p, I k) { return LoadGroup(p, k) % 256; });
  add("g_idx-stale", "keeps the first run's g_idx although it is a graph input").block =
      with_g_idx([](P p, I k) { return LoadGroup(p.fed[matmul::kGIdx] ? *p.first : p, k); });
  add("g_idx-shared-by-B", "shares g_idx between nodes that have only B in common").block =
      with_g_idx([](P p, I k) { return LoadGroup(p.fed[matmul::kGIdx] ? p : *p.first, k); });

  MatMulStages& sorted =
      add("g_idx-equal-groups", "sorts by g_idx, and takes each group to have block_size members");
  sorted.regroup_scales = sorted.regroup_zero_points = [](P p, std::span<I> groups) {
    std::vector<I> order(groups.size());
    std::ranges::iota(order, 0);
    std::ranges::stable_sort(order, {}, [&](I k) { return groups[k]; });
    for (I place = 0; const I k : order) groups[k] = place++ / p.block_size;
  };
  add("g_idx-for-scales-only", "applies g_idx to the scales and not to the zero points")
      .regroup_zero_points = [](P p, std::span<I> groups) {
    for (I k = 0; k < std::ssize(groups); ++k) groups[k] = k / p.block_size;
  };
  add("g_idx-drops-zero-points", "ignores packed zero points when there is a g_idx").zero_point =
      [](P p, I n, I g) {
        const bool dropped = p.grouped && p.zero_points == ZeroPoints::kPacked;
        return dropped ? static_cast<float>(1 << (p.bits - 1)) : LoadZeroPoint(p, n, g);
      };
  add("g_idx-drops-bias", "ignores the bias when there is a g_idx").bias = [](P p, I n) {
    return p.grouped ? 0 : LoadBias(p, n);
  };
  add("g_idx-sets-depth", "sums as many terms as a padded g_idx has entries").depth = [](P p) {
    return p.grouped ? std::ssize(p.g_idx) / 4 : p.K;
  };
}

void AddLevels(MatMulMutantList& add) {
  const auto at_level = [](int level, float (*change)(float)) {
    return [=](P p, std::span<float> a) {
      if (p.accuracy_level == level) std::ranges::transform(a, a.begin(), change);
    };
  };
  add("level-1-in-float16", "narrows activations to FLOAT16 at level 1").move =
      at_level(1, [](float x) { return Round(kFloat16, x); });
  add("level-2-in-bfloat16", "narrows activations to BFLOAT16 at level 2").move =
      at_level(2, [](float x) { return Round(kBfloat16, x); });
  add("level-3-in-float16", "narrows activations to FLOAT16 at level 3").move =
      at_level(3, [](float x) { return Round(kFloat16, x); });
  add("level-3-truncates", "truncates activations to BFLOAT16 at level 3").move =
      at_level(3, [](float x) { return Truncate(x, 7); });
  add("quantizes-at-levels-1-to-3", "quantizes activations to 8 bits at any level but 0").move =
      [](P p, std::span<float> a) {
        if (p.accuracy_level != 0 && !p.level4()) QuantizeGroups(a, p.block_size);
      };
  add("level-3-sums-in-bfloat16", "keeps its sums in BFLOAT16 at level 3").dot =
      [](P p, Row a, const Column& c) {
        const ElementType type = p.accuracy_level == 3 ? kBfloat16 : kFloat;
        float sum = 0;
        for (I k = 0; k < p.K; ++k) sum = Round(type, sum + a[k] * c.weights[k]);
        return sum;
      };
}

void AddOthers(MatMulMutantList& add) {
  add("zero-points-in-type-of-A", "reads floating zero points as if they had the type of A")
      .zero_point = [](P p, I n, I g) {
    if (p.mixed_zero_point_type == kUnknown) return LoadZeroPoint(p, n, g);
    return ReadFloat(p.type, p.zero_point_bytes, n * p.blocks() + g);
  };
  add("K-0-drops-bias", "returns zeros when K is 0, without the bias").bias = [](P p, I n) {
    return p.K == 0 ? 0 : LoadBias(p, n);
  };
  add("K-0-reads-a-block", "runs its loop over the blocks once when K is 0").depth = [](P p) {
    return p.K == 0 ? p.block_size : p.K;
  };
  add("N-0-loses-rows", "returns a flat empty tensor when N is 0").shape = [](P p) {
    return p.N == 0 ? Dims{0} : p.output_dims;
  };
}

}  // namespace

std::vector<Mutant> ExtendedMatMulMutants() {
  MatMulMutantList add(matmul::kName, "matmul");
  AddGroups(add);
  AddLevels(add);
  AddOthers(add);
  return add.TakeExtended();
}

}  // namespace nbits::conformance::model
