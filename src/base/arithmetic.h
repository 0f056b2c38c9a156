// Integer helpers, and sizes that saturate instead of overflowing.
#ifndef PF_BASE_ARITHMETIC_H
#define PF_BASE_ARITHMETIC_H

#include <stddef.h>
#include <stdint.h>

#define PF_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t pf_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t pf_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t pf_clamp(int64_t value, int64_t low, int64_t high) {
    return pf_min(pf_max(value, low), high);
}

// For any a, and b > 0.
static inline int64_t pf_floor_div(int64_t a, int64_t b) {
    return b <= 1 ? a : a / b - (a % b < 0);
}

static inline int64_t pf_ceil_div(int64_t a, int64_t b) {
    return -pf_floor_div(-a, b);
}

static inline int64_t pf_modulo(int64_t a, int64_t b) {
    return a - pf_floor_div(a, b) * b;
}

static inline int64_t pf_round_up(int64_t a, int64_t b) {
    return pf_ceil_div(a, b) * b;
}

static inline int64_t pf_gcd(int64_t a, int64_t b) {
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

// The size of the fewest near-equal pieces, each a multiple of `unit` and about `limit` at most.
static inline int64_t pf_even_piece(int64_t total, int64_t limit, int64_t unit) {
    const int64_t pieces = pf_max(1, pf_ceil_div(total, pf_max(limit / unit, 1) * unit));
    return pf_max(pf_round_up(pf_ceil_div(total, pieces), unit), unit);
}

// Saturated sizes stay at PF_HUGE, so one comparison checks a whole computation.
#define PF_HUGE (INT64_MAX / 4)

static inline int64_t pf_size_add(int64_t a, int64_t b) {
    return pf_min(pf_min(a, PF_HUGE) + pf_min(b, PF_HUGE), PF_HUGE);
}

static inline int64_t pf_size_mul(int64_t a, int64_t b) {
    if ((a | b) < (INT64_C(1) << 30))
        return a * b;
    return b != 0 && a > PF_HUGE / b ? PF_HUGE : a * b;
}

static inline int64_t pf_size_of(uint64_t size) {
    return size > PF_HUGE ? PF_HUGE : (int64_t)size;
}

static inline int pf_size_fits(int64_t size) {
    return size < pf_min(PF_HUGE, PTRDIFF_MAX);
}

#define PF_CACHE_LINE 64

// Reserves `size` bytes on a cache line in a block that is `*used` long, and gives their offset.
static inline size_t pf_reserve(int64_t *used, int64_t size) {
    const int64_t offset = pf_round_up(*used, PF_CACHE_LINE);
    *used = pf_size_add(offset, size);
    return (size_t)offset;
}

// A block must be PF_CACHE_LINE - 1 bytes longer to leave room for this.
static inline char *pf_align(void *memory) {
    return (char *)memory + (PF_CACHE_LINE - (uintptr_t)memory % PF_CACHE_LINE) % PF_CACHE_LINE;
}

typedef struct {
    int64_t begin, end;
} pf_range;

// Piece `index` of [0, total), cut into pieces of `size`.
static inline pf_range pf_piece_of(int64_t index, int64_t size, int64_t total) {
    return (pf_range){index * size, pf_min((index + 1) * size, total)};
}

// Share `part` of `parts` near-equal shares of [0, total).
static inline pf_range pf_share(int64_t total, int64_t part, int64_t parts) {
    if (parts == 1)
        return (pf_range){0, total};
    const int64_t each = total / parts;
    const int64_t longer = total % parts;
    const int64_t begin = each * part + pf_min(part, longer);
    return (pf_range){begin, begin + each + (part < longer)};
}

#endif
