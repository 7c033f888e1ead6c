// The execution provider "nbits": it claims each node that our validator accepts, and leaves the
// rest to ONNX Runtime. It works on the CPU's own memory, so no tensor is copied between the two.

#include "bindings/onnxruntime/kernel.h"
#include "bindings/onnxruntime/node_view.h"

namespace nbits::onnxruntime {
namespace {

constexpr const char* kName = "nbits";

bool Accepts(Ort::ConstNode node) {
  Signature signature = {node.GetOperatorType()};
  const Result<const OperatorSchema*> schema = FindOperatorSchema(signature.op_type);
  if (node.GetDomain() != kDomain || !schema) return false;
  for (const Ort::ConstOpAttr attribute : node.GetAttributes()) {
    const AttributeSchema* known = (*schema)->FindAttribute(attribute.GetName());
    int64_t value = 0;
    // One that a later release has added may change what the node means.
    if (!known || !attribute.GetValue(value).IsOK()) return false;
    const char* name = known->name.data();  // The schema's names are string literals.
    signature.attributes.push_back({name, value});
  }
  NodeView view(signature);
  const std::vector<Ort::ConstValueInfo> inputs = node.GetInputs();
  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    if (inputs[slot]) view.SetType(slot, inputs[slot].TypeInfo().GetTensorTypeAndShapeInfo());
  }
  return nbits_check(view.node(), nullptr) == NBITS_OK;
}

// Each session has a provider of its own.
class Provider : public OrtEp {
 public:
  Provider() : OrtEp{.ort_version_supported = ORT_API_VERSION} {
    GetName = [](const OrtEp*) noexcept { return kName; };
    GetCapability = [](OrtEp*, const OrtGraph* graph, OrtEpGraphSupportInfo* claims) noexcept {
      return Guarded([&] {
        for (const Ort::ConstNode node : Ort::ConstGraph(graph).GetNodes()) {
          if (Accepts(node))
            Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddSingleNode(claims, node));
        }
      });
    };
    GetKernelRegistry = [](OrtEp* self, const OrtKernelRegistry** registry) noexcept {
      return Guarded([&] { *registry = static_cast<Provider*>(self)->registry_; });
    };
    for (const OperatorSchema* op : OperatorSchemas()) {
      const Ort::KernelDef definition = Ort::KernelDefBuilder()
                                            .SetOperatorType(std::string(op->name).c_str())
                                            .SetDomain(kDomain)
                                            .SetSinceVersion(1, 1)
                                            .SetExecutionProvider(kName)
                                            .Build();
      Ort::ThrowOnError(registry_.AddKernel(definition, CreateKernel, &contexts_).release());
    }
  }

 private:
  static OrtStatus* CreateKernel(void* contexts, const OrtKernelInfo* info,
                                 OrtKernelImpl** kernel) noexcept {
    return Guarded([&] {
      *kernel = MakeKernel(Ort::ConstKernelInfo(info), *static_cast<Contexts*>(contexts));
    });
  }

  Contexts contexts_;
  Ort::KernelRegistry registry_;
};

OrtStatus* OfferTheCpu(OrtEpFactory* factory, const OrtHardwareDevice* const* devices, size_t count,
                       OrtEpDevice** offers, size_t room, size_t* offered) noexcept {
  return Guarded([&] {
    *offered = 0;
    for (size_t i = 0; i < count && *offered == 0 && room > 0; ++i) {
      Ort::ConstHardwareDevice device(devices[i]);
      if (device.Type() == OrtHardwareDeviceType_CPU)
        offers[(*offered)++] = Ort::EpDevice(*factory, device).release();
    }
  });
}

// We have no memory, transfers or streams of our own, and a null result says so.
constinit OrtEpFactory factory = {
    .ort_version_supported = ORT_API_VERSION,
    .GetName = [](const OrtEpFactory*) noexcept { return kName; },
    .GetVendor = [](const OrtEpFactory*) noexcept { return kName; },
    .GetSupportedDevices = OfferTheCpu,
    .CreateEp =
        [](OrtEpFactory*, const OrtHardwareDevice* const*, const OrtKeyValuePairs* const*, size_t,
           const OrtSessionOptions*, const OrtLogger*, OrtEp** provider) noexcept {
          return Guarded([&] { *provider = std::make_unique<Provider>().release(); });
        },
    .ReleaseEp = [](OrtEpFactory*,
                    OrtEp* provider) noexcept { delete static_cast<Provider*>(provider); },
    .GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; },
    .GetVersion = [](const OrtEpFactory*) noexcept { return nbits_version(); },
    .CreateAllocator =
        [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
           OrtAllocator** allocator) noexcept { return Guarded([&] { *allocator = nullptr; }); },
    .ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {},
    .CreateDataTransfer =
        [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept {
          return Guarded([&] { *transfer = nullptr; });
        },
    .IsStreamAware = [](const OrtEpFactory*) noexcept { return false; },
};

}  // namespace

extern "C" OrtStatus* CreateEpFactories(const char*, const OrtApiBase* base, const OrtLogger*,
                                        OrtEpFactory** factories, size_t room,
                                        size_t* count) noexcept {
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (!api)
    return base->GetApi(1)->CreateStatus(
        ORT_FAIL, "nbits: this ONNX Runtime is too old, expected 1.24 or later");
  Ort::InitApi(api);
  *count = room > 0 ? 1 : 0;
  if (room > 0) factories[0] = &factory;
  return nullptr;
}

extern "C" OrtStatus* ReleaseEpFactory(OrtEpFactory*) noexcept { return nullptr; }

}  // namespace nbits::onnxruntime
