// The arithmetic of Winograd's transforms in each type. In 8 bits, inputs are transformed in 16-bit
// lanes and products in 32-bit lanes, both of which wrap.
#ifndef PF_METHODS_WINOGRAD_KERNELS_TRANSFORM_TYPES_H
#define PF_METHODS_WINOGRAD_KERNELS_TRANSFORM_TYPES_H

#include "kernels/sums.h"
#include "methods/winograd/contract.h"

#ifdef PF_INTEGER

#include "kernels/quantised.h"

#define POINT_PAIRS pf_integer_point_pairs
#define MOST_POINTS PF_MAX_INTEGER_POINTS
#define INFINITY_WEIGHT(points) PF_INTEGER_INFINITY_WEIGHT(points)
#define INPUT_LANES I16VEC_LANES
#define INPUT_SIZE sizeof(int16_t)

typedef i16vec input_vec;

// clang-format off
PF_INLINE input_vec input_load(pf_address from) { return i16vec_load((const void *)from); }
PF_INLINE void input_store(pf_address to, input_vec x) { i16vec_store((void *)to, x); }
PF_INLINE sum_vec sum_times(sum_vec x, float scale) { return x * (uint32_t)(int32_t)scale; }
PF_INLINE sum_vec sum_add_scaled(sum_vec sum, sum_vec x, float scale) { return sum + sum_times(x, scale); }
// clang-format on

PF_INLINE input_vec input_add_scaled(input_vec sum, input_vec x, float scale) {
    const i16vec product = x * (uint16_t)(scale < 0 ? -scale : scale);
    return scale < 0 ? sum - product : sum + product;
}

// `count` is 0 for a whole vector.
PF_INLINE input_vec input_gather(pf_address from, size_t count, uint8_t flip) {
    if (count == 0)
        return i16vec_of_bytes(
            (u8vec)(u8vec_load((const void *)from, INPUT_LANES) ^ u8vec_splat(flip)));
    uint64_t halves[2] = {count >= 4 ? load_few_bytes(from, smaller(count, 8), true)
                                     : load_few_bytes(from, count, false)};
    if (INPUT_LANES > 8 && count > 8)
        halves[1] = load_few_bytes(from + count - 8, 8, true) >> 8 * (16 - count);
    return i16vec_of_bytes((u8vec)(u8vec_of_halves(halves[0], halves[1]) ^ u8vec_splat(flip)));
}

typedef struct {
    output_range range;
    const float *multipliers;
    uint32_t inverse;
    int shift;
} output_constants;

PF_INLINE output_constants output_constants_of(const pf_transform_job *job) {
    return (output_constants){range_of(job->epilogue),
                              job->epilogue->quant.multipliers + job->channel, job->inverse,
                              job->shift};
}

PF_INLINE sum_vec unscale_and_bias(const output_constants *with, sum_vec x, sum_vec bias) {
    return i32vec_shift_signed(x * with->inverse, with->shift) + bias;
}

PF_INLINE void scatter(const output_constants *with, pf_address pixel, size_t channel, sum_vec x) {
    i32vec_store_bytes((void *)(pixel + channel),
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
} output_constants;

PF_INLINE output_constants output_constants_of(const pf_transform_job *job) {
    return (output_constants){vec_splat(job->epilogue->min), vec_splat(job->epilogue->max)};
}

PF_INLINE sum_vec unscale_and_bias(const output_constants *with, sum_vec x, sum_vec bias) {
    (void)with;
    return vec_add(x, bias);
}

PF_INLINE void scatter(const output_constants *with, pf_address pixel, size_t channel, sum_vec x) {
    vec_store(floats_at(pixel) + channel, vec_at_most(vec_at_least(x, with->min), with->max));
}

#endif

#endif
