// ARMv7's versions of what aarch64.h describes. Its NEON unit flushes denormals to zero.
#ifndef PF_NEON_ARMV7_H
#define PF_NEON_ARMV7_H

#include <math.h>

#define VEC_REGISTERS 16

// Rounded twice: fusing needs VFPv4, has no form by lane, and is no faster on the cores with both.
PF_INLINE vec vec_fma(vec a, vec b, vec c) {
    return vmlaq_f32(c, a, b);
}

// An estimate of the reciprocal, refined twice. The activations divide only by small numbers.
PF_INLINE vec vec_div(vec a, vec b) {
    vec reciprocal = vrecpeq_f32(b);
    PF_UNROLLED (step, 2)
        reciprocal = vmulq_f32(reciprocal, vrecpsq_f32(b, reciprocal));
    return vmulq_f32(a, reciprocal);
}

// 8-bit results must be the same on every set, so theirs is on the scalar unit.
#define VEC_DIV_IS_ESTIMATED
PF_INLINE vec vec_div_exactly(vec a, vec b) {
    return (vec){a[0] / b[0], a[1] / b[1], a[2] / b[2], a[3] / b[3]};
}

// On the scalar unit, whose result needs no care at 0 and infinity.
PF_INLINE vec vec_sqrt(vec x) {
    return (vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

PF_INLINE vec vec_add_pairs(vec a, vec b) {
    return vcombine_f32(vpadd_f32(vget_low_f32(a), vget_high_f32(a)),
                        vpadd_f32(vget_low_f32(b), vget_high_f32(b)));
}

PF_INLINE uint32_t add_lanes(uint32x4_t x) {
    const uint32x2_t two = vadd_u32(vget_low_u32(x), vget_high_u32(x));
    return vget_lane_u32(vpadd_u32(two, two), 0);
}

PF_INLINE bool vec_any(vec_mask mask) {
    return add_lanes(mask) != 0;
}

PF_INLINE uint8x16_t look_up(uint8x16_t bytes, uint8x16_t indices) {
    const uint8x8x2_t table = {{vget_low_u8(bytes), vget_high_u8(bytes)}};
    return vcombine_u8(vtbl2_u8(table, vget_low_u8(indices)),
                       vtbl2_u8(table, vget_high_u8(indices)));
}

PF_INLINE int32x4_t add_high_products(int32x4_t sum, int16x8_t a, int16x8_t b) {
    return vmlal_s16(sum, vget_high_s16(a), vget_high_s16(b));
}

PF_INLINE vec vec_fma_lane(vec a, vec b, int lane, vec sum) {
    switch (lane) {
    case 0: return vmlaq_lane_f32(sum, a, vget_low_f32(b), 0);
    case 1: return vmlaq_lane_f32(sum, a, vget_low_f32(b), 1);
    case 2: return vmlaq_lane_f32(sum, a, vget_high_f32(b), 0);
    default: return vmlaq_lane_f32(sum, a, vget_high_f32(b), 1);
    }
}

#define HALF_WITH_WORD(x, lane) ((lane) < 2 ? vget_low_s16(x) : vget_high_s16(x))
#define ADD_WORD_PRODUCTS(sum, w, x, lane)                                                         \
    vmlal_lane_s16(vmlal_lane_s16(sum, vget_low_s16(w), HALF_WITH_WORD(x, lane), (lane) % 2 * 2),  \
                   vget_high_s16(w), HALF_WITH_WORD(x, lane), (lane) % 2 * 2 + 1)

// Lane loads and stores are in assembly: their intrinsics may promise an alignment, and a trip
// through a core register stalls.
typedef struct {
    uint8_t bytes[4];
} four_bytes;

PF_INLINE uint32x2_t load_word_twice(const void *from) {
    uint32x2_t x;
    __asm__("vld1.32 {%P0[]}, [%1]" : "=w"(x) : "r"(from), "m"(*(const four_bytes *)from));
    return x;
}

PF_INLINE uint32x4_t load_word(const void *from) {
    return vdupq_lane_u32(load_word_twice(from), 0);
}

PF_INLINE uint32x4_t load_widened_bytes(const void *from) {
    return vmovl_u16(vget_low_u16(vmovl_u8((uint8x8_t)load_word_twice(from))));
}

PF_INLINE void store_low_bytes(void *to, uint32x4_t x) {
    const uint16x4_t halves = vmovn_u32(x);
    const uint8x8_t bytes = vmovn_u16(vcombine_u16(halves, halves));
    __asm__("vst1.32 {%P1[0]}, [%2]" : "=m"(*(four_bytes *)to) : "w"(bytes), "r"(to));
}

#endif
