#include "bindings/onnxruntime/provider.h"

#include <algorithm>
#include <ranges>

#include "bindings/onnxruntime/attributes.h"
#include "bindings/onnxruntime/boundary.h"
#include "bindings/onnxruntime/fused_node.h"
#include "bindings/onnxruntime/kernel.h"

namespace nbits::onnxruntime {
namespace {

size_t LeastId(const std::vector<GraphNode>& nodes) {
  return std::ranges::min(nodes | std::views::transform(&GraphNode::GetId));
}

OrtStatus* CreateKernel(void* session, const OrtKernelInfo* info, OrtKernelImpl** kernel) noexcept {
  return Guarded([&]() -> Status {
    *kernel = MakeKernel(Ort::ConstKernelInfo(info), *static_cast<Session*>(session));
    return {};
  });
}

}  // namespace

Provider::Provider(const Settings& settings, const OrtLogger* logger)
    : OrtEp{.ort_version_supported = ORT_API_VERSION}, session_{settings}, logger_(logger) {
  GetName = [](const OrtEp*) noexcept { return kProviderName; };
  GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* claims) noexcept {
    return Guarded(
        [&] { return static_cast<Provider*>(self)->Claim(Ort::ConstGraph(graph), claims); });
  };
  Compile = [](OrtEp* self, const OrtGraph** regions, const OrtNode** nodes, size_t count,
               OrtNodeComputeInfo** loaded, OrtNode**) noexcept {
    return Guarded(
        [&] { return static_cast<Provider*>(self)->Load({regions, count}, nodes, loaded); });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** loaded, size_t count) noexcept {
    for (OrtNodeComputeInfo* node : std::span(loaded, count)) delete static_cast<FusedNode*>(node);
  };
  GetKernelRegistry = [](OrtEp* self, const OrtKernelRegistry** registry) noexcept -> OrtStatus* {
    *registry = static_cast<Provider*>(self)->registry_;
    return nullptr;
  };
  for (const OperatorSchema* op : OperatorSchemas()) {
    const Ort::KernelDef definition = Ort::KernelDefBuilder()
                                          .SetOperatorType(std::string(op->name).c_str())
                                          .SetDomain(kMicrosoft)
                                          .SetSinceVersion(1, 1)
                                          .SetExecutionProvider(kProviderName)
                                          .Build();
    Ort::ThrowOnError(registry_.AddKernel(definition, CreateKernel, &session_).release());
  }
}

Status Provider::Claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo* claims) {
  if (ReadIfProbe(graph)) return {};
  Partition partition = PartitionGraph(graph, session_.settings);
  Log(partition, graph.GetName());
  const OrtEpApi& api = Ort::GetEpApi();
  for (const GraphNode node : partition.lone_nodes)
    Ort::ThrowOnError(api.EpGraphSupportInfo_AddSingleNode(claims, node));
  // ONNX Runtime frees each constant that only fused nodes read.
  const OrtNodeFusionOptions options = {ORT_API_VERSION, /*drop_constant_initializers=*/true};
  claimed_.clear();
  for (Region& region : partition.regions) {
    const std::vector<const OrtNode*> nodes(region.nodes.begin(), region.nodes.end());
    Ort::ThrowOnError(
        api.EpGraphSupportInfo_AddNodesToFuse(claims, nodes.data(), nodes.size(), &options));
    claimed_[LeastId(region.nodes)] = std::move(region.steps);
  }
  return {};
}

Status Provider::Load(std::span<const OrtGraph*> regions, const OrtNode** nodes,
                      OrtNodeComputeInfo** loaded) {
  for (size_t i = 0; i < regions.size(); ++i) {
    const Ort::ConstGraph region(regions[i]);
    auto steps = claimed_.extract(LeastId(region.GetNodes()));
    if (!steps) return Fail("found nodes to compile that were not claimed, expected claimed ones");
    loaded[i] =
        NBITS_TRY(FusedNode::Load(std::move(steps.mapped()), region, GraphNode(nodes[i]), session_))
            .release();
  }
  return {};
}

void Provider::Log(const Partition& partition, const std::string& graph_name) const {
  size_t taken = partition.quantized;
  for (const auto& [reason, nodes] : partition.left) {
    taken -= nodes.size();
    const std::string message =
        Format("nbits leaves {} to ONNX Runtime, starting with the {} that makes '{}': {}",
               Counted(nodes.size(), "node"), nodes[0].GetOperatorType(),
               Printable(NameOf(Output(nodes[0]))), reason);
    ORT_CXX_LOG_NOEXCEPT(logger_, ORT_LOGGING_LEVEL_WARNING, message.c_str());
  }
  size_t all = partition.lone_nodes.size();
  size_t steps = partition.lone_nodes.size();
  for (const Region& region : partition.regions) {
    all += region.nodes.size();
    steps += region.steps.size();
  }
  const std::string message = Format(
      "nbits takes {} of {} in the graph '{}' and {} around them, and runs them as {} on {}", taken,
      Counted(partition.quantized, "quantized node"), Printable(graph_name),
      Counted(all - taken, "other node"), Counted(steps, "step"), session_.settings.isa.name());
  ORT_CXX_LOG_NOEXCEPT(logger_, ORT_LOGGING_LEVEL_INFO, message.c_str());
}

}  // namespace nbits::onnxruntime
