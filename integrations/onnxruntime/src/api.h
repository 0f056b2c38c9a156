// ONNX Runtime's function table, and failures as its statuses.
#ifndef API_H
#define API_H

#include <onnxruntime_c_api.h>
#include <padfuse_network.h>
#include <stdbool.h>

#define PROVIDER_NAME "PadfuseExecutionProvider"
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define TRY(call)                                                                                  \
    do {                                                                                           \
        OrtStatus *const failed = (call);                                                          \
        if (failed != NULL)                                                                        \
            return failed;                                                                         \
    } while (0)

// An absent index.
enum { NONE = -1 };
// An ONNX tensor's dimensions are the batch, the channels and the spatial axes.
enum { BATCH_DIM, CHANNEL_DIM, FIRST_AXIS_DIM, MAX_DIMS = FIRST_AXIS_DIM + PADFUSE_MAX_RANK };

// Both are set when the library is registered.
extern const OrtApi *ort;
extern const char *ort_version;

__attribute__((format(printf, 2, 3), returns_nonnull)) OrtStatus *failure(OrtErrorCode code,
                                                                          const char *format, ...);
__attribute__((returns_nonnull)) OrtStatus *out_of_memory(void);
// Releases the status.
bool succeeded(OrtStatus *status);

__attribute__((format(printf, 3, 4))) void log_at(const OrtLogger *logger, OrtLoggingLevel level,
                                                  const char *format, ...);
#define LOG_INFO(logger, ...) log_at(logger, ORT_LOGGING_LEVEL_INFO, __VA_ARGS__)
#define LOG_WARNING(logger, ...) log_at(logger, ORT_LOGGING_LEVEL_WARNING, __VA_ARGS__)

// Zeroed. NULL only for lack of memory, even when the count is 0.
void *new_array(size_t count, size_t size);

#endif
