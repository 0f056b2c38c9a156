// Pooling: reduces a list of taps, a few vectors of channels at a time.
#include "kernels/body.h"

#define BLOCK 4 // vectors

PF_INLINE vec combine(vec total, vec x, pf_reduction reduction) {
    switch (reduction) {
    case PF_MAX: return vec_max(total, x);
    case PF_SUM_ABS: return vec_add(total, vec_abs(x));
    case PF_SUM_SQUARES: return vec_fma(x, x, total);
    default: return vec_add(total, x);
    }
}

#ifdef VEC_MAX_IS_SLOW
// A maximum that loses NaNs, beside a sum that shows whether there was one: the two run on
// different pipes. Returns false if the exact maximum is needed.
PF_INLINE bool try_quick_max(vec *totals, const pf_reduce_job *job, size_t shift, int vectors) {
    vec best[BLOCK];
    vec witness[BLOCK];
    PF_UNROLLED (v, vectors)
        best[v] = totals[v];
    PF_UNROLLED (v, vectors)
        witness[v] = vec_zero();
    PF_ROLLED
    for (size_t i = 0; i < job->tap_count; i++) {
        const float *tap = floats_at(job->taps[i] + shift);
        PF_UNROLLED (v, vectors) {
            const vec x = vec_in_register(vec_load(tap + (size_t)v * VEC_LANES));
            best[v] = vec_at_least(best[v], x);
            witness[v] = vec_add(witness[v], x);
        }
    }
    PF_UNROLLED (v, vectors - 1)
        witness[0] = vec_add(witness[0], witness[v + 1]);
    if (__builtin_expect(vec_any(vec_is_nan(witness[0])), 0))
        return false;
    PF_UNROLLED (v, vectors)
        totals[v] = best[v];
    return true;
}
#endif

PF_INLINE void reduce_block(const pf_reduce_job *job, size_t shift, float *output,
                            pf_reduction reduction, int vectors, bool partial, size_t count) {
    vec totals[BLOCK];
    PF_UNROLLED (v, vectors)
        totals[v] = vec_splat(job->initial);
    bool done = false;
#ifdef VEC_MAX_IS_SLOW
    done = reduction == PF_MAX && vectors == BLOCK && try_quick_max(totals, job, shift, vectors);
#endif
    if (!done) {
        PF_ROLLED
        for (size_t i = 0; i < job->tap_count; i++) {
            const float *tap = floats_at(job->taps[i] + shift);
            PF_UNROLLED (v, vectors) {
                const vec x = vec_load_some(tap + (size_t)v * VEC_LANES, partial, count);
                totals[v] = combine(totals[v], x, reduction);
            }
        }
    }
    PF_UNROLLED (v, vectors) {
        if (reduction == PF_SUM)
            totals[v] = vec_mul(totals[v], vec_splat(job->scale));
        if (reduction == PF_SUM_SQUARES && job->root)
            totals[v] = vec_sqrt(totals[v]);
        vec_store_some(output + (size_t)v * VEC_LANES, totals[v], partial, count);
    }
}

PF_INLINE void reduce(const pf_reduce_job *given, pf_reduction reduction) {
    const pf_reduce_job job = *given;
    const size_t block = (size_t)BLOCK * VEC_LANES;
    for (size_t turn = 0; turn < job.repeat; turn++) {
        const size_t shift = turn * job.step.input;
        float *output = floats_at(job.output + turn * job.step.output);
        size_t c = 0;
        for (; c + block <= job.channels; c += block)
            reduce_block(&job, shift + c * sizeof(float), output + c, reduction, BLOCK, false, 0);
        for (; c + VEC_LANES <= job.channels; c += VEC_LANES)
            reduce_block(&job, shift + c * sizeof(float), output + c, reduction, 1, false, 0);
        if (c < job.channels)
            reduce_block(&job, shift + c * sizeof(float), output + c, reduction, 1, true,
                         job.channels - c);
    }
}

static void reduce_max(const pf_reduce_job *job) {
    reduce(job, PF_MAX);
}

static void reduce_sum(const pf_reduce_job *job) {
    reduce(job, PF_SUM);
}

static void reduce_sum_abs(const pf_reduce_job *job) {
    reduce(job, PF_SUM_ABS);
}

static void reduce_sum_squares(const pf_reduce_job *job) {
    reduce(job, PF_SUM_SQUARES);
}

PF_INLINE void argmax_vector(const pf_address *taps, size_t tap_count, size_t channel, float *best,
                             float *winner, bool partial, size_t count) {
    vec top = vec_load(best + channel);
    vec top_tap = vec_splat(-1);
    vec tap = vec_zero();
    PF_ROLLED
    for (size_t i = 0; i < tap_count; i++) {
        const vec x = vec_load_some(floats_at(taps[i]) + channel, partial, count);
        const vec_mask wins = vec_either(vec_less(top, x), vec_is_nan(x));
        top = vec_select(wins, x, top);
        top_tap = vec_select(wins, tap, top_tap);
        tap = vec_add(tap, vec_splat(1));
    }
    vec_store(best + channel, top);
    vec_store(winner + channel, top_tap);
}

static void argmax(const pf_address *taps, size_t tap_count, size_t channels, float *best,
                   float *winner) {
    size_t c = 0;
    for (; c + VEC_LANES <= channels; c += VEC_LANES)
        argmax_vector(taps, tap_count, c, best, winner, false, 0);
    if (c < channels)
        argmax_vector(taps, tap_count, c, best, winner, true, channels - c);
}

const pf_pool_kernels PF_NAME(pool) = {
    {reduce_max, reduce_sum, reduce_sum_abs, reduce_sum_squares},
    argmax,
};
