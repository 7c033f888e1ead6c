// The prepared weights and other constants of one session, each held once however many nodes read
// it.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_WEIGHT_CACHE_H_
#define NBITS_BINDINGS_ONNXRUNTIME_WEIGHT_CACHE_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "optimized/matmul_nbits.h"

namespace nbits::onnxruntime {

using SharedWeights = std::shared_ptr<const optimized::PreparedMatMul>;

class WeightCache {
 public:
  explicit WeightCache(optimized::Isa isa) : isa_(isa) {}

  // `node` is a MatMulNBits whose weights have values, and `name` is the name of its codes in the
  // model.
  Result<SharedWeights> Prepare(const std::string& name, const Node& node);

  // Returns a copy of the constant that has this name in the model.
  Tensor Keep(const std::string& name, const Tensor& constant);

 private:
  struct Entry {
    MatMulFormat format;
    std::vector<size_t> hashes;  // There is one for each operand's bytes.
    SharedWeights weights;
  };

  optimized::Isa isa_;
  std::mutex mutex_;
  // A name is not enough. Nodes can share codes but not scales, and each subgraph can have an
  // initializer of its own under one name.
  std::multimap<std::string, Entry> entries_;
  std::multimap<std::string, Tensor> constants_;
};

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_WEIGHT_CACHE_H_
