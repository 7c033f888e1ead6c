#include "conformance/quality/digests.h"

#include "base/random.h"

namespace nbits::conformance {
namespace {

uint64_t HashTensor(const Tensor& tensor, uint64_t hash) {
  return Hash(tensor.bytes, Hash(AsBytes(Name(tensor.type) + ToString(tensor.dims)), hash));
}

}  // namespace

Result<std::map<std::string, uint64_t>> Digests(const Suite& suite) {
  std::map<std::string, uint64_t> digests;
  for (const Entry& entry : suite) {
    const Case c = NBITS_TRY(entry.make());
    uint64_t& hash = digests[c.info.group];
    hash = Hash(AsBytes(c.info.id), hash);
    for (const graph::Value& value : c.model.graph.initializers) {
      hash = value.declared.encoded ? Hash(*value.declared.encoded->payload, hash)
                                    : HashTensor(NBITS_TRY(value.load()), hash);
    }
    for (const DataSet& data : c.data_sets) {
      for (const graph::NamedTensor& input : data.inputs) hash = HashTensor(input.tensor, hash);
      for (const auto& [output, tolerance] : data.expected) {
        hash = HashTensor(tolerance.value_or(Tensor{}), HashTensor(output.tensor, hash));
      }
    }
  }
  return digests;
}

}  // namespace nbits::conformance
