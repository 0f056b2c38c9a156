// The whole epilogue, for any activation and channel count, on sums that are in memory.
#include "kernels/logistic.h"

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

void PF_NAME(finish)(const pf_epilogue *epilogue, const pf_sums *sums) {
    switch (epilogue->activation) {
    case PADFUSE_ACT_LEAKY: finish_as(epilogue, sums, PADFUSE_ACT_LEAKY); break;
    case PADFUSE_ACT_HARDSWISH: finish_as(epilogue, sums, PADFUSE_ACT_HARDSWISH); break;
    case PADFUSE_ACT_SILU:
    case PADFUSE_ACT_SIGMOID:
        if (epilogue->residual)
            finish_with(epilogue, sums, PADFUSE_ACT_NONE, true);
        finish_logistic(epilogue, sums);
        break;
    case PADFUSE_ACT_TANH: finish_as(epilogue, sums, PADFUSE_ACT_TANH); break;
    case PADFUSE_ACT_GELU: finish_as(epilogue, sums, PADFUSE_ACT_GELU); break;
    case PADFUSE_ACT_ELU: finish_as(epilogue, sums, PADFUSE_ACT_ELU); break;
    default: finish_as(epilogue, sums, PADFUSE_ACT_CLAMP); break;
    }
}
