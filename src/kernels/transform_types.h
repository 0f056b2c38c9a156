// The arithmetic of Winograd's transforms in each type. In 8 bits, inputs are transformed in 16-bit
// lanes and products in 32-bit lanes, both of which wrap.
#ifndef PF_KERNELS_TRANSFORM_TYPES_H
#define PF_KERNELS_TRANSFORM_TYPES_H

#include "kernels/sums.h"

#ifdef PF_INTEGER

#include "kernels/codes.h"

#define POINT_PAIRS pf_whole_point_pairs
#define MOST_POINTS PF_MAX_WHOLE_POINTS
#define INFINITY_WEIGHT(points) PF_WHOLE_INFINITY_WEIGHT(points)
#define INPUT_LANES HVEC_LANES
#define INPUT_SIZE sizeof(int16_t)

typedef hvec input_vec;

// clang-format off
PF_INLINE input_vec input_load(pf_address from) { return hvec_load((const void *)from); }
PF_INLINE void input_store(pf_address to, input_vec x) { hvec_store((void *)to, x); }
PF_INLINE sum_vec sum_times(sum_vec x, float scale) { return x * (uint32_t)(int32_t)scale; }
PF_INLINE sum_vec sum_add_scaled(sum_vec sum, sum_vec x, float scale) { return sum + sum_times(x, scale); }
// clang-format on

PF_INLINE input_vec input_add_scaled(input_vec sum, input_vec x, float scale) {
    const hvec product = x * (uint16_t)(scale < 0 ? -scale : scale);
    return scale < 0 ? sum - product : sum + product;
}

// `count` is 0 for a whole vector.
PF_INLINE input_vec input_gather(pf_address from, size_t count, uint8_t flip) {
    if (count == 0)
        return hvec_of_bytes((bvec)(bvec_load((const void *)from, INPUT_LANES) ^ bvec_splat(flip)));
    uint64_t halves[2] = {count >= 4 ? load_few_bytes(from, smaller(count, 8), true)
                                     : load_few_bytes(from, count, false)};
    if (INPUT_LANES > 8 && count > 8)
        halves[1] = load_few_bytes(from + count - 8, 8, true) >> 8 * (16 - count);
    return hvec_of_bytes((bvec)(bvec_of_halves(halves[0], halves[1]) ^ bvec_splat(flip)));
}

typedef struct {
    code_range range;
    const float *multipliers;
    uint32_t inverse;
    int shift;
} settler;

PF_INLINE settler settler_of(const pf_transform_job *job) {
    return (settler){range_of(job->epilogue), job->epilogue->quant.multipliers + job->channel,
                     job->inverse, job->shift};
}

PF_INLINE sum_vec settle(const settler *with, sum_vec x, sum_vec bias) {
    return ivec_shift_signed(x * with->inverse, with->shift) + bias;
}

PF_INLINE void scatter(const settler *with, pf_address pixel, size_t channel, sum_vec x) {
    ivec_store_bytes((void *)(pixel + channel),
                     requantise(x, vec_load(with->multipliers + channel), with->range));
}

#else

#define POINT_PAIRS pf_point_pairs
#define MOST_POINTS PF_MAX_POINTS
#define INFINITY_WEIGHT(points) 1
#define INPUT_LANES VEC_LANES
#define INPUT_SIZE sizeof(float)

typedef vec input_vec;

// Without the multiply where a constant allows.
PF_INLINE sum_vec sum_add_scaled(sum_vec sum, sum_vec x, float scale) {
    if (scale == 1)
        return vec_add(sum, x);
    return scale == -1 ? vec_sub(sum, x) : vec_fma(x, vec_splat(scale), sum);
}

// clang-format off
PF_INLINE input_vec input_load(pf_address from) { return vec_in_register(vec_load(floats_at(from))); }
PF_INLINE void input_store(pf_address to, input_vec x) { vec_store(floats_at(to), x); }
PF_INLINE input_vec input_add_scaled(input_vec sum, input_vec x, float scale) { return sum_add_scaled(sum, x, scale); }
PF_INLINE sum_vec sum_times(sum_vec x, float scale) { return scale == 1 ? x : vec_mul(x, vec_splat(scale)); }
// clang-format on

// `count` is 0 for a whole vector.
PF_INLINE input_vec input_gather(pf_address from, size_t count, uint8_t flip) {
    (void)flip;
    return count == 0 ? input_load(from) : vec_load_partial(floats_at(from), count);
}

typedef struct {
    vec min, max;
} settler;

PF_INLINE settler settler_of(const pf_transform_job *job) {
    return (settler){vec_splat(job->epilogue->min), vec_splat(job->epilogue->max)};
}

PF_INLINE sum_vec settle(const settler *with, sum_vec x, sum_vec bias) {
    (void)with;
    return vec_add(x, bias);
}

PF_INLINE void scatter(const settler *with, pf_address pixel, size_t channel, sum_vec x) {
    vec_store(floats_at(pixel) + channel, vec_at_most(vec_at_least(x, with->min), with->max));
}

#endif

#endif
