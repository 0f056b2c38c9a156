// Winograd's input and output transforms along one axis, for any count of points. Every
// coefficient is a constant once the count is.
#include "methods/winograd/kernels/transform_types.h"

PF_INLINE int pairs_in(int points) {
    return (points - 1) / 2;
}

PF_INLINE int zeros_in(int points) {
    return 1 - points % 2;
}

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

PF_INLINE void locate(pf_address *items, int count, const pf_grid *grid, const pf_array *array,
                      size_t line, bool in_tensor) {
    PF_UNROLLED (i, count)
        items[i] = in_tensor ? pf_grid_address(grid, line, (size_t)i)
                             : array->base + line * array->line + i * array->item;
}

PF_INLINE void transform_input(const pf_transform_job *given, int points, bool gather) {
    const pf_transform_job job = *given;
    const uint8_t flip = job.epilogue->quant.flip;
    const size_t tail = gather ? job.channels % INPUT_LANES : 0;
    const size_t whole = job.channels - tail;
    for (size_t line = 0; line < job.lines; line++) {
        pf_address from[PF_MAX_POINTS];
        input_vec d[PF_MAX_POINTS];
        locate(from, points, &job.tensor, &job.from, line, gather);
        const pf_address to = job.to.base + line * job.to.line;
        size_t size = INPUT_SIZE;
        if (gather)
            size = ELEMENT_SIZE;
        PF_ROLLED
        for (size_t c = 0; c < whole * size; c = opaque(c + INPUT_LANES * size)) {
            PF_UNROLLED (i, points)
                d[i] = gather ? input_gather(from[i] + c, 0, flip) : input_load(from[i] + c);
            input_vector(d, to + c * (INPUT_SIZE / size), job.to.item, points);
        }
        if (tail != 0) {
            PF_UNROLLED (i, points)
                d[i] = input_gather(from[i] + whole * size, tail, flip);
            input_vector(d, to + whole * INPUT_SIZE, job.to.item, points);
        }
    }
}

#if defined(VEC_HAS_MASKED_LOAD) && !defined(PF_INTEGER)
PF_INLINE void merge_input(const pf_transform_job *given, int points) {
    const pf_transform_job job = *given;
    for (size_t line = 0; line < job.lines; line++) {
        vec d[PF_MAX_POINTS];
        PF_UNROLLED (i, points)
            d[i] = vec_zero();
        PF_ROLLED
        for (size_t piece = 0; piece < job.piece_count; piece++)
            PF_UNROLLED (i, points) {
                const pf_address from = pf_grid_address(&job.pieces[piece], line, (size_t)i);
                d[i] = vec_fill_lanes(d[i], from, piece * job.channels, job.channels);
            }
        input_vector(d, job.to.base + line * job.to.line, job.to.item, points);
    }
}

#define DEFINE_MERGE(points)                                                                       \
    static void merge_##points(const pf_transform_job *job) {                                      \
        merge_input(job, points);                                                                  \
    }
#define NAME_MERGE(points) merge_##points
#else
#define DEFINE_MERGE(points)
#define NAME_MERGE(points) NULL
#endif

PF_INLINE float power_of(float base, int exponent) {
    double power = 1;
    // A fixed count: Clang half unrolls a loop whose count is not yet known, and then gives up.
    PF_UNROLLED (i, PF_MAX_OUTPUTS)
        power *= i < exponent ? base : 1;
    return (float)power;
}

PF_INLINE sum_vec product_at(pf_address from, size_t step, int point) {
    return sum_load((const void *)(from + point * step));
}

// Output i is the sum of each point's i-th power times its product.
PF_INLINE void output_vector(sum_vec *y, pf_address from, size_t step, int points, int outputs) {
    const int zeros = zeros_in(points);
    PF_UNROLLED (pair, pairs_in(points)) {
        const sum_vec plus = product_at(from, step, zeros + 2 * pair);
        const sum_vec minus = product_at(from, step, zeros + 2 * pair + 1);
        const sum_vec by_parity[2] = {sum_add_scaled(plus, minus, 1),
                                      sum_add_scaled(plus, minus, -1)};
        PF_UNROLLED (i, outputs) {
            const float power = power_of(POINT_PAIRS[points][pair], i);
            if (pair == 0 && i == outputs - 1)
                y[i] = sum_times(product_at(from, step, points - 1), INFINITY_WEIGHT(points));
            if (pair == 0 && i != outputs - 1)
                y[i] = sum_times(by_parity[i % 2], power);
            else
                y[i] = sum_add_scaled(y[i], by_parity[i % 2], power);
        }
    }
    if (zeros)
        y[0] = sum_add_scaled(y[0], product_at(from, step, 0), 1);
}

