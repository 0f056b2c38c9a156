// The last step of a staged pool: from totals to results.
#ifndef PF_METHODS_POOL_KERNELS_CONCLUDE_H
#define PF_METHODS_POOL_KERNELS_CONCLUDE_H

#include "kernels/activation.h"
#include "methods/pool/contract.h"
#ifdef PF_INTEGER
#include "kernels/quantised.h"

// The remainder settles the rounding, so the quotient need not be exact.
PF_INLINE vec mean_away_from_zero(vec total, vec count) {
    const vec magnitude = vec_abs(total);
    const vec whole = i32vec_to_float(i32vec_truncate(vec_div(magnitude, count)));
    const vec rest = vec_sub(magnitude, vec_mul(whole, count));
    const vec rounded =
        vec_select(vec_less(vec_add(rest, rest), count), whole, vec_add(whole, vec_splat(1)));
    return by_sign(total, vec_sub(vec_zero(), rounded), rounded);
}

PF_INLINE vec mean_of(const pf_conclude_job *job, vec total, vec count) {
    if (job->mean_scale == 0)
        return mean_away_from_zero(total, count);
    const vec sum = vec_sub(total, vec_mul(count, vec_splat(job->input_zero)));
    const vec mean = vec_add(vec_mul(sum, vec_div_exactly(vec_splat(job->mean_scale), count)),
                             vec_splat(job->output_zero));
    // A mean too large for this to round is clamped in any case.
    return vec_sub(vec_add(mean, vec_splat(PF_ROUNDER)), vec_splat(PF_ROUNDER));
}

PF_INLINE void store_result(const pf_conclude_job *job, size_t i, vec x, bool partial,
                            size_t count) {
    const i32vec bytes = i32vec_truncate(vec_at_most(vec_at_least(x, vec_splat((float)job->lowest)),
                                                     vec_splat((float)job->highest)));
    if (partial)
        store_few_narrowed((pf_address)job->totals + i, bytes, count);
    else
        i32vec_store_bytes((char *)job->totals + i, bytes);
}

#else

PF_INLINE vec mean_of(const pf_conclude_job *job, vec total, vec count) {
    (void)job;
    return vec_div(total, count);
}

PF_INLINE void store_result(const pf_conclude_job *job, size_t i, vec x, bool partial,
                            size_t count) {
    vec_store_some(job->totals + i, x, partial, count);
}

#endif

PF_INLINE void conclude_vector(const pf_conclude_job *job, size_t i, bool is_mean, bool root,
                               bool partial, size_t count) {
    vec x = vec_load_some(job->totals + i, partial, count);
    if (is_mean) {
        const vec one = vec_splat(1);
        const vec taps =
            vec_mul(vec_load_some(job->counts + i, partial, count), vec_splat(job->factor));
        x = vec_select(vec_less(taps, one), vec_splat(job->nothing),
                       mean_of(job, x, vec_at_least(taps, one)));
    }
    store_result(job, i, root ? vec_sqrt(x) : x, partial, count);
}

PF_INLINE void conclude_as(const pf_conclude_job *job, bool is_mean, bool root) {
    size_t i = 0;
    PF_ROLLED
    for (; i + VEC_LANES <= job->length; i += VEC_LANES)
        conclude_vector(job, i, is_mean, root, false, 0);
    if (i < job->length)
        conclude_vector(job, i, is_mean, root, true, job->length - i);
}

static void conclude(const pf_conclude_job *given) {
    const pf_conclude_job job = *given;
    if (job.counts != NULL)
        conclude_as(&job, true, false);
    else if (ELEMENT_SIZE == 1)
        conclude_as(&job, false, false);
    else if (job.root)
        conclude_as(&job, false, true);
}

#endif
