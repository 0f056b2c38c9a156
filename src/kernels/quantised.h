// 8-bit values on their way into and out of vectors.
#ifndef PF_KERNELS_QUANTISED_H
#define PF_KERNELS_QUANTISED_H

#include "kernels/body.h"

#ifdef I32VEC_HAS_MASKS

PF_INLINE i32vec load_few_widened(pf_address from, size_t count, bool four) {
    (void)four;
    return i32vec_load_few_bytes((const void *)from, count);
}

PF_INLINE void store_few_narrowed(pf_address to, i32vec values, size_t count) {
    i32vec_store_few_bytes((void *)to, values, count);
}

#else

// From 1 to 8 bytes in the low end of an integer, without a branch or a read past them. The rest
// is unspecified. `four` says whether there are at least 4, and should be a constant.
PF_INLINE uint64_t load_few_bytes(pf_address from, size_t count, bool four) {
    const uint8_t *bytes = (const uint8_t *)from;
    if (VEC_LANES == 1 || !four)
        return bytes[0] | (uint64_t)bytes[count / 2] << 8 | (uint64_t)bytes[count - 1] << 16;
    uint32_t low = 0;
    uint32_t high = 0;
    memcpy(&low, bytes, sizeof low);
    memcpy(&high, bytes + count - sizeof high, sizeof high);
    return low | (uint64_t)high << 8 * (count - sizeof high);
}

PF_INLINE i32vec load_few_widened(pf_address from, size_t count, bool four) {
    return i32vec_of_bytes(load_few_bytes(from, count, four));
}

// The low bytes of the first `count` lanes, which are fewer than all.
PF_INLINE void store_few_narrowed(pf_address to, i32vec values, size_t count) {
    uint8_t bytes[8];
    i32vec_store_bytes(bytes, values);
    PF_UNROLLED (step, 3) {
        const size_t size = (size_t)4 >> step;
        const size_t done = count & ~(2 * size - 1);
        if (size < VEC_LANES && (count & size) != 0)
            memcpy((uint8_t *)to + done, bytes + done, size);
    }
}

#endif

// The first `count` words, at any alignment, and zeros after them.
PF_INLINE i32vec i32vec_load_words(const void *from, size_t count) {
#ifdef VEC_HAS_LANE_FMA
    uint32_t words[4] = {0};
    memcpy(words, from, sizeof *words);
    if (count > 1)
        memcpy(words + 1, (const char *)from + sizeof *words, sizeof *words);
    if (count > 2)
        memcpy(words + 2, (const char *)from + 2 * sizeof *words, sizeof *words);
    return (i32vec){words[0], words[1], words[2], 0};
#else
    return i32vec_of_bits(vec_load_partial(from, count));
#endif
}

PF_INLINE void store_some_narrowed(pf_address to, i32vec values, size_t count) {
    if (count < VEC_LANES)
        store_few_narrowed(to, values, count);
    else
        i32vec_store_bytes((void *)to, values);
}

// The constants of a float requantisation.
typedef struct {
    vec min, max;
    i32vec zero_point;
} output_range;

PF_INLINE output_range range_of(const pf_epilogue *epilogue) {
    return (output_range){vec_broadcast(&epilogue->min), vec_broadcast(&epilogue->max),
                          i32vec_broadcast(&epilogue->quant.output_zero)};
}

PF_INLINE vec in_steps(i32vec sum, const float *multipliers) {
    return vec_mul(i32vec_to_float(sum), vec_load(multipliers));
}

// The results are in the low bytes.
PF_INLINE i32vec codes_of(vec steps, output_range range) {
    const vec clamped = vec_at_most(vec_at_least(steps, range.min), range.max);
    return i32vec_of_bits(vec_add(clamped, vec_splat(PF_ROUNDER))) + range.zero_point;
}

// Rounds, clamps and stores `count` vectors of steps, up to four, which must be below 2^31. Each
// `adjacent` of them, 1, 2 or 4, go to one address. Both numbers are constants.
PF_INLINE void store_codes(const pf_epilogue *epilogue, const vec steps[4], int count, int adjacent,
                           const pf_address to[4]) {
#ifdef I32VEC_HAS_PACKS
    const pf_quant *quant = &epilogue->quant;
    i32vec rounded[4];
    PF_UNROLLED (i, 4)
        rounded[i] = i32vec_round(steps[i < count ? i : count - 1]);
    const u8vec above_min = u8vec_pack(rounded, (i16vec)i32vec_broadcast(&quant->negated_min));
    const u8vec codes = (u8vec)(u8vec_min(above_min, (u8vec)i32vec_broadcast(&quant->span)) +
                                (u8vec)i32vec_broadcast(&quant->lowest));
    PF_UNROLLED (i, count / adjacent)
        u8vec_store_quarters((void *)to[i], codes, i * adjacent, adjacent);
#else
    const output_range range = range_of(epilogue);
    PF_UNROLLED (i, count)
        i32vec_store_bytes((void *)(to[i / adjacent] + (size_t)(i % adjacent) * VEC_LANES),
                           codes_of(steps[i], range));
#endif
}

PF_INLINE i32vec requantise_twice(i32vec sum, const pf_quant *quant, size_t channel,
                                  output_range range) {
    const i32vec limit = i32vec_load(quant->limits + channel);
    const i32vec left = i32vec_load(quant->left_shifts + channel);
    const i32vec right = i32vec_load(quant->right_shifts + channel);
    const i32vec negated = i32vec_max(i32vec_min(-sum, limit), -limit) << left;
    const i32vec high = i32vec_mul_high(negated, i32vec_load(quant->negated_fractions + channel));
    const i32vec sign = i32vec_shift_signed(high, 31);
    const i32vec magnitude = (((high ^ sign) - sign) + (i32vec_splat(1) << right >> 1)) >> right;
    const i32vec rounded = (magnitude ^ sign) - sign;
    return i32vec_min(i32vec_max(rounded, i32vec_truncate(range.min)), i32vec_truncate(range.max)) +
           range.zero_point;
}

#endif
