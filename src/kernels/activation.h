// The activation functions on one vector. Each keeps a NaN.
#ifndef PF_KERNELS_ACTIVATION_H
#define PF_KERNELS_ACTIVATION_H

#include "kernels/body.h"

// Adding this rounds to an integer and leaves a biased exponent in the low bits.
#define EXPONENT_ROUNDER (0x1.8p23F + 127)

// e^x = power * (1 + rest)
typedef struct {
    vec power, rest;
} exp_parts;

PF_INLINE vec horner(vec x, const float *coefficients, int count) {
    vec sum = vec_splat(coefficients[0]);
    PF_UNROLLED (i, count - 1)
        sum = vec_fma(sum, x, vec_splat(coefficients[i + 1]));
    return sum;
}

// For x <= 0. Results below the smallest normal number become 0.
PF_INLINE exp_parts split_exp(vec x) {
    static const float taylor[] = {1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F};
    const float ln2_high = 0x1.62e4p-1F;
    const float ln2_low = 0x1.7f7d1cp-20F;
    const vec rounder = vec_splat(EXPONENT_ROUNDER);
    x = vec_at_least(x, vec_splat(-88));
    const vec biased = vec_fma(x, vec_splat(0x1.715476p0F), rounder);
    const vec n = vec_sub(biased, rounder);
    const vec r = vec_fma(n, vec_splat(-ln2_low), vec_fma(n, vec_splat(-ln2_high), x));
    return (exp_parts){vec_low_bits_as_exponent(biased),
                       vec_fma(vec_mul(r, r), horner(r, taylor, 6), r)};
}

PF_INLINE vec exp_of_negative(vec x) {
    const exp_parts parts = split_exp(x);
    return vec_fma(parts.power, parts.rest, parts.power);
}

PF_INLINE vec by_sign(vec x, vec if_negative, vec otherwise) {
    return vec_select(vec_less(x, vec_zero()), if_negative, otherwise);
}

// It stays accurate near 0.
PF_INLINE vec exp_less_one_of_negative(vec x) {
    const exp_parts parts = split_exp(x);
    return vec_fma(parts.power, parts.rest, vec_sub(parts.power, vec_splat(1)));
}

PF_INLINE vec elu_of(vec x) {
    return by_sign(x, exp_less_one_of_negative(vec_at_most(x, vec_zero())), x);
}

PF_INLINE vec tanh_of(vec x) {
    const vec less_one = exp_less_one_of_negative(vec_mul(vec_abs(x), vec_splat(-2)));
    const vec negative = vec_div(less_one, vec_add(less_one, vec_splat(2)));
    return by_sign(x, negative, vec_sub(vec_zero(), negative));
}

// erfc by formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
PF_INLINE vec gelu_of(vec x) {
    static const float halved[] = {1.061405429F / 2, -1.453152027F / 2, 1.421413741F / 2,
                                   -0.284496736F / 2, 0.254829592F / 2};
    const vec one = vec_splat(1);
    const vec z = vec_at_most(vec_mul(vec_abs(x), vec_splat(0.70710678F)), vec_splat(16));
    const vec t = vec_div(one, vec_fma(z, vec_splat(0.3275911F), one));
    const vec bell = exp_of_negative(vec_mul(z, vec_sub(vec_zero(), z)));
    const vec tail = vec_mul(vec_mul(horner(t, halved, 5), t), bell);
    return vec_mul(x, by_sign(x, tail, vec_sub(one, tail)));
}

// With `reloads`, a constant, no register holds one of these from one use to the next. A tile of
// sums has none to spare.
enum { ZERO, THREE, SIX, SIXTH };
PF_INLINE vec number(int which, bool reloads) {
    static const float numbers[] = {0, 3, 6, 1.0F / 6};
    return vec_broadcast((reloads ? floats_at(fresh((pf_address)numbers)) : numbers) + which);
}

PF_INLINE vec leaky_of(vec x, vec slope, vec zero) {
    return vec_select(vec_less(x, zero), vec_mul(x, slope), x);
}

PF_INLINE vec hardswish_of(vec x, bool reloads) {
    const vec raised = vec_at_least(vec_add(x, number(THREE, reloads)), number(ZERO, reloads));
    return vec_mul(x, vec_mul(vec_at_most(raised, number(SIX, reloads)), number(SIXTH, reloads)));
}

// `activation` is a constant, and not one of the two logistic ones.
PF_INLINE vec activate(vec x, padfuse_activation activation, vec min, vec max, vec slope) {
    switch (activation) {
    case PADFUSE_ACT_NONE: return x;
    case PADFUSE_ACT_LEAKY: return leaky_of(x, slope, vec_zero());
    case PADFUSE_ACT_HARDSWISH: return hardswish_of(x, false);
    case PADFUSE_ACT_TANH: return tanh_of(x);
    case PADFUSE_ACT_GELU: return gelu_of(x);
    case PADFUSE_ACT_ELU: return elu_of(x);
    default: return vec_at_most(vec_at_least(x, min), max);
    }
}

PF_INLINE void clamp_in_registers(const pf_epilogue *epilogue, vec *sums, int count) {
    if (epilogue->has_min) {
        const vec min = vec_broadcast(&epilogue->min);
        PF_UNROLLED (i, count)
            sums[i] = vec_at_least(sums[i], min);
    }
    if (epilogue->has_max) {
        const vec max = vec_broadcast(&epilogue->max);
        PF_UNROLLED (i, count)
            sums[i] = vec_at_most(sums[i], max);
    }
}

// For the activations up to hardswish.
PF_INLINE void activate_in_registers(const pf_epilogue *epilogue, vec *sums, int count) {
    if (__builtin_expect(epilogue->activation <= PADFUSE_ACT_CLAMP, 1)) {
        clamp_in_registers(epilogue, sums, count);
    } else if (epilogue->activation == PADFUSE_ACT_LEAKY) {
        const vec slope = vec_broadcast(&epilogue->slope);
        const vec zero = number(ZERO, true);
        PF_UNROLLED (i, count)
            sums[i] = vec_in_register(leaky_of(sums[i], slope, zero));
    } else {
        PF_UNROLLED (i, count) {
            sums[i] = vec_in_register(hardswish_of(sums[i], VEC_REGISTERS < 32));
            keep_order();
        }
    }
}

#endif