typedef enum { BETWEEN_AXES, STORED_WITH_BIAS, SCATTERED } output_stage;

PF_INLINE void transform_output(const pf_transform_job *given, int points, int outputs,
                                output_stage stage) {
    const pf_transform_job job = *given;
    const output_constants with = output_constants_of(&job);
    for (size_t line = 0; line < job.lines; line++) {
        pf_address to[PF_MAX_POINTS];
        locate(to, outputs, &job.tensor, &job.to, line, stage == SCATTERED);
        const word *from = (const word *)(job.from.base + line * job.from.line);
        PF_ROLLED
        for (size_t c = 0; c < job.channels; c = opaque(c + VEC_LANES)) {
            sum_vec y[PF_MAX_POINTS];
            output_vector(y, (pf_address)(from + c), job.from.item, points, outputs);
            const sum_vec bias =
                stage != BETWEEN_AXES ? sum_load((const word *)job.bias + c) : sum_zero();
            PF_UNROLLED (i, outputs) {
                if (stage == SCATTERED)
                    scatter(&with, to[i], c, unscale_and_bias(&with, y[i], bias));
                else
                    sum_store((word *)to[i] + c, stage == STORED_WITH_BIAS
                                                     ? unscale_and_bias(&with, y[i], bias)
                                                     : y[i]);
            }
        }
    }
}

#define EACH_POINTS(X) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10)
#define EACH_OUTPUTS(X, points)                                                                    \
    X(points, 2) X(points, 3) X(points, 4) X(points, 5) X(points, 6) X(points, 7) X(points, 8)

#define DEFINE_STAGE(name, stage, points, outputs)                                                 \
    static void name##_##points##to##outputs(const pf_transform_job *job) {                        \
        if ((outputs) < (points) && (points) <= MOST_POINTS)                                       \
            transform_output(job, points, outputs, stage);                                         \
    }
#define DEFINE_OUTPUTS(points, outputs)                                                            \
    DEFINE_STAGE(output, BETWEEN_AXES, points, outputs)                                            \
    DEFINE_STAGE(output_with_bias, STORED_WITH_BIAS, points, outputs)                              \
    DEFINE_STAGE(scatter, SCATTERED, points, outputs)
#define DEFINE_INPUT(name, gather, points)                                                         \
    static void name##_##points(const pf_transform_job *job) {                                     \
        if ((points) <= MOST_POINTS)                                                               \
            transform_input(job, points, gather);                                                  \
    }
#define DEFINE_POINTS(points)                                                                      \
    DEFINE_MERGE(points)                                                                           \
    DEFINE_INPUT(gather, true, points)                                                             \
    DEFINE_INPUT(input, false, points) EACH_OUTPUTS(DEFINE_OUTPUTS, points)
EACH_POINTS(DEFINE_POINTS)

#define NAME_INPUT(name, points) (points) <= MOST_POINTS ? name##_##points : NULL
#define NAME_STAGE(name, points, outputs)                                                          \
    (outputs) < (points) && (points) <= MOST_POINTS ? name##_##points##to##outputs : NULL
#define LIST_OUTPUTS(points, outputs)                                                              \
    .output[points][outputs] = NAME_STAGE(output, points, outputs),                                \
    .output_with_bias[points][outputs] = NAME_STAGE(output_with_bias, points, outputs),            \
    .scatter[points][outputs] = NAME_STAGE(scatter, points, outputs),
#define LIST_POINTS(points)                                                                        \
    .gather[points] = NAME_INPUT(gather, points), .merge[points] = NAME_MERGE(points),             \
    .input[points] = NAME_INPUT(input, points), EACH_OUTPUTS(LIST_OUTPUTS, points)
extern const pf_product_kernel PF_NAME(products)[];
const pf_winograd_kernels PF_NAME(winograd) = {.products = PF_NAME(products),
                                               EACH_POINTS(LIST_POINTS)};
