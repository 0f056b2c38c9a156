// Radix-4 transforms of a sequence in each lane, so that no lane ever meets another.
#include "kernels/body.h"
#include "methods/fft/contract.h"

#define ITEM ((size_t)2 * VEC_LANES) // floats
#define CACHED_ITEMS 256             // fit the first cache

typedef struct {
    vec re, im;
} complex_vec;

PF_INLINE complex_vec load_item(const float *from) {
    return (complex_vec){vec_load(from), vec_load(from + VEC_LANES)};
}

PF_INLINE void store_item(float *to, complex_vec x) {
    vec_store(to, x.re);
    vec_store(to + VEC_LANES, x.im);
}

PF_INLINE complex_vec plus(complex_vec a, complex_vec b) {
    return (complex_vec){vec_add(a.re, b.re), vec_add(a.im, b.im)};
}

PF_INLINE complex_vec minus(complex_vec a, complex_vec b) {
    return (complex_vec){vec_sub(a.re, b.re), vec_sub(a.im, b.im)};
}

PF_INLINE complex_vec times(complex_vec x, const float *factor) {
    const vec re = vec_broadcast(factor);
    const vec im = vec_broadcast(factor + 1);
    return (complex_vec){vec_sub(vec_mul(x.re, re), vec_mul(x.im, im)),
                         vec_fma(x.re, im, vec_mul(x.im, re))};
}

// Swapping the parts before and after a forward step makes it the inverse one.
PF_INLINE complex_vec swapped_if(complex_vec x, bool inverse) {
    return inverse ? (complex_vec){x.im, x.re} : x;
}

PF_INLINE void butterfly(float *first, size_t quarter, const float *twiddles, size_t twiddle,
                         bool has_twiddles, bool inverse) {
    complex_vec x[4];
    PF_UNROLLED (i, 4) {
        x[i] = swapped_if(load_item(first + i * quarter), inverse);
        if (inverse && has_twiddles && i > 0)
            x[i] = times(x[i], twiddles + i * twiddle);
    }
    const complex_vec even = plus(x[0], x[2]);
    const complex_vec a = minus(x[0], x[2]);
    const complex_vec odd = plus(x[1], x[3]);
    const complex_vec b = minus(x[1], x[3]);
    x[0] = plus(even, odd);
    x[1] = (complex_vec){vec_add(a.re, b.im), vec_sub(a.im, b.re)};
    x[2] = minus(even, odd);
    x[3] = (complex_vec){vec_sub(a.re, b.im), vec_add(a.im, b.re)};
    PF_UNROLLED (i, 4) {
        if (!inverse && has_twiddles && i > 0)
            x[i] = times(x[i], twiddles + i * twiddle);
        store_item(first + i * quarter, swapped_if(x[i], inverse));
    }
}

// One step of the transforms of `length` items that `count` items are cut into.
PF_INLINE void step(float *items, size_t count, size_t length, size_t size, const float *twiddles,
                    bool inverse) {
    float *const end = items + count * ITEM;
    const size_t spacing = 2 * (size / length);
    if (length == 4) {
        PF_ROLLED
        for (; items != end; items += 4 * ITEM)
            butterfly(items, ITEM, twiddles, 0, false, inverse);
    }
    for (; items != end; items += length * ITEM) {
        PF_ROLLED
        for (size_t j = 0; j < length / 4; j++)
            butterfly(items + j * ITEM, length / 4 * ITEM, twiddles, j * spacing, true, inverse);
    }
}

static void forward(float *items, size_t size, const float *twiddles) {
    const size_t block = smaller(size, CACHED_ITEMS);
    for (size_t length = size; length > block; length /= 4)
        step(items, size, length, size, twiddles, false);
    for (size_t first = 0; first < size; first += block)
        for (size_t length = block; length >= 4; length /= 4)
            step(items + first * ITEM, block, length, size, twiddles, false);
}

static void inverse(float *items, size_t size, const float *twiddles) {
    const size_t block = smaller(size, CACHED_ITEMS);
    for (size_t first = 0; first < size; first += block)
        for (size_t length = 4; length <= block; length *= 4)
            step(items + first * ITEM, block, length, size, twiddles, true);
    for (size_t length = (size_t)4 * CACHED_ITEMS; length <= size; length *= 4)
        step(items, size, length, size, twiddles, true);
}

static void multiply(float *sums, const float *items, const float *factors, size_t size) {
    PF_ROLLED
    for (size_t i = 0; i < size; i++)
        store_item(sums + i * ITEM, times(load_item(items + i * ITEM), factors + 2 * i));
}

static void multiply_add(float *sums, const float *items, const float *factors, size_t size) {
    PF_ROLLED
    for (size_t i = 0; i < size; i++)
        store_item(sums + i * ITEM, plus(load_item(sums + i * ITEM),
                                         times(load_item(items + i * ITEM), factors + 2 * i)));
}

const pf_fft_kernels PF_NAME(fft) = {forward, inverse, multiply, multiply_add};
