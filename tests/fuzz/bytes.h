// Reads a fuzzer's bytes as choices and as wild numbers.
#ifndef PADFUSE_TESTS_FUZZ_BYTES_H
#define PADFUSE_TESTS_FUZZ_BYTES_H

#include <float.h>
#include <math.h>

#include "../support/check.h"

typedef struct {
    const uint8_t *next, *end;
} reader;

// Past the end every byte is 0.
static inline int below(reader *bytes, size_t count) {
    return bytes->next == bytes->end ? 0 : (int)(*bytes->next++ % count);
}

static inline bool one_in(reader *bytes, size_t odds) {
    return below(bytes, odds) == (int)odds - 1;
}

#define PICK(bytes, choices) ((choices)[below(bytes, COUNT_OF(choices))])

// Near a power of two, where the limits and the overflows are, or anywhere below one.
static inline int64_t wild_integer(reader *bytes) {
    static const int powers[] = {0,  2,  4,  6,  8,  9,  10, 12, 15, 16,
                                 19, 20, 24, 30, 31, 31, 32, 62, 63};
    const uint64_t power = UINT64_C(1) << PICK(bytes, powers);
    const int form = below(bytes, 8);
    const uint64_t detail = (uint64_t)below(bytes, 256);
    const uint64_t value = form < 4 ? power + detail % 4 - 2 : power - power / 256 * detail;
    return (int64_t)(form == 7 ? 0 - value : value);
}

static inline float wild_float(reader *bytes) {
    static const float values[] = {0,       1,       0.5F,         100,      1e-20F, 1e20F,
                                   FLT_MIN, FLT_MAX, FLT_TRUE_MIN, INFINITY, NAN};
    const float value = PICK(bytes, values);
    return one_in(bytes, 3) ? -value : value;
}

#endif
