// The two steps of a separable 8-bit average, between which the sums have 16 bits.
#ifndef PF_METHODS_POOL_KERNELS_SEPARABLE_8BIT_H
#define PF_METHODS_POOL_KERNELS_SEPARABLE_8BIT_H

#include "kernels/quantised.h"
#include "methods/pool/contract.h"

#define LANE_HALVES ((int)(I16VEC_LANES / VEC_LANES))

// Two vectors of channels, which may overlap.
typedef struct {
    size_t channels[2];
    size_t input, output; // how far this turn is from the job's first
    i16vec mask;          // undoes the sign extension of unsigned bytes
    bool is_down;         // the taps are bytes, not sums
} line_block;

PF_INLINE void add_line_tap(i16vec sums[2], pf_address tap, line_block b) {
    PF_UNROLLED (v, 2) {
        const size_t c = b.channels[v];
        const uint8_t *from = (const uint8_t *)(tap + b.input);
        sums[v] += b.is_down ? i16vec_of_bytes(u8vec_load(from + c, I16VEC_LANES)) & b.mask
                             : i16vec_load(from + c * sizeof(uint16_t));
    }
}

// `sums` has been moved up by `bias`, which makes it unsigned.
PF_INLINE i16vec means_of(const pf_reduce_job *job, int window, i16vec sums, float bias) {
    const vec initial = vec_splat(job->initial[window] - bias);
    const vec scale = vec_splat(pf_scale_of_bytes(job, window));
    const vec zero = vec_splat(job->rescales ? job->output_zero : 0);
    i32vec means = i32vec_splat(0);
    PF_UNROLLED (half, LANE_HALVES) {
        const vec total = vec_add(i32vec_to_float((i32vec)sums >> 16 * half & 0xffffU), initial);
        const vec mean = vec_at_most(
            vec_at_least(vec_add(vec_mul(total, scale), zero), vec_splat((float)job->lowest)),
            vec_splat((float)job->highest));
        const i32vec rounded = i32vec_of_bits(vec_add(mean, vec_splat(PF_ROUNDER)));
        means |= half == 0 ? rounded & 0xffU : rounded << 16;
    }
    return (i16vec)means;
}

PF_INLINE void sum_line_block(const pf_reduce_job *job, int windows, line_block b) {
    const uint32_t bias = job->is_signed && !b.is_down ? 0x8000 : 0;
    i16vec sums[PF_POOL_GROUP][2];
    i16vec tails[2];
    PF_UNROLLED (v, 2) {
        sums[windows - 1][v] = (i16vec)i32vec_splat(bias * 0x10001);
        tails[v] = (i16vec)i32vec_splat(0);
    }
    PF_ROLLED
    for (size_t i = 0; i < job->tap_count; i++)
        add_line_tap(sums[windows - 1], job->taps[i], b);
    PF_UNROLLED (back, windows - 1) {
        const int t = windows - 2 - back;
        PF_UNROLLED (v, 2)
            sums[t][v] = sums[t + 1][v];
        if (job->head[t] != 0)
            add_line_tap(sums[t], job->head[t], b);
    }
    PF_UNROLLED (t, windows) {
        if (t > 0 && job->tail[t - 1] != 0)
            add_line_tap(tails, job->tail[t - 1], b);
        uint8_t *to = (uint8_t *)(job->output[t] + b.output);
        PF_UNROLLED (v, 2) {
            const i16vec all = sums[t][v] + tails[v];
            if (b.is_down)
                i16vec_store(to + b.channels[v] * sizeof(uint16_t), all);
            else
                i16vec_store_bytes(to + b.channels[v], means_of(job, t, all, (float)bias));
        }
    }
}

PF_INLINE void sum_lines(const pf_reduce_job *given, int windows, bool is_down) {
    const pf_reduce_job job = *given;
    const i16vec mask = (i16vec)i32vec_splat(job.is_signed ? UINT32_MAX : 0x00ff00ff);
    const size_t last = job.channels - I16VEC_LANES;
    for (size_t turn = 0; turn < job.repeat; turn++)
        for (size_t c = 0; c < job.channels; c += (size_t)2 * I16VEC_LANES)
            sum_line_block(&job, windows,
                           (line_block){{smaller(c, last), smaller(c + I16VEC_LANES, last)},
                                        turn * job.input_step,
                                        turn * job.output_step,
                                        mask,
                                        is_down});
}

#endif
