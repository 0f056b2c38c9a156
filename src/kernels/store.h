// Takes a tile of sums from registers, through the epilogue, to the output.
#ifndef PF_KERNELS_STORE_H
#define PF_KERNELS_STORE_H

#include "kernels/sums.h"
#ifdef PF_INTEGER
#include "kernels/read.h"
#else
#include "kernels/activation.h"
#endif

#define MAX_SUMS 32

// The part of a tile's targets that one call stores.
typedef struct {
    const pf_targets *to;
    size_t output_shift, residual_shift;
    size_t pixels, channel, channels;
} store_window;

PF_INLINE size_t last_lanes(store_window window, int vectors) {
    return window.channels - (size_t)(vectors - 1) * VEC_LANES;
}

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
    return epilogue->quant.result == PF_PLAIN_CODES && !epilogue->residual;
}

// The requantisation is left to store_vector, so that each sum frees its register as it goes.
typedef struct {
    output_range range;
    const float *multipliers;
} storer;

PF_INLINE storer apply_epilogue(const pf_epilogue *epilogue, const sum_vec *sums, int pixels,
                                int vectors, store_window window, bool is_usual) {
    (void)sums;
    (void)pixels;
    (void)vectors;
    (void)is_usual;
    return (storer){range_of(epilogue), epilogue->quant.multipliers + window.channel};
}

PF_INLINE void store_vector(storer with, pf_address pixel, int v, sum_vec sum, bool partial,
                            size_t count) {
    const size_t channel = (size_t)v * VEC_LANES;
    const i32vec values = codes_of(in_steps(sum, with.multipliers + channel), with.range);
    store_some_narrowed(pixel + channel, values, partial ? count : VEC_LANES);
}

// Whole vectors go four at a time, from as many pixels as that takes. `has_residual` is a constant.
PF_INLINE void store_whole_codes(const pf_epilogue *epilogue, const sum_vec *sums, int pixels,
                                 int vectors, store_window window, bool has_residual) {
    const pf_quant_residual *how = &epilogue->quant.residual;
    const reader with = reader_for(how->flip, how->zero);
    const float *multipliers = epilogue->quant.multipliers + window.channel;
    const int adjacent = vectors == 3 ? 1 : vectors;
    PF_UNROLLED (four, (pixels * vectors + 3) / 4) {
        const int count = pixels * vectors - 4 * four < 4 ? pixels * vectors - 4 * four : 4;
        vec steps[4];
        pf_address to[4];
        // Clang keeps the sums in memory if this loop's count depends on the outer one.
        PF_UNROLLED (i, 4) {
            const int sum = 4 * four + (i < count ? i : 0);
            const size_t channel = (size_t)(sum % vectors) * VEC_LANES;
            steps[i] = in_steps(sums[sum], multipliers + channel);
            if (has_residual) {
                const pf_address from = window.to->residual[sum / vectors] + window.residual_shift;
                steps[i] = vec_at_most(with_residual(how, with, steps[i], from + channel, false, 0),
                                       vec_broadcast(&epilogue->max));
            }
            if (i % adjacent == 0)
                to[i / adjacent] = window.to->output[sum / vectors] + window.output_shift + channel;
        }
        store_codes(epilogue, steps, count, adjacent, to);
    }
}

#else

// The other activations need more registers than a tile leaves, and take so long that a trip
// through memory adds little.
PF_INLINE bool fits_in_registers(const pf_epilogue *epilogue) {
    return epilogue->activation <= PADFUSE_ACT_HARDSWISH;
}

typedef int storer; // floats need nothing more

// `is_usual` is a constant: whether the tile is known to be whole vectors under a clamp.
PF_INLINE storer apply_epilogue(const pf_epilogue *epilogue, sum_vec *sums, int pixels, int vectors,
                                store_window window, bool is_usual) {
    if (epilogue->residual)
        PF_UNROLLED (i, pixels * vectors) {
            const pf_address pixel = window.to->residual[i / vectors] + window.residual_shift;
            sums[i] = vec_add(sums[i], vec_load_some(floats_at(pixel + i % vectors * VEC_BYTES),
                                                     !is_usual && i % vectors == vectors - 1,
                                                     last_lanes(window, vectors)));
        }
    if (is_usual)
        clamp_in_registers(epilogue, sums, pixels * vectors);
    else
        activate_in_registers(epilogue, sums, pixels * vectors);
    return 0;
}

PF_INLINE void store_vector(storer with, pf_address pixel, int v, sum_vec sum, bool partial,
                            size_t count) {
    (void)with;
    vec_store_some(floats_at(pixel) + (size_t)v * VEC_LANES, sum, partial, count);
}

#endif

PF_INLINE void store_from_registers(const pf_epilogue *epilogue, sum_vec *sums, int pixels,
                                    int vectors, store_window window, bool is_usual) {
#ifdef I32VEC_HAS_PACKS
    if (is_usual) {
        store_whole_codes(epilogue, sums, pixels, vectors, window, false);
        return;
    }
#endif
    const storer with = apply_epilogue(epilogue, sums, pixels, vectors, window, is_usual);
    PF_UNROLLED (p, pixels) {
        const pf_address output = window.to->output[p] + window.output_shift;
        PF_UNROLLED (v, vectors)
            store_vector(with, output, v, sums[p * vectors + v], !is_usual && v == vectors - 1,
                         last_lanes(window, vectors));
    }
}

// Whole vectors under a clamp, with or without a residual.
PF_INLINE void store_plain_tile(const pf_epilogue *epilogue, sum_vec *sums, int pixels, int vectors,
                                store_window window) {
#ifdef PF_INTEGER
    if (epilogue->residual) {
        store_whole_codes(epilogue, sums, pixels, vectors, window, true);
        return;
    }
#endif
    store_from_registers(epilogue, sums, pixels, vectors, window, true);
}

// `sums` is [pixels][vectors].
PF_INLINE void store_tile(const pf_epilogue *epilogue, sum_vec *sums, int pixels, int vectors,
                          store_window window) {
    const size_t pitch = (size_t)vectors * VEC_LANES;
    const bool fits = fits_in_registers(epilogue);
    if (__builtin_expect(
            fits && epilogue->activation <= PADFUSE_ACT_CLAMP && window.channels == pitch, 1)) {
        store_from_registers(epilogue, sums, pixels, vectors, window, true);
    } else if (fits && window.channels > pitch - VEC_LANES) {
        PF_UNROLLED (i, pixels * vectors)
            sums[i] = sum_copy(sums[i]);
        store_from_registers(epilogue, sums, pixels, vectors, window, false);
    } else {
        word values[MAX_SUMS * VEC_LANES];
        PF_UNROLLED (i, pixels * vectors)
            sum_store(values + (size_t)i * VEC_LANES, sums[i]);
        finish_from_memory(epilogue, values, pitch, window);
    }
}

#endif
