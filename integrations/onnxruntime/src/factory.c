// The library's entry points, and the factory that offers the provider for the CPU.
#include "provider.h"

#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

static const char *get_name(const OrtEpFactory *factory) {
    (void)factory;
    return PROVIDER_NAME;
}

static const char *get_vendor(const OrtEpFactory *factory) {
    (void)factory;
    return "padfuse";
}

static uint32_t get_vendor_id(const OrtEpFactory *factory) {
    (void)factory;
    return 0;
}

static const char *get_version(const OrtEpFactory *factory) {
    (void)factory;
    return padfuse_version();
}

static OrtStatus *get_supported_devices(OrtEpFactory *factory,
                                        const OrtHardwareDevice *const *hardware,
                                        size_t hardware_count, OrtEpDevice **devices,
                                        size_t capacity, size_t *count) {
    *count = 0;
    for (size_t i = 0; i < hardware_count && *count == 0 && capacity > 0; i++) {
        if (ort->HardwareDevice_Type(hardware[i]) == OrtHardwareDeviceType_CPU) {
            TRY(ort->GetEpApi()->CreateEpDevice(factory, hardware[i], NULL, NULL, devices));
            *count = 1;
        }
    }
    return NULL;
}

static OrtStatus *create_provider(OrtEpFactory *factory, const OrtHardwareDevice *const *hardware,
                                  const OrtKeyValuePairs *const *metadata, size_t hardware_count,
                                  const OrtSessionOptions *session_options, const OrtLogger *logger,
                                  OrtEp **provider) {
    (void)factory, (void)hardware, (void)metadata, (void)hardware_count;
    return provider_create(session_options, logger, provider);
}

static void release_provider(OrtEpFactory *factory, OrtEp *provider) {
    (void)factory;
    provider_destroy(provider);
}

// Tensors are in ordinary memory, so there is no allocator, transfer or stream to offer.
static OrtStatus *create_allocator(OrtEpFactory *factory, const OrtMemoryInfo *memory,
                                   const OrtKeyValuePairs *options, OrtAllocator **allocator) {
    (void)factory, (void)memory, (void)options;
    *allocator = NULL;
    return NULL;
}

static void release_allocator(OrtEpFactory *factory, OrtAllocator *allocator) {
    (void)factory, (void)allocator;
}

static OrtStatus *create_data_transfer(OrtEpFactory *factory, OrtDataTransferImpl **transfer) {
    (void)factory;
    *transfer = NULL;
    return NULL;
}

static bool is_stream_aware(const OrtEpFactory *factory) {
    (void)factory;
    return false;
}

EXPORTED OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *base,
                                      const OrtLogger *logger, OrtEpFactory **factories,
                                      size_t capacity, size_t *count) {
    (void)registered_name, (void)logger;
    const OrtApi *api = base->GetApi(ORT_API_VERSION);
    if (api == NULL)
        return base->GetApi(1)->CreateStatus(
            ORT_FAIL, "padfuse: this ONNX Runtime is older than the plugin's headers");
    // A second registration must not write what running sessions read.
    if (ort != api) {
        ort = api;
        ort_version = base->GetVersionString();
    }
    if (capacity == 0)
        return failure(ORT_INVALID_ARGUMENT, "there is no room for a factory");

    OrtEpFactory *factory = malloc(sizeof *factory);
    if (factory == NULL)
        return out_of_memory();
    *factory = (OrtEpFactory){
        .ort_version_supported = ORT_API_VERSION,
        .GetName = get_name,
        .GetVendor = get_vendor,
        .GetVendorId = get_vendor_id,
        .GetVersion = get_version,
        .GetSupportedDevices = get_supported_devices,
        .CreateEp = create_provider,
        .ReleaseEp = release_provider,
        .CreateAllocator = create_allocator,
        .ReleaseAllocator = release_allocator,
        .CreateDataTransfer = create_data_transfer,
        .IsStreamAware = is_stream_aware,
    };
    factories[0] = factory;
    *count = 1;
    return NULL;
}

EXPORTED OrtStatus *ReleaseEpFactory(OrtEpFactory *factory) {
    free(factory);
    return NULL;
}
