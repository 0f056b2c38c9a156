// Takes a tile of sums from registers, through the epilogue, to the output.
#ifndef PF_KERNELS_STORE_H
#define PF_KERNELS_STORE_H

#include "kernels/sums.h"
#ifdef PF_INTEGER
#include "kernels/quantised.h"
#endif

#define MAX_SUMS 32

// The part of a tile's targets that one call stores.
typedef struct {
    const pf_targets *to;
    size_t output_shift, residual_shift;
    size_t pixels, channel, channels;
    const pf_steps *along; // if not NULL, pixels of one vector each are this far apart
} store_window;

PF_INLINE void finish_from_memory(const pf_epilogue *epilogue, const word *values, size_t pitch,
                                  store_window window) {
    const pf_sums sums = {.values = values,
                          .pitch = pitch,
                          .pixels = window.pixels,
                          .channels = window.channels,
                          .channel = window.channel,
                          .output = window.to->output,
                          .residual = window.to->residual,
                          .output_shift = window.output_shift,
                          .residual_shift = window.residual_shift};
    PF_NAME(finish)(epilogue, &sums);
}

#ifdef PF_INTEGER

PF_INLINE bool fits_in_registers(const pf_epilogue *epilogue) {
    return !epilogue->quant.twice;
}

// The requantisation is left to store_vector, so that each sum frees its register as it goes.
typedef struct {
    output_range range;
    const float *multipliers;
} storer;

PF_INLINE storer apply_epilogue(const pf_epilogue *epilogue, const sum_vec *sums, int pixels,
                                int vectors, store_window window) {
    (void)sums;
    (void)pixels;
    (void)vectors;
    return (storer){range_of(epilogue), epilogue->quant.multipliers + window.channel};
}

PF_INLINE void store_vector(storer with, pf_address pixel, int v, sum_vec sum) {
    const size_t channel = (size_t)v * VEC_LANES;
    i32vec_store_bytes((void *)(pixel + channel),
                       requantise(sum, vec_load(with.multipliers + channel), with.range));
}

#else

PF_INLINE bool fits_in_registers(const pf_epilogue *epilogue) {
    return epilogue->activation <= PADFUSE_ACT_CLAMP;
}

typedef int storer; // floats need nothing more

PF_INLINE storer apply_epilogue(const pf_epilogue *epilogue, sum_vec *sums, int pixels, int vectors,
                                store_window window) {
    const int count = pixels * vectors;
    if (epilogue->residual)
        PF_UNROLLED (i, count) {
            const pf_address pixel = window.to->residual[i / vectors] + window.residual_shift;
            sums[i] = vec_add(sums[i], vec_load(floats_at(pixel + i % vectors * VEC_BYTES)));
        }
    if (epilogue->has_min) {
        const vec min = vec_broadcast(&epilogue->min);
        PF_UNROLLED (i, count)
            sums[i] = vec_at_least(sums[i], min);
    }
    if (epilogue->has_max) {
        const vec max = vec_broadcast(&epilogue->max);
        PF_UNROLLED (i, count)
            sums[i] = vec_at_most(sums[i], max);
    }
    return 0;
}

PF_INLINE void store_vector(storer with, pf_address pixel, int v, sum_vec sum) {
    (void)with;
    vec_store(floats_at(pixel) + (size_t)v * VEC_LANES, sum);
}

#endif

// `sums` is [pixels][vectors]. Targets past window.pixels repeat the last one, which is therefore
// stored last, and after every residual has been read.
PF_INLINE void store_tile(const pf_epilogue *epilogue, sum_vec *sums, int pixels, int vectors,
                          store_window window) {
    const size_t pitch = (size_t)vectors * VEC_LANES;
    if (__builtin_expect(!fits_in_registers(epilogue) || window.channels < pitch, 0)) {
        word values[MAX_SUMS * VEC_LANES];
        PF_UNROLLED (i, pixels * vectors)
            sum_store(values + (size_t)i * VEC_LANES, sums[i]);
        finish_from_memory(epilogue, values, pitch, window);
        return;
    }
    const storer with = apply_epilogue(epilogue, sums, pixels, vectors, window);
    if (window.along != NULL) {
        const size_t step = window.along->output;
        pf_address output = window.to->output[0] + window.output_shift;
        PF_UNROLLED (i, pixels) {
            store_vector(with, output + i % 2 * step, 0, sums[i]);
            if (i % 2 == 1 && i + 1 < pixels)
                output = opaque(output + 2 * step);
        }
        return;
    }
    PF_UNROLLED (back, pixels) {
        const int pixel = pixels - 1 - back;
        const pf_address output = window.to->output[pixel] + window.output_shift;
        PF_UNROLLED (v, vectors)
            store_vector(with, output, v, sums[pixel * vectors + v]);
    }
}

#endif
