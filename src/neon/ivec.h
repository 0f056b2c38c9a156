// Integer vectors on NEON; generic/ivec.h says what each operation means.
#ifndef PF_NEON_IVEC_H
#define PF_NEON_IVEC_H

#include "kernels/wide_integers.h"

// clang-format off
PF_INLINE ivec ivec_load(const void *from) { return (ivec)vld1q_u8(from); }
PF_INLINE ivec ivec_broadcast(const void *from) { return (ivec)load_word(from); }
PF_INLINE void ivec_store(void *to, ivec x) { vst1q_u8(to, (uint8x16_t)x); }
PF_INLINE uint32_t ivec_sum(ivec x) { return add_lanes((uint32x4_t)x); }

PF_INLINE ivec ivec_load_bytes(const void *from) { return (ivec)load_widened_bytes(from); }
PF_INLINE void ivec_store_bytes(void *to, ivec x) { store_low_bytes(to, (uint32x4_t)x); }

PF_INLINE vec ivec_to_float(ivec x) { return vcvtq_f32_s32((int32x4_t)x); }
PF_INLINE ivec ivec_truncate(vec x) { return (ivec)vcvtq_s32_f32(x); }
PF_INLINE ivec ivec_min(ivec a, ivec b) { return (ivec)vminq_s32((int32x4_t)a, (int32x4_t)b); }
PF_INLINE ivec ivec_max(ivec a, ivec b) { return (ivec)vmaxq_s32((int32x4_t)a, (int32x4_t)b); }
PF_INLINE ivec ivec_mul_high(ivec a, ivec b) { return (ivec)vqrdmulhq_s32((int32x4_t)a, (int32x4_t)b); }

PF_INLINE hvec hvec_load(const void *from) { return (hvec)ivec_load(from); }
PF_INLINE void hvec_store(void *to, hvec x) { ivec_store(to, (ivec)x); }
PF_INLINE hvec hvec_of_bytes(bvec x) { return (hvec)vmovl_s8(vget_low_s8((int8x16_t)x)); }

PF_INLINE bvec bvec_of_halves(uint64_t low, uint64_t high) { return (bvec)vcombine_u8(vcreate_u8(low), vcreate_u8(high)); }
PF_INLINE bvec bvec_min(bvec a, bvec b) { return (bvec)vminq_u8((uint8x16_t)a, (uint8x16_t)b); }
PF_INLINE bvec bvec_max(bvec a, bvec b) { return (bvec)vmaxq_u8((uint8x16_t)a, (uint8x16_t)b); }
// clang-format on

PF_INLINE ivec ivec_of_bytes(uint64_t bytes) {
    return (ivec)vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes))));
}

PF_INLINE bvec bvec_load(const void *from, size_t size) {
    if (size == 16)
        return (bvec)ivec_load(from);
    uint64_t few = 0;
    memcpy(&few, from, size < sizeof few ? size : sizeof few);
    return (bvec)vcombine_u8(vcreate_u8(few), vcreate_u8(0));
}

PF_INLINE void bvec_store(void *to, bvec x, size_t size) {
    const uint64_t few = vgetq_lane_u64((uint64x2_t)x, 0);
    if (size == 16)
        ivec_store(to, (ivec)x);
    else
        memcpy(to, &few, size < sizeof few ? size : sizeof few);
}

// ivec_dot_lane is ivec_dot with the word of inputs in one lane, and ivec_dot_along adds up every
// product of two vectors, in any lanes. The switches fold once the caller's loop is unrolled.
#ifdef PF_DOT_PRODUCT

#define WORD_ELEMENTS 4
#define WORDS_ARE_SPLIT 0

PF_INLINE ivec ivec_dot(ivec sum, ivec inputs, ivec weights) {
    return (ivec)vdotq_s32((int32x4_t)sum, (int8x16_t)inputs, (int8x16_t)weights);
}

PF_INLINE ivec ivec_dot_along(ivec sum, ivec inputs, ivec weights) {
    return ivec_dot(sum, inputs, weights);
}

PF_INLINE ivec ivec_dot_lane(ivec sum, ivec inputs, int lane, ivec weights) {
    const int8x16_t x = (int8x16_t)inputs;
    const int8x16_t w = (int8x16_t)weights;
    switch (lane) {
    case 0: return (ivec)vdotq_laneq_s32((int32x4_t)sum, w, x, 0);
    case 1: return (ivec)vdotq_laneq_s32((int32x4_t)sum, w, x, 1);
    case 2: return (ivec)vdotq_laneq_s32((int32x4_t)sum, w, x, 2);
    default: return (ivec)vdotq_laneq_s32((int32x4_t)sum, w, x, 3);
    }
}

// The counterparts of vec_load_ordered and vec_fma_lane_ordered.
#define IVEC_HAS_ORDERED_DOT

PF_INLINE ivec ivec_load_ordered(const void *from) {
    ivec x = ivec_load(from);
    __asm__ volatile("" : "+w"(x) : : "memory");
    return x;
}

#define ORDERED_DOT(lane)                                                                          \
    __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[" #lane "]" : "+w"(sum) : "w"(weights), "w"(inputs))

PF_INLINE ivec ivec_dot_lane_ordered(ivec sum, ivec inputs, int lane, ivec weights) {
    switch (lane) {
    case 0: ORDERED_DOT(0); return sum;
    case 1: ORDERED_DOT(1); return sum;
    case 2: ORDERED_DOT(2); return sum;
    default: ORDERED_DOT(3); return sum;
    }
}

#else

#define WORD_ELEMENTS 2
#define WORDS_ARE_SPLIT 1

PF_INLINE ivec ivec_dot_lane(ivec sum, ivec inputs, int lane, ivec weights) {
    const int16x8_t x = (int16x8_t)inputs;
    const int16x8_t w = (int16x8_t)weights;
    switch (lane) {
    case 0: return (ivec)ADD_WORD_PRODUCTS((int32x4_t)sum, w, x, 0);
    case 1: return (ivec)ADD_WORD_PRODUCTS((int32x4_t)sum, w, x, 1);
    case 2: return (ivec)ADD_WORD_PRODUCTS((int32x4_t)sum, w, x, 2);
    default: return (ivec)ADD_WORD_PRODUCTS((int32x4_t)sum, w, x, 3);
    }
}

PF_INLINE ivec ivec_dot(ivec sum, ivec inputs, ivec weights) {
    return ivec_dot_lane(sum, inputs, 0, weights);
}

PF_INLINE ivec ivec_dot_along(ivec sum, ivec inputs, ivec weights) {
    const int16x8_t x = (int16x8_t)inputs;
    const int16x8_t w = (int16x8_t)weights;
    return (ivec)add_high_products(vmlal_s16((int32x4_t)sum, vget_low_s16(x), vget_low_s16(w)), x,
                                   w);
}

#endif

#endif
