// Pooling of 8-bit values.
#include "kernels/quantised.h"
#include "methods/pool/contract.h"
#include "methods/pool/kernels/conclude.h"
#include "methods/pool/kernels/separable_8bit.h"

#define BLOCK 4

// Maxima are of unsigned bytes: signed ones are flipped on the way in and out.
typedef struct {
    int vectors;
    size_t size; // bytes in each vector
    size_t last; // the offset of the last, which may overlap the one before
    bool flipped;
} block;

PF_INLINE void *vector_at(pf_address first, int v, block b) {
    return (char *)floats_at(first) + (v == b.vectors - 1 ? b.last : v * b.size);
}

PF_INLINE u8vec flip(u8vec x, block b) {
    return b.flipped ? (u8vec)(x ^ u8vec_splat(0x80)) : x;
}

PF_INLINE void raise_to(u8vec *best, pf_address tap, block b) {
    PF_UNROLLED (v, b.vectors)
        best[v] = u8vec_max(best[v], flip(u8vec_load(vector_at(tap, v, b), b.size), b));
}

// `floors` has each window's initial value and the lower clamp.
PF_INLINE void max_block(const pf_reduce_job *job, size_t input, size_t output, const u8vec *floors,
                         u8vec ceiling, int windows, block b) {
    u8vec best[PF_POOL_GROUP][BLOCK];
    u8vec tails[BLOCK];
    PF_UNROLLED (v, b.vectors)
        best[windows - 1][v] = tails[v] = u8vec_splat(0);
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
            const u8vec all =
                u8vec_max(t > 0 ? u8vec_max(best[t][v], tails[v]) : best[t][v], floors[t]);
            u8vec_store(vector_at(job->output[t] + output, v, b), flip(u8vec_min(all, ceiling), b),
                        b.size);
        }
    }
}

// Whether this is the widest vector, or part of one, that the channels fill.
PF_INLINE bool is_widest(size_t channels, size_t size) {
    return size != 0 && channels >= size && (size == U8VEC_LANES || channels < 2 * size);
}

// `size` is a constant.
PF_INLINE void max_pixels(const pf_reduce_job *job, int windows, size_t size, bool flipped) {
    const int to_unsigned = flipped ? 128 : 0;
    u8vec floors[PF_POOL_GROUP];
    PF_UNROLLED (t, windows) {
        const int initial =
            job->initial[t] > (float)job->lowest ? (int)job->initial[t] : job->lowest;
        floors[t] = u8vec_splat((uint8_t)(initial + to_unsigned));
    }
    const u8vec ceiling = u8vec_splat((uint8_t)(job->highest + to_unsigned));
    const int most = size == U8VEC_LANES && windows == 1 ? BLOCK : 2;
    for (size_t turn = 0; turn < job->repeat; turn++) {
        const size_t input = turn * job->input_step;
        const size_t output = turn * job->output_step;
        size_t c = 0;
        for (; size == U8VEC_LANES && c + most * size <= job->channels; c += most * size)
            max_block(job, input + c, output + c, floors, ceiling, windows,
                      (block){most, size, (size_t)(most - 1) * size, flipped});
        for (; c < job->channels; c += 2 * size) {
            const size_t first = smaller(c, job->channels - size);
            const size_t last = smaller(c + size, job->channels - size) - first;
            max_block(job, input + first, output + first, floors, ceiling, windows,
                      (block){2, size, last, flipped});
        }
    }
}

PF_INLINE void max_if_widest(const pf_reduce_job *job, int windows, int halvings) {
    const size_t size = (size_t)U8VEC_LANES >> halvings;
    if (!is_widest(job->channels, size))
        return;
    if (job->is_signed)
        max_pixels(job, windows, size, true);
    else
        max_pixels(job, windows, size, false);
}

// Not a loop: Clang would learn each size too late, and call memcpy for every load.
PF_INLINE void max_bytes(const pf_reduce_job *given, int windows) {
    const pf_reduce_job job = *given;
    max_if_widest(&job, windows, 0);
    max_if_widest(&job, windows, 1);
    max_if_widest(&job, windows, 2);
    max_if_widest(&job, windows, 3);
    max_if_widest(&job, windows, 4);
    max_if_widest(&job, windows, 5);
    max_if_widest(&job, windows, 6);
}

// Sums are of unsigned bytes too, where they lie: two to a 32-bit lane, in 16 bits each.
typedef struct {
    i32vec all; // of whole lanes, from which the sums of the even bytes follow
    i32vec odd;
} byte_sums;

typedef struct {
    u8vec to_unsigned, lowest, highest;
    i32vec initial;
    vec scale;
} averager;

#define LANE_BYTES ((int)(U8VEC_LANES / VEC_LANES))

