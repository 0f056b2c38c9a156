// Seeded random numbers that are the same on every machine. Draw once in each expression: C leaves
// the order of arguments to the compiler.
#ifndef PADFUSE_TESTS_RNG_H
#define PADFUSE_TESTS_RNG_H

#include "check.h"

typedef struct {
    uint64_t state;
} rng;

// The SplitMix64 algorithm, whose neighbouring seeds give unrelated streams.
static inline uint64_t rng_next(rng *random) {
    uint64_t bits = random->state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

// Both ends are included.
static inline int64_t rng_between(rng *random, int64_t low, int64_t high) {
    const int64_t choices = high - low + 1;
    REQUIRE(choices > 0, "an empty range");
    return low + (int64_t)(rng_next(random) >> 1) % choices;
}

static inline bool rng_one_in(rng *random, int64_t odds) {
    return rng_between(random, 1, odds) == 1;
}

static inline float rng_float(rng *random, double low, double high) {
    return (float)(low + (high - low) * ((double)(rng_next(random) >> 11) * 0x1p-53));
}

#define RNG_PICK(random, choices)                                                                  \
    ((choices)[rng_between(random, 0, (int64_t)(sizeof(choices) / sizeof((choices)[0])) - 1)])

#endif
