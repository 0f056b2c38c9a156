// Winograd's input and output transforms along one axis, for any count of points. Every
// coefficient is a constant once the count is.
#include "kernels/body.h"

PF_INLINE int pairs_in(int points) {
    return (points - 1) / 2;
}

PF_INLINE int zeros_in(int points) {
    return 1 - points % 2;
}

// Applies the product of (x^2 - a^2) over the pairs but `left_out` to the sequence `d`, in which x
// is a shift by one.
PF_INLINE vec apply_pairs(const vec *d, int points, int left_out) {
    double coefficients[PF_MAX_PAIRS + 1] = {1}; // from the highest power down
    PF_UNROLLED (pair, PF_MAX_PAIRS) {
        const double a = pair == left_out ? 0 : pf_point_pairs[points][pair];
        PF_UNROLLED (back, PF_MAX_PAIRS)
            coefficients[PF_MAX_PAIRS - back] -= a * a * coefficients[PF_MAX_PAIRS - back - 1];
    }
    const int degree = pairs_in(points) - (left_out >= 0);
    vec sum = d[2 * (size_t)degree];
    PF_UNROLLED (i, degree)
        sum = vec_fma(d[2 * (size_t)(degree - 1 - i)], vec_splat((float)coefficients[i + 1]), sum);
    return sum;
}

// sum + x * scale, without the multiply where a constant allows.
PF_INLINE vec add_scaled(vec sum, vec x, float scale) {
    if (scale == 1)
        return vec_add(sum, x);
    return scale == -1 ? vec_sub(sum, x) : vec_fma(x, vec_splat(scale), sum);
}

PF_INLINE void input_vector(const pf_address *from, size_t shift, pf_address to, size_t step,
                            int points, bool partial, size_t count) {
    vec d[PF_MAX_POINTS];
    PF_UNROLLED (i, points)
        d[i] = vec_in_register(vec_load_some(floats_at(from[i] + shift), partial, count));
    const int zeros = zeros_in(points);
    if (zeros)
        vec_store(floats_at(to), apply_pairs(d, points, -1));
    PF_UNROLLED (pair, pairs_in(points)) {
        const float a = pf_point_pairs[points][pair];
        const vec even = apply_pairs(d + zeros, points, pair);
        const vec odd = apply_pairs(d + zeros + 1, points, pair);
        vec_store(floats_at(to + (zeros + 2 * pair) * step), add_scaled(odd, even, a));
        vec_store(floats_at(to + (zeros + 2 * pair + 1) * step), add_scaled(odd, even, -a));
    }
    vec_store(floats_at(to + (points - 1) * step), apply_pairs(d + zeros, points, -1));
}

PF_INLINE void locate(pf_address *items, int count, const pf_grid *grid, const pf_array *array,
                      size_t line, bool in_tensor) {
    PF_UNROLLED (i, count) {
        if (in_tensor)
            items[i] = grid->base + ((grid->lines[line].offset + grid->items[i].offset) &
                                     grid->lines[line].mask & grid->items[i].mask);
        else
            items[i] = array->base + line * array->line + i * array->item;
    }
}

PF_INLINE void transform_input(const pf_transform_job *given, int points, bool gather) {
    const pf_transform_job job = *given;
    const size_t tail = gather ? job.channels % VEC_LANES : 0;
    const size_t bytes = (job.channels - tail) * sizeof(float);
    for (size_t line = 0; line < job.lines; line++) {
        pf_address from[PF_MAX_POINTS];
        locate(from, points, &job.tensor, &job.from, line, gather);
        const pf_address to = job.to.base + line * job.to.line;
        PF_ROLLED
        for (size_t c = 0; c < bytes; c = opaque(c + VEC_BYTES))
            input_vector(from, c, to + c, job.to.item, points, false, 0);
        if (tail != 0)
            input_vector(from, bytes, to + bytes, job.to.item, points, true, tail);
    }
}