PF_INLINE void store_sums(const pf_reduce_job *job, const averager *with, byte_sums sums,
                          pf_address output, size_t channel, size_t size) {
    const i32vec even = sums.all - (sums.odd << 8);
    const i32vec by_byte[4] = {even & 0xffffU, sums.odd & 0xffffU, even >> 16, sums.odd >> 16};
    if (__builtin_expect(job->raw, 0)) {
        int32_t totals[LANE_BYTES][VEC_LANES];
        PF_UNROLLED (byte, LANE_BYTES)
            i32vec_store(totals[byte], by_byte[byte] + with->initial);
        for (size_t c = 0; c < size; c++)
            ((int32_t *)output)[channel + c] = totals[c % LANE_BYTES][c / LANE_BYTES];
        return;
    }
    vec exact[LANE_BYTES];
    PF_UNROLLED (byte, LANE_BYTES)
        exact[byte] = vec_mul(i32vec_to_float(by_byte[byte] + with->initial), with->scale);
    if (job->rescales)
        PF_UNROLLED (byte, LANE_BYTES)
            exact[byte] =
                vec_at_most(vec_at_least(vec_add(exact[byte], vec_broadcast(&job->output_zero)),
                                         vec_splat((float)job->lowest)),
                            vec_splat((float)job->highest));
    i32vec means = i32vec_splat(0);
    PF_UNROLLED (byte, LANE_BYTES)
        means |= (i32vec_of_bits(vec_add(exact[byte], vec_splat(PF_ROUNDER))) & 0xffU) << 8 * byte;
    const u8vec clamped = u8vec_min(
        u8vec_max((u8vec)((u8vec)means ^ with->to_unsigned), with->lowest), with->highest);
    u8vec_store((void *)(output + channel), (u8vec)(clamped ^ with->to_unsigned), size);
}

PF_INLINE void sum_block(const pf_reduce_job *job, const averager *with, size_t turn,
                         const size_t channels[2], size_t size) {
    byte_sums sums[2];
    PF_UNROLLED (v, 2)
        sums[v] = (byte_sums){i32vec_splat(0), i32vec_splat(0)};
    const size_t input = turn * job->input_step;
    PF_ROLLED
    for (size_t i = 0; i < job->tap_count; i++)
        PF_UNROLLED (v, 2) {
            const void *from = (const void *)(job->taps[i] + input + channels[v]);
            const i32vec x = (i32vec)(u8vec)(u8vec_load(from, size) ^ with->to_unsigned);
            sums[v].all += x;
            sums[v].odd += (i32vec)((i16vec)x >> 8);
        }
    PF_UNROLLED (v, 2)
        store_sums(job, with, sums[v], job->output[0] + turn * job->output_step, channels[v], size);
}

PF_INLINE void sum_if_widest(const pf_reduce_job *job, const averager *with, int halvings) {
    const size_t size = (size_t)U8VEC_LANES >> halvings;
    for (size_t turn = 0; is_widest(job->channels, size) && turn < job->repeat; turn++)
        for (size_t c = 0; c < job->channels; c += 2 * size) {
            const size_t last = job->channels - size;
            const size_t channels[2] = {smaller(c, last), smaller(c + size, last)};
            sum_block(job, with, turn, channels, size);
        }
}

static void sum_bytes(const pf_reduce_job *given) {
    const pf_reduce_job job = *given;
    const int to_unsigned = job.is_signed ? 128 : 0;
    // A mean that is rescaled has been clamped as a float.
    const averager with = {
        u8vec_splat((uint8_t)to_unsigned),
        u8vec_splat(job.rescales ? 0 : (uint8_t)(job.lowest + to_unsigned)),
        u8vec_splat(job.rescales ? UINT8_MAX : (uint8_t)(job.highest + to_unsigned)),
        i32vec_splat((uint32_t)((int32_t)job.initial[0] - to_unsigned * (int32_t)job.tap_count)),
        vec_splat(pf_scale_of_bytes(&job, 0))};
    sum_if_widest(&job, &with, 0);
    sum_if_widest(&job, &with, 1);
    sum_if_widest(&job, &with, 2);
    sum_if_widest(&job, &with, 3);
    sum_if_widest(&job, &with, 4);
    sum_if_widest(&job, &with, 5);
    sum_if_widest(&job, &with, 6);
}

#define DEFINE_GROUP(windows)                                                                      \
    static void max_##windows(const pf_reduce_job *job) {                                          \
        max_bytes(job, windows);                                                                   \
    }                                                                                              \
    static void down_##windows(const pf_reduce_job *job) {                                         \
        sum_lines(job, windows, true);                                                             \
    }                                                                                              \
    static void across_##windows(const pf_reduce_job *job) {                                       \
        sum_lines(job, windows, false);                                                            \
    }
DEFINE_GROUP(1)
DEFINE_GROUP(2)
DEFINE_GROUP(3)
DEFINE_GROUP(4)

const pf_pool_kernels PF_NAME(pool) = {.reduce = {{max_1, max_2, max_3, max_4}, {sum_bytes}},
                                       .sum_down = {down_1, down_2, down_3, down_4},
                                       .average_across = {across_1, across_2, across_3, across_4},
                                       .conclude = conclude};
