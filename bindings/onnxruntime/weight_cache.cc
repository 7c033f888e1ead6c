#include "bindings/onnxruntime/weight_cache.h"

#include <algorithm>
#include <string_view>

#include "bindings/onnxruntime/ort_graph.h"

namespace nbits::onnxruntime {
namespace {

size_t Hash(Bytes bytes) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

Result<SharedWeights> WeightCache::Prepare(const std::string& name, const Node& node) {
  const Checked<MatMulWeights> weights = NBITS_TRY(CheckMatMulWeights(node));
  Entry entry = {*weights,
                 {Hash(weights->codes), Hash(weights->scales), Hash(weights->zero_point_bytes),
                  Hash(weights->g_idx)}};
  const std::scoped_lock lock(mutex_);
  for (auto [at, end] = entries_.equal_range(name); at != end; ++at) {
    const Entry& held = at->second;
    if (held.format == entry.format && held.hashes == entry.hashes) return held.weights;
  }
  // ONNX Runtime lends no threads while it loads a model.
  entry.weights = std::make_shared<const optimized::PreparedMatMul>(
      NBITS_TRY(optimized::PreparedMatMul::Create(weights, optimized::Context(nullptr, isa_))));
  return entries_.emplace(name, std::move(entry))->second.weights;
}

Tensor WeightCache::Keep(const std::string& name, const Tensor& constant) {
  const std::scoped_lock lock(mutex_);
  for (auto [at, end] = constants_.equal_range(name); at != end; ++at) {
    const Tensor& held = at->second;
    if (held.type == constant.type && held.dims == constant.dims &&
        std::ranges::equal(held.bytes, constant.bytes)) {
      return held;
    }
  }
  return constants_.emplace(name, Copy(constant))->second;
}

}  // namespace nbits::onnxruntime