PF_INLINE float power_of(float base, int exponent) {
    double power = 1;
    PF_UNROLLED (i, exponent)
        power *= base;
    return (float)power;
}

// Output i is the sum of each point's i-th power times its product.
PF_INLINE void output_vector(vec *y, pf_address from, size_t step, int points, int outputs) {
    const int zeros = zeros_in(points);
    PF_UNROLLED (pair, pairs_in(points)) {
        const vec plus = vec_load(floats_at(from + (zeros + 2 * pair) * step));
        const vec minus = vec_load(floats_at(from + (zeros + 2 * pair + 1) * step));
        const vec by_parity[2] = {vec_add(plus, minus), vec_sub(plus, minus)};
        PF_UNROLLED (i, outputs) {
            const float power = power_of(pf_point_pairs[points][pair], i);
            if (pair != 0)
                y[i] = add_scaled(y[i], by_parity[i % 2], power);
            else if (i == outputs - 1)
                y[i] = add_scaled(vec_load(floats_at(from + (points - 1) * step)), by_parity[i % 2],
                                  power);
            else
                y[i] = power == 1 ? by_parity[i % 2] : vec_mul(by_parity[i % 2], vec_splat(power));
        }
    }
    if (zeros)
        y[0] = vec_add(y[0], vec_load(floats_at(from)));
}

PF_INLINE void transform_output(const pf_transform_job *given, int points, int outputs,
                                bool scatter) {
    const pf_transform_job job = *given;
    const vec min = vec_splat(job.min);
    const vec max = vec_splat(job.max);
    for (size_t line = 0; line < job.lines; line++) {
        pf_address to[PF_MAX_POINTS];
        locate(to, outputs, &job.tensor, &job.to, line, scatter);
        const pf_address from = job.from.base + line * job.from.line;
        PF_ROLLED
        for (size_t c = 0; c < job.channels * sizeof(float); c = opaque(c + VEC_BYTES)) {
            vec y[PF_MAX_POINTS];
            output_vector(y, from + c, job.from.item, points, outputs);
            const vec bias = scatter ? vec_load(floats_at((pf_address)job.bias + c)) : min;
            PF_UNROLLED (i, outputs)
                vec_store(floats_at(to[i] + c),
                          scatter ? vec_at_most(vec_at_least(vec_add(y[i], bias), min), max)
                                  : y[i]);
        }
    }
}

#define EACH_POINTS(X) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10)
#define EACH_OUTPUTS(X, points)                                                                    \
    X(points, 2) X(points, 3) X(points, 4) X(points, 5) X(points, 6) X(points, 7) X(points, 8)

#define DEFINE_OUTPUTS(points, outputs)                                                            \
    static void output_##points##to##outputs(const pf_transform_job *job) {                        \
        if ((outputs) < (points))                                                                  \
            transform_output(job, points, outputs, false);                                         \
    }                                                                                              \
    static void scatter_##points##to##outputs(const pf_transform_job *job) {                       \
        if ((outputs) < (points))                                                                  \
            transform_output(job, points, outputs, true);                                          \
    }
#define DEFINE_POINTS(points)                                                                      \
    static void gather_##points(const pf_transform_job *job) {                                     \
        transform_input(job, points, true);                                                        \
    }                                                                                              \
    static void input_##points(const pf_transform_job *job) {                                      \
        transform_input(job, points, false);                                                       \
    }                                                                                              \
    EACH_OUTPUTS(DEFINE_OUTPUTS, points)
EACH_POINTS(DEFINE_POINTS)

#define LIST_OUTPUTS(points, outputs)                                                              \
    .output[points][outputs] = output_##points##to##outputs,                                       \
    .scatter[points][outputs] = scatter_##points##to##outputs,
#define LIST_POINTS(points)                                                                        \
    .gather[points] = gather_##points, .input[points] = input_##points,                            \
    EACH_OUTPUTS(LIST_OUTPUTS, points)
const pf_transform_kernels PF_NAME(transform) = {EACH_POINTS(LIST_POINTS)};
