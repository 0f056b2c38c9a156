// The exit status, and the one line on standard error that explains it.
#ifndef PADFUSE_COMMAND_OUTCOME_H
#define PADFUSE_COMMAND_OUTCOME_H

#include "padfuse.h"

typedef enum { SUCCEEDED = 0, SYSTEM_FAILED = 1, BAD_INPUT = 2 } outcome;

enum { MESSAGE_SIZE = 512 };

__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

// Complains, and gives BAD_INPUT. A macro, so that static analysis sees the result.
#define REFUSE(...) (complain(__VA_ARGS__), BAD_INPUT)

static inline outcome out_of_memory(const char *subject) {
    complain("%s: not enough memory", subject);
    return SYSTEM_FAILED;
}

// Complains if the library did.
static inline outcome outcome_of(padfuse_status status) {
    if (status.code == PADFUSE_OK)
        return SUCCEEDED;
    complain("%s", status.message);
    return status.code == PADFUSE_NO_MEMORY ? SYSTEM_FAILED : BAD_INPUT;
}

#endif
