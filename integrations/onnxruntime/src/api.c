#include "api.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MESSAGE_SIZE = 512 };

const OrtApi *ort;
const char *ort_version;

OrtStatus *failure(OrtErrorCode code, const char *format, ...) {
    char message[MESSAGE_SIZE] = "padfuse: ";
    const size_t prefix = strlen(message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + prefix, sizeof message - prefix, format, arguments);
    va_end(arguments);
    return ort->CreateStatus(code, message);
}

OrtStatus *out_of_memory(void) {
    return failure(ORT_FAIL, "out of memory");
}

bool succeeded(OrtStatus *status) {
    if (status == NULL)
        return true;
    ort->ReleaseStatus(status);
    return false;
}

void log_at(const OrtLogger *logger, OrtLoggingLevel level, const char *format, ...) {
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    succeeded(ort->Logger_LogMessage(logger, level, message, "padfuse", 0, PROVIDER_NAME));
}

void *new_array(size_t count, size_t size) {
    return calloc(count > 0 ? count : 1, size);
}
