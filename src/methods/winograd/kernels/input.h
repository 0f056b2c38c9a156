// Winograd's input transform along one axis, for any count of points. Every coefficient is a
// constant once the count is.
#ifndef PF_METHODS_WINOGRAD_KERNELS_INPUT_H
#define PF_METHODS_WINOGRAD_KERNELS_INPUT_H

#include "methods/winograd/kernels/transform_types.h"

// Applies the product of (x^2 - a^2) over the pairs but `left_out` to the sequence `d`, in which x
// is a shift by one.
PF_INLINE input_vec apply_pairs(const input_vec *d, int points, int left_out) {
    double coefficients[PF_MAX_PAIRS + 1] = {1}; // from the highest power down
    PF_UNROLLED (pair, PF_MAX_PAIRS) {
        const double a = pair == left_out ? 0 : POINT_PAIRS[points][pair];
        PF_UNROLLED (back, PF_MAX_PAIRS)
            coefficients[PF_MAX_PAIRS - back] -= a * a * coefficients[PF_MAX_PAIRS - back - 1];
    }
    const int degree = pairs_in(points) - (left_out >= 0);
    input_vec sum = d[2 * (size_t)degree];
    PF_UNROLLED (i, degree)
        sum = input_add_scaled(sum, d[2 * (size_t)(degree - 1 - i)], (float)coefficients[i + 1]);
    return sum;
}

PF_INLINE void input_vector(const input_vec *d, pf_address to, size_t step, int points) {
    const int zeros = zeros_in(points);
    if (zeros)
        input_store(to, apply_pairs(d, points, -1));
    // Infinity goes before the pairs, which frees the last input's register.
    input_store(to + (points - 1) * step, apply_pairs(d + zeros, points, -1));
    PF_UNROLLED (pair, pairs_in(points)) {
        const float a = POINT_PAIRS[points][pair];
        const input_vec even = apply_pairs(d + zeros, points, pair);
        const input_vec odd = apply_pairs(d + zeros + 1, points, pair);
        input_store(to + (zeros + 2 * pair) * step, input_add_scaled(odd, even, a));
        input_store(to + (zeros + 2 * pair + 1) * step, input_add_scaled(odd, even, -a));
    }
}

typedef enum { TRANSFORMED, TENSOR, MASKED_TENSOR } input_source;

// `count` is 0 for a whole vector.
PF_INLINE void transform_vector(const pf_input_job *job, size_t offset, pf_address to, int points,
                                input_source source, size_t count) {
    input_vec d[PF_MAX_POINTS];
    PF_UNROLLED (i, points) {
        const pf_address from =
            job->from[i] + (source == MASKED_TENSOR ? offset & job->masks[i] : offset);
        d[i] = source == TRANSFORMED ? input_load(from) : input_gather(from, count, job->flip);
    }
    input_vector(d, to, job->to_item, points);
}

PF_INLINE void transform_input(const pf_input_job *given, int points, input_source source) {
    const pf_input_job job = *given;
    const size_t size = source == TRANSFORMED ? INPUT_SIZE : ELEMENT_SIZE;
    const size_t tail = source == TRANSFORMED ? 0 : job.channels % INPUT_LANES;
    const size_t whole = (job.channels - tail) * size;
    for (size_t outer = 0; outer < job.outer.count; outer++) {
        size_t line = outer * job.outer.from;
        pf_address line_to = job.to + outer * job.outer.to;
        for (size_t left = job.inner.count; left != 0;
             left--, line += job.inner.from, line_to += job.inner.to) {
            size_t offset = line;
            pf_address to = line_to;
            PF_ROLLED
            for (; offset != line + whole; offset = opaque(offset + INPUT_LANES * size),
                                           to = opaque(to + INPUT_LANES * INPUT_SIZE))
                transform_vector(&job, offset, to, points, source, 0);
            if (tail != 0)
                transform_vector(&job, offset, to, points, source, tail);
        }
    }
}

#endif
