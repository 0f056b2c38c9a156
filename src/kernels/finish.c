// The whole epilogue, for any activation and channel count, on sums that are in memory.
#include "kernels/activation.h"

PF_INLINE void finish_with(const pf_epilogue *epilogue, const pf_sums *given,
                           padfuse_activation activation, bool has_residual) {
    const pf_sums sums = *given;
    const vec min = vec_splat(epilogue->min);
    const vec max = vec_splat(epilogue->max);
    const vec slope = vec_splat(epilogue->slope);
    const size_t tail = sums.channels % VEC_LANES;
    const size_t whole = sums.channels - tail;
    for (size_t pixel = 0; pixel < sums.pixels; pixel++) {
        const float *values = (const float *)sums.values + pixel * sums.pitch;
        float *output = floats_at(sums.output[pixel] + sums.output_shift);
        const float *residual =
            has_residual ? floats_at(sums.residual[pixel] + sums.residual_shift) : NULL;
        PF_ROLLED
        for (size_t c = 0; c < whole; c += VEC_LANES) {
            vec x = vec_load(values + c);
            if (has_residual)
                x = vec_add(x, vec_load(residual + c));
            vec_store(output + c, activate(x, activation, min, max, slope));
        }
        if (tail != 0) {
            vec x = vec_load_partial(values + whole, tail);
            if (has_residual)
                x = vec_add(x, vec_load_partial(residual + whole, tail));
            vec_store_partial(output + whole, activate(x, activation, min, max, slope), tail);
        }
    }
}

PF_INLINE void finish_as(const pf_epilogue *epilogue, const pf_sums *sums,
                         padfuse_activation activation) {
    if (epilogue->residual)
        finish_with(epilogue, sums, activation, true);
    else
        finish_with(epilogue, sums, activation, false);
}

// Vectors from any pixels wait here, so that the logistic function always has a few to work on.
enum { QUEUE = 16 * LOGISTIC_VECTORS };
typedef struct {
    float values[QUEUE * VEC_LANES];
    float *outputs[QUEUE];
} queue;

// A few adjacent vectors. `is_gated` and `partial` are constants.
PF_INLINE void store_logistic(const float *values, float *const *outputs, bool is_gated,
                              bool partial, size_t lanes) {
    vec x[LOGISTIC_VECTORS];
    vec denominators[LOGISTIC_VECTORS];
    PF_UNROLLED (i, LOGISTIC_VECTORS)
        x[i] = vec_load(values + (size_t)i * VEC_LANES);
    logistic_denominators(x, denominators);
    // The numerators are loaded again, since no registers are left to keep them.
    keep_order();
    PF_UNROLLED (i, LOGISTIC_VECTORS) {
        const vec numerator = is_gated ? vec_load(values + (size_t)i * VEC_LANES) : vec_splat(1);
        vec_store_some(outputs[i], vec_div(numerator, denominators[i]), partial, lanes);
    }
}

// The last vector fills any places that are left.
PF_INLINE void flush(queue *q, size_t count, bool is_gated, bool partial, size_t lanes) {
    for (; count % LOGISTIC_VECTORS != 0; count++) {
        vec_store(q->values + count * VEC_LANES, vec_load(q->values + (count - 1) * VEC_LANES));
        q->outputs[count] = q->outputs[count - 1];
    }
    PF_ROLLED
    for (size_t first = 0; first < count; first += LOGISTIC_VECTORS)
        store_logistic(q->values + first * VEC_LANES, q->outputs + first, is_gated, partial, lanes);
}

// These channels of every pixel: whole vectors, or with `partial` less than one.
PF_INLINE void queue_channels(const pf_sums *sums, bool has_residual, size_t begin, size_t end,
                              bool is_gated, bool partial) {
    queue q;
    size_t count = 0;
    for (size_t pixel = 0; pixel < sums->pixels; pixel++) {
        const float *values = (const float *)sums->values + pixel * sums->pitch;
        float *output = floats_at(sums->output[pixel] + sums->output_shift);
        for (size_t c = begin; c < end; c += VEC_LANES) {
            vec x = vec_load_some(values + c, partial, end - begin);
            if (has_residual)
                x = vec_add(
                    x, vec_load_some(floats_at(sums->residual[pixel] + sums->residual_shift) + c,
                                     partial, end - begin));
            vec_store(q.values + count * VEC_LANES, x);
            q.outputs[count++] = output + c;
            if (count == QUEUE) {
                flush(&q, QUEUE, is_gated, partial, end - begin);
                count = 0;
            }
        }
    }
    flush(&q, count, is_gated, partial, end - begin);
}

// The sigmoid, or with `is_gated` its product with x.
PF_INLINE void finish_logistic(const pf_epilogue *epilogue, const pf_sums *given, bool is_gated) {
    const pf_sums sums = *given;
    const size_t whole = sums.channels - sums.channels % VEC_LANES;
    // Long pixels need no queue.
    const size_t step = (size_t)LOGISTIC_VECTORS * VEC_LANES;
    const size_t direct = epilogue->residual ? 0 : whole - whole % step;
    for (size_t pixel = 0; pixel < sums.pixels && direct != 0; pixel++) {
        const float *values = (const float *)sums.values + pixel * sums.pitch;
        float *output = floats_at(sums.output[pixel] + sums.output_shift);
        PF_ROLLED
        for (size_t c = 0; c < direct; c += step) {
            float *outputs[LOGISTIC_VECTORS];
            PF_UNROLLED (i, LOGISTIC_VECTORS)
                outputs[i] = output + c + (size_t)i * VEC_LANES;
            store_logistic(values + c, outputs, is_gated, false, 0);
        }
    }
    if (direct != whole)
        queue_channels(&sums, epilogue->residual, direct, whole, is_gated, false);
    if (whole != sums.channels)
        queue_channels(&sums, epilogue->residual, whole, sums.channels, is_gated, true);
}

void PF_NAME(finish)(const pf_epilogue *epilogue, const pf_sums *sums) {
    switch (epilogue->activation) {
    case PADFUSE_ACT_LEAKY: finish_as(epilogue, sums, PADFUSE_ACT_LEAKY); break;
    case PADFUSE_ACT_HARDSWISH: finish_as(epilogue, sums, PADFUSE_ACT_HARDSWISH); break;
    case PADFUSE_ACT_SILU: finish_logistic(epilogue, sums, true); break;
    case PADFUSE_ACT_SIGMOID: finish_logistic(epilogue, sums, false); break;
    case PADFUSE_ACT_TANH: finish_as(epilogue, sums, PADFUSE_ACT_TANH); break;
    case PADFUSE_ACT_GELU: finish_as(epilogue, sums, PADFUSE_ACT_GELU); break;
    default: finish_as(epilogue, sums, PADFUSE_ACT_CLAMP); break;
    }
}
