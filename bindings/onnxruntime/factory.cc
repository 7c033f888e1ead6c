// The library's entry points, and the factory that makes a provider for each session.

#include <memory>

#include "base/version.h"
#include "bindings/onnxruntime/boundary.h"
#include "bindings/onnxruntime/provider.h"

namespace nbits::onnxruntime {
namespace {

OrtStatus* OfferTheCpu(OrtEpFactory* factory, const OrtHardwareDevice* const* devices, size_t count,
                       OrtEpDevice** offers, size_t room, size_t* offered) noexcept {
  return Guarded([&]() -> Status {
    *offered = 0;
    for (size_t i = 0; i < count && *offered == 0 && room > 0; ++i) {
      Ort::ConstHardwareDevice device(devices[i]);
      if (device.Type() == OrtHardwareDeviceType_CPU)
        offers[(*offered)++] = Ort::EpDevice(*factory, device).release();
    }
    return {};
  });
}

// We have no memory, transfers or streams of our own, and a null result says so.
template <class T>
OrtStatus* None(T** result) {
  *result = nullptr;
  return nullptr;
}

constinit OrtEpFactory factory = {
    .ort_version_supported = ORT_API_VERSION,
    .GetName = [](const OrtEpFactory*) noexcept { return kProviderName; },
    .GetVendor = [](const OrtEpFactory*) noexcept { return kProviderName; },
    .GetSupportedDevices = OfferTheCpu,
    .CreateEp =
        [](OrtEpFactory*, const OrtHardwareDevice* const*, const OrtKeyValuePairs* const*, size_t,
           const OrtSessionOptions* options, const OrtLogger* logger, OrtEp** provider) noexcept {
          return Guarded([&]() -> Status {
            *provider =
                std::make_unique<Provider>(NBITS_TRY(ReadSettings(options)), logger).release();
            return {};
          });
        },
    .ReleaseEp = [](OrtEpFactory*,
                    OrtEp* provider) noexcept { delete static_cast<Provider*>(provider); },
    .GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; },
    .GetVersion = [](const OrtEpFactory*) noexcept { return kVersion; },
    .CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                          OrtAllocator** allocator) noexcept { return None(allocator); },
    .ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {},
    .CreateDataTransfer = [](OrtEpFactory*,
                             OrtDataTransferImpl** transfer) noexcept { return None(transfer); },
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
