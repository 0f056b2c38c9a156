// Masked loads and stores that touch only the selected lanes, as the hardware's do. SIMDe's read
// the whole vector, which would hit the guard pages.
#ifndef PADFUSE_TESTS_SIMDE_MASKED_H
#define PADFUSE_TESTS_SIMDE_MASKED_H

#include <simde/x86/avx512.h>
#include <stdint.h>
#include <string.h>

static inline void shim_copy_lanes(void *to, const void *from, uint64_t mask, size_t lane_size,
                                   size_t size) {
    for (mask &= UINT64_MAX >> (64 - size / lane_size); mask != 0; mask &= mask - 1) {
        const size_t offset = (size_t)__builtin_ctzll(mask) * lane_size;
        memcpy((char *)to + offset, (const char *)from + offset, lane_size);
    }
}

// Before AVX-512, a mask is a vector in which the sign of each lane selects it.
static inline uint64_t shim_signs(const void *vector, size_t lane_size, size_t size) {
    const uint8_t *bytes = vector;
    uint64_t mask = 0;
    for (size_t lane = 0; lane < size / lane_size; lane++)
        mask |= (uint64_t)(bytes[(lane + 1) * lane_size - 1] >> 7) << lane;
    return mask;
}

// After the size of a lane, each function takes the arguments of its intrinsics.
#define SHIM_MASKED_BY_BITS(type)                                                                  \
    static inline simde__##type shim_mask_loadu_##type(size_t lane_size, simde__##type x,          \
                                                       uint64_t mask, const void *from) {          \
        shim_copy_lanes(&x, from, mask, lane_size, sizeof x);                                      \
        return x;                                                                                  \
    }                                                                                              \
    static inline simde__##type shim_maskz_loadu_##type(size_t lane_size, uint64_t mask,           \
                                                        const void *from) {                        \
        return shim_mask_loadu_##type(lane_size, (simde__##type){0}, mask, from);                  \
    }                                                                                              \
    static inline void shim_mask_storeu_##type(size_t lane_size, void *to, uint64_t mask,          \
                                               simde__##type x) {                                  \
        shim_copy_lanes(to, &x, mask, lane_size, sizeof x);                                        \
    }

#define SHIM_MASKED_BY_SIGNS(type, mask_type)                                                      \
    static inline simde__##type shim_maskload_##type(size_t lane_size, const void *from,           \
                                                     simde__##mask_type mask) {                    \
        return shim_maskz_loadu_##type(lane_size, shim_signs(&mask, lane_size, sizeof mask),       \
                                       from);                                                      \
    }                                                                                              \
    static inline void shim_maskstore_##type(size_t lane_size, void *to, simde__##mask_type mask,  \
                                             simde__##type x) {                                    \
        shim_mask_storeu_##type(lane_size, to, shim_signs(&mask, lane_size, sizeof mask), x);      \
    }

SHIM_MASKED_BY_BITS(m128)
SHIM_MASKED_BY_BITS(m128i)
SHIM_MASKED_BY_BITS(m256)
SHIM_MASKED_BY_BITS(m256i)
SHIM_MASKED_BY_BITS(m512)
SHIM_MASKED_BY_BITS(m512i)

SHIM_MASKED_BY_SIGNS(m128, m128i)
SHIM_MASKED_BY_SIGNS(m128i, m128i)
SHIM_MASKED_BY_SIGNS(m256, m256i)
SHIM_MASKED_BY_SIGNS(m256i, m256i)

#endif
