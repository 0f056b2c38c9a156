// Winograd's output transform along one axis, for any count of points and outputs.
#ifndef PF_METHODS_WINOGRAD_KERNELS_OUTPUT_H
#define PF_METHODS_WINOGRAD_KERNELS_OUTPUT_H

#include "methods/winograd/kernels/transform_types.h"

PF_INLINE float power_of(float base, int exponent) {
    double power = 1;
    // A fixed count: Clang half unrolls a loop whose count is not yet known, and then gives up.
    PF_UNROLLED (i, PF_MAX_OUTPUTS)
        power *= i < exponent ? base : 1;
    return (float)power;
}

PF_INLINE sum_vec product_at(pf_address from) {
    return sum_load((const void *)from);
}

// Output i is the sum of each point's i-th power times its product.
PF_INLINE void output_vector(sum_vec *y, pf_address from, size_t step, int points, int outputs) {
    const int zeros = zeros_in(points);
    if (points == 1)
        y[0] = product_at(from);
    pf_address next = from + zeros * step;
    PF_UNROLLED (pair, pairs_in(points)) {
        const sum_vec plus = sum_copy(product_at(nth_of(&next, step, 2 * pair)));
        const sum_vec minus = sum_copy(product_at(nth_of(&next, step, 2 * pair + 1)));
        const sum_vec even = sum_add_scaled(plus, minus, 1);
        const sum_vec odd = sum_add_scaled(plus, minus, -1);
        PF_UNROLLED (i, outputs) {
            const float power = power_of(POINT_PAIRS[points][pair], i);
            if (pair == 0 && i == outputs - 1)
                y[i] = sum_times(product_at(from + (points - 1) * step), INFINITY_WEIGHT(points));
            if (pair == 0 && i != outputs - 1)
                y[i] = sum_times(i % 2 == 0 ? even : odd, power);
            else
                y[i] = sum_add_scaled(y[i], i % 2 == 0 ? even : odd, power);
        }
    }
    if (zeros)
        y[0] = sum_add_scaled(y[0], product_at(from), 1);
}

PF_INLINE void transform_line(const pf_output_job *job, pf_steps at, size_t whole, int points,
                              int outputs, bool is_last) {
    PF_ROLLED
    for (size_t c = 0; c < job->channels; c = opaque(c + VEC_LANES)) {
        sum_vec y[PF_MAX_POINTS];
        output_vector(y, opaque(at.input + c * sizeof(word)), job->from_item, points, outputs);
        if (!is_last) {
            pf_address to = at.output + c * sizeof(word);
            PF_UNROLLED (i, outputs)
                sum_store((void *)nth_of(&to, job->to_item, i), y[i]);
            continue;
        }
        const sum_vec bias = sum_load((const word *)job->bias + c);
        PF_UNROLLED (i, outputs)
            y[i] = unscale_and_bias(job, y[i], bias);
        if (__builtin_expect(c < whole, 1))
            scatter_vector(job, y, outputs, at, c, false);
        else
            scatter_vector(job, y, outputs, at, c, true);
    }
}

PF_INLINE void transform_output(const pf_output_job *given, int points, int outputs, bool is_last) {
    const pf_output_job job = *given;
    const size_t whole =
        job.outputs == (size_t)outputs ? job.channels - job.channels % VEC_LANES : 0;
    for (size_t outer = 0; outer < job.outer.count; outer++) {
        pf_steps at = {job.from + outer * job.outer.from, job.to + outer * job.outer.to,
                       job.residual + outer * job.outer.residual};
        for (size_t left = job.inner.count; left != 0; left--) {
            transform_line(&job, at, whole, points, outputs, is_last);
            at.input += job.inner.from;
            at.output += job.inner.to;
            at.residual += job.inner.residual;
        }
    }
}

#endif
