#include "fuzz/model_use.h"

#include "fuzz/target.h"
#include "graph/analysis.h"
#include "graph/session.h"

namespace nbits::fuzz {
namespace {

// Each dimension that is not known is 1.
std::optional<Tensor> Zeros(const TensorType& type) {
  Dims dims;
  for (const Dim& dim : type.shape.value_or(Shape())) dims.push_back(dim.known() ? dim.value() : 1);
  const Result<int64_t> size = ByteCount("", type.element, dims);
  // An Add may broadcast two of them to the square of this.
  if (!size || *size > 4096) return std::nullopt;
  return Tensor::Of(type.element, dims, std::vector<uint8_t>(*size));
}

}  // namespace

void InspectAndRun(const graph::Model& model) {
  graph::ForEachQuantizedNode(model, 2, [](const graph::QuantizedNode& found) {
    Require(!(found.description ? found.description->inference.output.ToString()
                                : found.description.error().ToString())
                 .empty());
  });

  std::vector<graph::NamedTensor> inputs;
  for (const graph::Value* input : graph::RequiredInputs(model.graph)) {
    if (const auto zeros = Zeros(input->declared.type)) inputs.push_back({input->name, *zeros});
  }
  optimized::Context context;
  graph::OptimizedBackend kernels(context);
  graph::ReferenceBackend formulas;
  const auto simd = graph::Session(model, kernels).Run(inputs);
  const auto reference = graph::Session(model, formulas).Run(inputs);
  Require(simd.has_value() == reference.has_value());
  for (size_t j = 0; simd && j < simd->size(); ++j) {
    Require((*simd)[j].tensor.type == (*reference)[j].tensor.type &&
            (*simd)[j].tensor.dims == (*reference)[j].tensor.dims);
  }
}

}  // namespace nbits::fuzz
