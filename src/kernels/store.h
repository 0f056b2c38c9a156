// Takes a tile of sums from registers, through the epilogue, to the output.
#ifndef PF_KERNELS_STORE_H
#define PF_KERNELS_STORE_H

#include "kernels/body.h"

#define MAX_SUMS 32

// The part of a tile's targets that one call stores.
typedef struct {
    const pf_targets *to;
    size_t output_shift, residual_shift;
    size_t pixels, channels;
    const pf_steps *along; // if not NULL, pixels of one vector each are this far apart
} store_window;

PF_INLINE void finish_from_memory(const pf_epilogue *epilogue, const float *values, size_t pitch,
                                  store_window window) {
    const pf_sums sums = {.values = values,
                          .pitch = pitch,
                          .pixels = window.pixels,
                          .channels = window.channels,
                          .output = window.to->output,
                          .residual = window.to->residual,
                          .output_shift = window.output_shift,
                          .residual_shift = window.residual_shift};
    PF_NAME(finish)(epilogue, &sums);
}

// `sums` is [pixels][vectors]. Targets past window.pixels repeat the last one, which is therefore
// stored last, and after every residual has been read.
PF_INLINE void store_tile(const pf_epilogue *epilogue, vec *sums, int pixels, int vectors,
                          store_window window) {
    const int count = pixels * vectors;
    const size_t pitch = (size_t)vectors * VEC_LANES;
    if (__builtin_expect(epilogue->activation > PADFUSE_ACT_CLAMP || window.channels < pitch, 0)) {
        float values[MAX_SUMS * VEC_LANES];
        PF_UNROLLED (i, count)
            vec_store(values + (size_t)i * VEC_LANES, sums[i]);
        finish_from_memory(epilogue, values, pitch, window);
        return;
    }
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
    if (window.along != NULL) {
        const size_t step = window.along->output;
        pf_address output = window.to->output[0] + window.output_shift;
        PF_UNROLLED (i, count) {
            vec_store(floats_at(output + i % 2 * step), sums[i]);
            if (i % 2 == 1 && i + 1 < count)
                output = opaque(output + 2 * step);
        }
        return;
    }
    PF_UNROLLED (back, pixels) {
        const int pixel = pixels - 1 - back;
        const pf_address output = window.to->output[pixel] + window.output_shift;
        PF_UNROLLED (v, vectors)
            vec_store(floats_at(output + v * VEC_BYTES), sums[pixel * vectors + v]);
    }
}

#endif
