// What each form of the onnxruntime dialect costs through the C interface, on one thread.
//
//   tools/bazel run //bindings:dialect_benchmark

#include <benchmark/benchmark.h>

#include <deque>
#include <utility>
#include <vector>

#include "base/random.h"
#include "bindings/nbits.h"
#include "schema/tensor.h"

namespace nbits::bindings {
namespace {

using enum ElementType;

// Owns a context and the operands of one node.
class Bench {
 public:
  explicit Bench(benchmark::State& state) : state_(state) {
    const nbits_options options = {.threads = 1};
    nbits_context_create(&options, &context_);
  }
  Bench(const Bench&) = delete;
  ~Bench() { nbits_context_destroy(context_); }

  // Returns a tensor whose element i is value(i).
  template <class T, class Value>
  const nbits_tensor* Make(ElementType type, const Dims& dims, const Value& value) {
    std::vector<T> elements(*ByteCount("", type, dims) / sizeof(T));
    for (size_t i = 0; i < elements.size(); ++i) elements[i] = value(i);
    const Tensor& t = tensors_.emplace_back(Tensor::Of(type, dims, std::move(elements)));
    return &views_.emplace_back(nbits_tensor{std::to_underlying(type),
                                             static_cast<int>(dims.size()), t.dims.data(),
                                             t.bytes.data(), t.bytes.size()});
  }
  const nbits_tensor* Codes(ElementType type, const Dims& dims) {
    return Make<uint8_t>(type, dims, [&](size_t) { return random.Between(0, 119); });
  }
  const nbits_tensor* Floats(const Dims& dims) {
    return Make<float>(kFloat, dims, [&](size_t) { return random.SignedSignificand(); });
  }

  // Times the node, on weights that are prepared first if `prepared` is set.
  void Time(const nbits_node& node, bool prepared) {
    nbits_shape shape = {};
    nbits_weights* weights = nullptr;
    bool ok = nbits_check(&node, &shape) == NBITS_OK &&
              (!prepared || nbits_prepare(context_, &node, &weights) == NBITS_OK);
    std::vector<uint8_t> y(shape.bytes);
    for ([[maybe_unused]] auto iteration : state_) {
      ok = ok && NBITS_OK == (prepared ? nbits_run_prepared(context_, weights, node.inputs[0],
                                                            nullptr, y.data(), y.size())
                                       : nbits_run(context_, &node, y.data(), y.size()));
    }
    nbits_weights_destroy(weights);
    if (!ok) state_.SkipWithError(nbits_error());
  }

  Random random{1};

 private:
  benchmark::State& state_;
  nbits_context* context_ = nullptr;
  std::deque<Tensor> tensors_;
  std::deque<nbits_tensor> views_;
};

constexpr int64_t kSide = 2048;  // The table and the weights are squares of this side.
constexpr int64_t kBlock = 32;

// Selects 128 slices.
void Gather(benchmark::State& state, ElementType type, int gather_axis, int quantize_axis) {
  Bench bench(state);
  Dims scale_dims = {kSide, kSide};
  scale_dims[quantize_axis] /= kBlock;
  const nbits_tensor* inputs[] = {
      bench.Codes(type, {kSide, type == kUint8 ? kSide / 2 : kSide}),
      bench.Make<int64_t>(kInt64, {128},
                          [&](size_t) { return bench.random.Between(0, kSide - 1); }),
      bench.Floats(scale_dims)};
  const nbits_attribute attributes[] = {
      {"block_size", kBlock}, {"gather_axis", gather_axis}, {"quantize_axis", quantize_axis}};
  bench.Time({"GatherBlockQuantized", attributes, 3, inputs, 3}, /*prepared=*/false);
}
BENCHMARK_CAPTURE(Gather, uint8, kUint8, 0, 1);
BENCHMARK_CAPTURE(Gather, int4, kInt4, 0, 1);
BENCHMARK_CAPTURE(Gather, fp8, kFloat8E4M3Fn, 0, 1);
BENCHMARK_CAPTURE(Gather, fp4, kFloat4E2M1, 0, 1);
BENCHMARK_CAPTURE(Gather, int4_blocks_along_axis_0, kInt4, 0, 0);
BENCHMARK_CAPTURE(Gather, int4_gathered_along_axis_1, kInt4, 1, 1);

enum class Groups { kNone, kEqual, kUnequal };

void MatMul(benchmark::State& state, Groups groups) {
  Bench bench(state);
  constexpr int64_t kBlocks = kSide / kBlock;
  const auto group = [&](size_t k) -> int64_t {
    // Multiplying by an odd number permutes the k.
    return groups == Groups::kEqual ? k * 1237 % kSide / kBlock
                                    : bench.random.Between(0, kBlocks - 1);
  };
  const nbits_tensor* inputs[] = {
      bench.Floats({state.range(0), kSide}), bench.Codes(kUint8, {kSide, kBlocks, kBlock / 2}),
      bench.Floats({kSide, kBlocks}), nullptr,
      groups == Groups::kNone ? nullptr : bench.Make<int32_t>(kInt32, {kSide}, group)};
  const nbits_attribute attributes[] = {{"K", kSide}, {"N", kSide}, {"block_size", kBlock}};
  bench.Time({"MatMulNBits", attributes, 3, inputs, 5}, /*prepared=*/state.range(1) != 0);
}
void Calls(benchmark::Benchmark* b) {
  b->ArgNames({"M", "prepared"})->Args({1, 1})->Args({128, 1})->Args({1, 0});
}
BENCHMARK_CAPTURE(MatMul, plain, Groups::kNone)->Apply(Calls);
BENCHMARK_CAPTURE(MatMul, equal_groups, Groups::kEqual)->Apply(Calls);
BENCHMARK_CAPTURE(MatMul, unequal_groups, Groups::kUnequal)->Apply(Calls);

void FromDequantizeLinear(benchmark::State& state) {
  Bench bench(state);
  const nbits_tensor* inputs[] = {bench.Codes(kInt4, {kSide, kSide}),
                                  bench.Floats({kSide / kBlock, kSide})};
  const nbits_attribute attributes[] = {{"axis", 0}, {"block_size", kBlock}};
  const nbits_node dequantize = {"DequantizeLinear", attributes, 2, inputs, 2};
  bool ok = true;
  for ([[maybe_unused]] auto iteration : state) {
    nbits_node* matmul = nullptr;
    ok &= nbits_from_dequantize_linear(&dequantize, &matmul) == NBITS_OK;
    nbits_node_destroy(matmul);
  }
  if (!ok) state.SkipWithError(nbits_error());
}
BENCHMARK(FromDequantizeLinear);

}  // namespace
}  // namespace nbits::bindings

BENCHMARK_MAIN();  // NOLINT(bugprone-exception-escape)
