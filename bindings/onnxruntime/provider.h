// The execution provider "nbits". It works on the CPU's own memory, so no tensor is copied between
// it and ONNX Runtime's own kernels.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_PROVIDER_H_
#define NBITS_BINDINGS_ONNXRUNTIME_PROVIDER_H_

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "bindings/onnxruntime/partition.h"
#include "bindings/onnxruntime/session.h"

namespace nbits::onnxruntime {

// Each session has a provider of its own.
class Provider : public OrtEp {
 public:
  Provider(const Settings& settings, const OrtLogger* logger);

 private:
  // ONNX Runtime calls these two in turn for each graph and subgraph.
  Status Claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo* claims);
  Status Load(std::span<const OrtGraph*> regions, const OrtNode** nodes,
              OrtNodeComputeInfo** loaded);

  void Log(const Partition& partition, const std::string& graph_name) const;

  Session session_;
  Ort::Logger logger_;
  Ort::KernelRegistry registry_;
  // These are the steps of each region that was claimed last, under the least id of its nodes.
  std::map<size_t, std::vector<std::unique_ptr<Step>>> claimed_;
};

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_PROVIDER_H_
