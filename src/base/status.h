// Building and passing on statuses.
#ifndef PF_BASE_STATUS_H
#define PF_BASE_STATUS_H

#include "padfuse.h"

static inline padfuse_status pf_ok(void) {
    return (padfuse_status){PADFUSE_OK, "ok"};
}

static inline padfuse_status pf_invalid(const char *message) {
    return (padfuse_status){PADFUSE_INVALID, message};
}

static inline padfuse_status pf_too_large(const char *message) {
    return (padfuse_status){PADFUSE_TOO_LARGE, message};
}

static inline padfuse_status pf_unsupported(const char *message) {
    return (padfuse_status){PADFUSE_UNSUPPORTED, message};
}

#define PF_TRY(call)                                                                               \
    do {                                                                                           \
        const padfuse_status tried = (call);                                                       \
        if (tried.code != PADFUSE_OK)                                                              \
            return tried;                                                                          \
    } while (0)

// Refuses a count outside [1, PADFUSE_MAX_SIZE]. `field` is a string literal.
#define PF_TRY_COUNT(value, field)                                                                 \
    PF_TRY(pf_check_count(value, field ": must be set", field ": must be at least 1",              \
                          field ": must be at most 2147483647"))

#define PF_TRY_AXIS_COUNT(value, field)                                                            \
    PF_TRY(pf_check_count(value, field ": must be set for each axis",                              \
                          field ": must be at least 1", field ": must be at most 2147483647"))

static inline padfuse_status pf_check_count(int64_t value, const char *unset, const char *low,
                                            const char *high) {
    if (value < 1)
        return pf_invalid(value == PADFUSE_UNSET ? unset : low);
    return value > PADFUSE_MAX_SIZE ? pf_too_large(high) : pf_ok();
}

#endif
