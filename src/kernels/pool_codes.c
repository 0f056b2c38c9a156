// Pooling of 8-bit codes.
#include "kernels/codes.h"

#define BLOCK 4

// Maxima are of unsigned bytes: signed codes are flipped on the way in and out.
typedef struct {
    int vectors;
    size_t size; // bytes in each vector
    size_t last; // the offset of the last, which may overlap the one before
    bool flipped;
} block;

PF_INLINE void *vector_at(pf_address first, int v, block b) {
    return (void *)(first + (v == b.vectors - 1 ? b.last : v * b.size));
}

PF_INLINE bvec flip(bvec x, block b) {
    return b.flipped ? (bvec)(x ^ bvec_splat(0x80)) : x;
}

PF_INLINE void raise_to(bvec *best, pf_address tap, block b) {
    PF_UNROLLED (v, b.vectors)
        best[v] = bvec_max(best[v], flip(bvec_load(vector_at(tap, v, b), b.size), b));
}

// `floors` has each window's initial value and the lower clamp.
PF_INLINE void max_block(const pf_reduce_job *job, size_t input, size_t output, const bvec *floors,
                         bvec ceiling, int windows, block b) {
    bvec best[PF_POOL_GROUP][BLOCK];
    bvec tails[BLOCK];
    PF_UNROLLED (v, b.vectors)
        best[windows - 1][v] = tails[v] = bvec_splat(0);
    PF_ROLLED
    for (size_t i = 0; i < job->tap_count; i++)
        raise_to(best[windows - 1], job->taps[i] + input, b);
    PF_UNROLLED (back, windows - 1) {
        const int t = windows - 2 - back;
        PF_UNROLLED (v, b.vectors)
            best[t][v] = best[t + 1][v];
        if (job->head[t] != 0)
            raise_to(best[t], job->head[t] + input, b);
    }
    PF_UNROLLED (t, windows) {
        if (t > 0 && job->tail[t - 1] != 0)
            raise_to(tails, job->tail[t - 1] + input, b);
        PF_UNROLLED (v, b.vectors) {
            const bvec all =
                bvec_max(t > 0 ? bvec_max(best[t][v], tails[v]) : best[t][v], floors[t]);
            bvec_store(vector_at(job->output[t] + output, v, b), flip(bvec_min(all, ceiling), b),
                       b.size);
        }
    }
}

// `size` is a constant: the widest vector that the channels fill.
PF_INLINE void max_pixels(const pf_reduce_job *job, int windows, size_t size, bool flipped) {
    const int to_unsigned = flipped ? 128 : 0;
    bvec floors[PF_POOL_GROUP];
    PF_UNROLLED (t, windows) {
        const int initial =
            job->initial[t] > (float)job->lowest ? (int)job->initial[t] : job->lowest;
        floors[t] = bvec_splat((uint8_t)(initial + to_unsigned));
    }
    const bvec ceiling = bvec_splat((uint8_t)(job->highest + to_unsigned));
    const int most = size == BVEC_LANES && windows == 1 ? BLOCK : 2;
    for (size_t turn = 0; turn < job->repeat; turn++) {
        const size_t input = turn * job->input_step;
        const size_t output = turn * job->output_step;
        size_t c = 0;
        for (; size == BVEC_LANES && c + most * size <= job->channels; c += most * size)
            max_block(job, input + c, output + c, floors, ceiling, windows,
                      (block){most, size, (most - 1) * size, flipped});
        for (; c < job->channels; c += 2 * size) {
            const size_t first = smaller(c, job->channels - size);
            const size_t last = smaller(c + size, job->channels - size) - first;
            max_block(job, input + first, output + first, floors, ceiling, windows,
                      (block){2, size, last, flipped});
        }
    }
}

PF_INLINE void max_codes(const pf_reduce_job *given, int windows) {
    const pf_reduce_job job = *given;
    PF_UNROLLED (halvings, 6) {
        const size_t size = (size_t)BVEC_LANES >> halvings;
        if (size == 0 || job.channels < size || (halvings != 0 && job.channels >= 2 * size))
            continue;
        if (job.is_signed)
            max_pixels(&job, windows, size, true);
        else
            max_pixels(&job, windows, size, false);
    }
}

// Sums are of the codes with their top bit flipped if they are signed, which adds 128 to each.
PF_INLINE void sum_block(const pf_reduce_job *job, size_t input, size_t output, size_t channel,
                         int vectors, size_t few, bool four) {
    const ivec to_unsigned = ivec_splat(job->is_signed ? 0x80 : 0);
    const int32_t excess = job->is_signed ? 128 * (int32_t)job->tap_count : 0;
    ivec sums[BLOCK];
    PF_UNROLLED (v, vectors)
        sums[v] = ivec_splat((uint32_t)((int32_t)job->initial[0] - excess));
    PF_ROLLED
    for (size_t i = 0; i < job->tap_count; i++)
        PF_UNROLLED (v, vectors) {
            const pf_address from = job->taps[i] + input + channel + (size_t)v * VEC_LANES;
            sums[v] += to_unsigned ^ (few != 0 ? ivec_of_bytes(load_few_bytes(from, few, four))
                                               : ivec_load_bytes((const void *)from));
        }
    PF_UNROLLED (v, vectors) {
        const size_t c = channel + (size_t)v * VEC_LANES;
        if (job->raw) {
            ivec_store((void *)(job->output[0] + output + c * sizeof(int32_t)), sums[v]);
            continue;
        }
        // A mean that is not a tie is at least 1/512 from one, so a nudge of 2^-18 times itself
        // moves only the ties, away from zero, and more than the scale's rounding does.
        const vec nudged = vec_splat(job->scale[0] * (1 + 0x1p-18F));
        const code_range range = {vec_splat((float)job->lowest), vec_splat((float)job->highest),
                                  ivec_splat(0)};
        const ivec codes = requantise(sums[v], nudged, range);
        if (few != 0)
            store_few_codes(job->output[0] + output + c, codes, few);
        else
            ivec_store_bytes((void *)(job->output[0] + output + c), codes);
    }
}

static void sum_codes(const pf_reduce_job *given) {
    const pf_reduce_job job = *given;
    const size_t most = (size_t)BLOCK * VEC_LANES;
    for (size_t turn = 0; turn < job.repeat; turn++) {
        const size_t input = turn * job.input_step;
        const size_t output = turn * job.output_step;
        size_t c = 0;
        for (; c + most <= job.channels; c += most)
            sum_block(&job, input, output, c, BLOCK, 0, false);
        for (; c < job.channels && job.channels >= VEC_LANES; c += VEC_LANES)
            sum_block(&job, input, output, smaller(c, job.channels - VEC_LANES), 1, 0, false);
        if (c < job.channels && job.channels >= 4)
            sum_block(&job, input, output, 0, 1, job.channels, true);
        else if (c < job.channels)
            sum_block(&job, input, output, 0, 1, job.channels, false);
    }
}

#define DEFINE_MAX(windows)                                                                        \
    static void max_##windows(const pf_reduce_job *job) {                                          \
        max_codes(job, windows);                                                                   \
    }
DEFINE_MAX(1)
DEFINE_MAX(2)
DEFINE_MAX(3)
DEFINE_MAX(4)

const pf_pool_kernels PF_NAME(pool) = {.reduce = {{max_1, max_2, max_3, max_4}, {sum_codes}}};
