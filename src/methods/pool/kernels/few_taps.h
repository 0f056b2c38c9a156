// Pools small windows, whose count of taps is compiled in. Each tap is read in address order.
#ifndef PF_METHODS_POOL_KERNELS_FEW_TAPS_H
#define PF_METHODS_POOL_KERNELS_FEW_TAPS_H

#include "kernels/body.h"
#include "methods/pool/contract.h"

// By pairs, so that few operations wait for each other.
PF_INLINE vec total_of(const vec *taps, int count, pf_reduction reduction) {
    vec x[PF_FEW_TAPS];
    PF_UNROLLED (i, count)
        x[i] = taps[i];
    PF_UNROLLED (round, 4)
        PF_UNROLLED (i, count) {
            const int other = i + (1 << round);
            if (i % (2 << round) == 0 && other < count)
                x[i] = reduction == PF_SUM ? vec_add(x[i], x[other]) : vec_at_least(x[i], x[other]);
        }
    return x[0];
}

// Where a maximum that keeps NaN is slow, the plain one is taken, beside a sum that shows whether
// there was any. The two run on different pipes.
PF_INLINE vec pool_vector(const size_t *taps, int count, pf_address input, pf_reduction reduction,
                          vec scale, vec *nan_check) {
    vec x[PF_FEW_TAPS];
    PF_UNROLLED (i, count)
        x[i] = vec_load(floats_at(input + taps[i]));
    if (reduction == PF_SUM)
        return vec_mul(total_of(x, count, PF_SUM), scale);
    // The first tap's NaN would survive, but with other bits than a pf_reduce_fn gives it.
    if (!VEC_AT_LEAST_KEEPS_EITHER_NAN) {
        PF_UNROLLED (i, count)
            x[i] = vec_in_register(x[i]);
        *nan_check = vec_add(*nan_check, total_of(x, count, PF_SUM));
    }
    return total_of(x, count, PF_MAX);
}

PF_INLINE bool pool_few_taps(const pf_few_taps_job *given, pf_reduction reduction, int count) {
    const pf_few_taps_job job = *given;
    size_t taps[PF_FEW_TAPS];
    PF_UNROLLED (i, count)
        taps[i] = i == 0 ? 0 : opaque(job.taps[i] - job.taps[0]);
    const vec scale = vec_splat(job.scale);
    vec nan_check = vec_zero();
    // The last vector may overlap the one before.
    const size_t last = job.channels * sizeof(float) - VEC_BYTES;
    for (size_t row = 0; row < job.rows; row++) {
        pf_address input = job.taps[0] + row * job.input_row_step;
        pf_address output = job.output + row * job.output_row_step;
        for (size_t column = job.columns; column != 0; column--) {
            PF_ROLLED
            for (size_t c = 0; c < last; c += VEC_BYTES)
                vec_store(floats_at(output + c), pool_vector(taps, count, opaque(input + c),
                                                             reduction, scale, &nan_check));
            vec_store(floats_at(output + last),
                      pool_vector(taps, count, opaque(input + last), reduction, scale, &nan_check));
            input += job.input_step;
            output += job.output_step;
        }
    }
    return !vec_any(vec_is_nan(nan_check));
}

// The windows at every start are reduced, and half of them dropped. The second vector starts one
// early, so as to end on a tap.
PF_INLINE bool pool_halving(const pf_few_taps_job *given, size_t tap_count,
                            pf_reduction reduction) {
    const pf_few_taps_job job = *given;
    const size_t second = VEC_BYTES - sizeof(float);
    vec nan_check = vec_zero();
    for (size_t row = 0; row < job.rows; row++)
        for (size_t next = 0; next < job.columns; next += VEC_LANES) {
            const size_t column = smaller(next, job.columns - VEC_LANES) * sizeof(float);
            const size_t shift = row * job.input_row_step + 2 * column;
            vec sums[2];
            vec tops[2];
            PF_UNROLLED (v, 2)
                sums[v] = tops[v] = vec_load(floats_at(job.taps[0] + shift + v * second));
            PF_ROLLED
            for (size_t i = 1; i < tap_count; i++)
                PF_UNROLLED (v, 2) {
                    const vec x =
                        vec_in_register(vec_load(floats_at(job.taps[i] + shift + v * second)));
                    sums[v] = vec_add(sums[v], x);
                    tops[v] = vec_at_least(tops[v], x);
                }
            if (reduction == PF_MAX && !VEC_AT_LEAST_KEEPS_EITHER_NAN)
                nan_check = vec_add(nan_check, vec_add(sums[0], sums[1]));
            vec_store(floats_at(job.output + row * job.output_row_step + column),
                      reduction == PF_MAX
                          ? vec_evens_then_odds(tops[0], tops[1])
                          : vec_mul(vec_evens_then_odds(sums[0], sums[1]), vec_splat(job.scale)));
        }
    return !vec_any(vec_is_nan(nan_check));
}

static bool max_halving(const pf_few_taps_job *job, size_t tap_count) {
    return pool_halving(job, tap_count, PF_MAX);
}

static bool sum_halving(const pf_few_taps_job *job, size_t tap_count) {
    return pool_halving(job, tap_count, PF_SUM);
}

#define EACH_TAP_COUNT(X, ...)                                                                     \
    X(__VA_ARGS__, 1)                                                                              \
    X(__VA_ARGS__, 2)                                                                              \
    X(__VA_ARGS__, 3)                                                                              \
    X(__VA_ARGS__, 4)                                                                              \
    X(__VA_ARGS__, 5) X(__VA_ARGS__, 6) X(__VA_ARGS__, 7) X(__VA_ARGS__, 8) X(__VA_ARGS__, 9)
#define DEFINE_FEW_TAPS(name, reduction, count)                                                    \
    static bool name##_of_##count(const pf_few_taps_job *job) {                                    \
        return pool_few_taps(job, reduction, count);                                               \
    }
#define NAME_FEW_TAPS(name, count) name##_of_##count,
EACH_TAP_COUNT(DEFINE_FEW_TAPS, max, PF_MAX)
EACH_TAP_COUNT(DEFINE_FEW_TAPS, sum, PF_SUM)

#endif
