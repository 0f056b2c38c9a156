// Registers the plugin from C, and runs a model on a 1x1x3x3 image of the numbers 1 to 9.
// Usage: example PLUGIN MODEL
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const OrtApi *ort;

static void check(OrtStatus *status) {
    if (status != NULL) {
        fprintf(stderr, "%s\n", ort->GetErrorMessage(status));
        exit(1);
    }
}

static void use_padfuse(OrtEnv *env, OrtSessionOptions *options, const char *plugin) {
    const OrtEpDevice *const *devices = NULL;
    size_t count = 0;
    check(ort->RegisterExecutionProviderLibrary(env, "padfuse", plugin));
    check(ort->GetEpDevices(env, &devices, &count));
    for (size_t i = 0; i < count; i++)
        if (strcmp(ort->EpDevice_EpName(devices[i]), "PadfuseExecutionProvider") == 0)
            check(ort->SessionOptionsAppendExecutionProvider_V2(options, env, &devices[i], 1, NULL,
                                                                NULL, 0));
}

static void print_result(OrtSession *session) {
    OrtAllocator *allocator = NULL;
    char *input_name = NULL;
    char *output_name = NULL;
    check(ort->GetAllocatorWithDefaultOptions(&allocator));
    check(ort->SessionGetInputName(session, 0, allocator, &input_name));
    check(ort->SessionGetOutputName(session, 0, allocator, &output_name));

    const int64_t shape[] = {1, 1, 3, 3};
    OrtValue *input = NULL;
    OrtValue *output = NULL;
    float *numbers = NULL;
    check(ort->CreateTensorAsOrtValue(allocator, shape, 4, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                      &input));
    check(ort->GetTensorMutableData(input, (void **)&numbers));
    for (int i = 0; i < 9; i++)
        numbers[i] = (float)(i + 1);
    check(ort->Run(session, NULL, (const char *[]){input_name}, (const OrtValue *[]){input}, 1,
                   (const char *[]){output_name}, 1, &output));

    size_t size = 0;
    check(ort->GetTensorSizeInBytes(output, &size));
    check(ort->GetTensorMutableData(output, (void **)&numbers));
    for (size_t i = 0; i < size / sizeof *numbers; i++)
        printf("%g\n", numbers[i]);

    ort->ReleaseValue(output);
    ort->ReleaseValue(input);
    check(ort->AllocatorFree(allocator, output_name));
    check(ort->AllocatorFree(allocator, input_name));
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "Usage: example PLUGIN MODEL\n");
        return 2;
    }
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    if (ort == NULL)
        return 1;
    OrtEnv *env = NULL;
    OrtSessionOptions *options = NULL;
    OrtSession *session = NULL;
    check(ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "example", &env));
    check(ort->CreateSessionOptions(&options));
    use_padfuse(env, options, argv[1]);
    // Makes it an error for any node to stay with the CPU provider. A real model would not ask it.
    check(ort->AddSessionConfigEntry(options, "session.disable_cpu_ep_fallback", "1"));
    check(ort->CreateSession(env, argv[2], options, &session));
    print_result(session);

    ort->ReleaseSession(session);
    ort->ReleaseSessionOptions(options);
    check(ort->UnregisterExecutionProviderLibrary(env, "padfuse"));
    ort->ReleaseEnv(env);
    return 0;
}
